"""`column_transformations` and `table_transformations`, as a config writes them."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from platform_assets.migration.config.parts import Name, Names, Part, Percent

_TYPE_ALIASES = {
    "unit_convert": "unit_conversion",
    "unit": "unit_conversion",
    "compute": "computed",
    "renamed": "rename",
}


class ColumnTransformation(Part):
    id: Name
    type: Literal["merge", "split", "rename", "computed", "unit_conversion"]
    table: Name
    source_columns: Names = Field(min_length=1)
    target_columns: Names = Field(min_length=1)
    sql_expression: Names = ()  # One for each target column. For a split, it may be one that joins them again.
    dialect: str | None = None  # Default: the target's.
    separator: str = Field(default=" ", validation_alias=AliasChoices("separator", "delimiter"))
    factor: Decimal | None = Field(default=None, validation_alias=AliasChoices("factor", "conversion_factor"))
    tolerance_pct: Percent = Decimal(0)
    description: str = ""

    @field_validator("type", mode="before")
    @classmethod
    def _normalize_type(cls, given: object) -> object:
        return _TYPE_ALIASES.get(given.lower(), given.lower()) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        sources, targets, expressions = len(self.source_columns), len(self.target_columns), len(self.sql_expression)
        if expressions not in (0, targets) and not (self.type == "split" and expressions == 1):
            raise ValueError(f"{self.id}: give one sql_expression for each of target_columns")
        needs = {
            "rename": (sources == targets, "as many target_columns as source_columns"),
            "merge": (targets == 1, "one target column"),
            "split": (sources == 1, "one source column"),
            "unit_conversion": (
                self.factor and sources == targets,
                "a factor, and a target column for each source column",
            ),
            "computed": (False, "a sql_expression"),
        }
        is_met, requirement = needs[self.type]
        if not expressions and not is_met:
            raise ValueError(f"{self.id}: a {self.type} needs {requirement}")
        return self

    @property
    def is_plain_rename(self) -> bool:
        return self.type == "rename" and not self.sql_expression


class TableMerge(Part):
    id: Name
    type: Literal["table_merge"] = "table_merge"
    source_tables: Names = Field(min_length=2)
    target_table: Name
    join_key: Names = Field(min_length=1)
    # With `full`, a row that has no partner is expected in the target too, so none is dropped unseen.
    join_type: Literal["full", "left", "inner"] = "full"
    tolerance_pct: Percent = Decimal(0)
    description: str = ""


class AutoDetection(Part):
    enabled: bool = False
    confidence_threshold: float = Field(default=0.75, ge=0, le=1)
    sample_size: int = Field(default=100, ge=1, le=100_000)
