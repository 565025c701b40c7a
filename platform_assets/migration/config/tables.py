"""An entry of a config's `tables`, with its business rules."""

from collections import Counter
from decimal import Decimal
from typing import Any, Self

from pydantic import Field, model_validator

from platform_assets.migration.config.parts import Name, Names, Part


class BusinessRule(Part):
    name: Name
    expression: str = ""
    description: str = ""
    plugin: Name | None = None
    args: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.expression) == bool(self.plugin):
            raise ValueError(f"{self.name}: give an expression, or else a plugin")
        return self


class TableConfig(Part):
    name: Name
    schema_name: str | None = Field(default=None, alias="schema")
    source_table: Name | None = None
    source_schema: str | None = None
    target_only: bool = False  # Discovery found no source for it.
    pk: Names = ()
    source_pk: Names = ()
    column_map: dict[Name, Name] = Field(default_factory=dict)
    skip_columns: Names = ()
    where: Name | None = None  # Only the rows for which it is true are compared, on both sides.
    sla_freshness_hours: Decimal | None = Field(default=None, ge=0)
    timestamp_column: Name | None = None
    business_rules: tuple[BusinessRule, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.source_pk and len(self.source_pk) != len(self.pk):
            raise ValueError(f"{self.name}: source_pk needs a pk with as many columns")
        refuse_repeats([rule.name for rule in self.business_rules], f"{self.name}: two business rules are named")
        refuse_repeats(list(self.column_map.values()), f"{self.name}: column_map gives two columns the name")
        return self


def refuse_repeats(names: list[str], message: str) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise ValueError(f"{message} {repeated[0]}")
