"""What a source declares to take Debezium's envelopes."""

from collections.abc import Sequence

from pydantic import Field, field_validator

from platform_assets.ingestion.cdc.placeholder import DEFAULT_PLACEHOLDER, Placeholder
from platform_assets.ingestion.cdc.values import LogicalType
from platform_assets.ingestion.sources.changes import ChangeFormat, field_for
from platform_assets.ingestion.sources.fields import ModelField


class Debezium(ChangeFormat):
    """Each record is an envelope from PostgreSQL or MySQL. The event latest in the database's log wins.

    `types` replaces the schema of events that have none, such as {"amount": "Decimal(2)", "seen": "Timestamp"}.
    `placeholder` is the connector's `unavailable.value.placeholder`.
    `tables` names those that count as one table, after a rename or as shards, such as ["shop.public.orders", ...].
    """

    types: dict[str, str] = Field(default_factory=dict)
    placeholder: str = Field(default=DEFAULT_PLACEHOLDER, min_length=1)
    tables: list[str] = Field(default_factory=list)

    @field_validator("types")
    @classmethod
    def _are_known(cls, types: dict[str, str]) -> dict[str, str]:
        for name in types.values():
            LogicalType.declared(name)
        return types

    @field_validator("placeholder")
    @classmethod
    def _can_be_decoded(cls, placeholder: str) -> str:
        Placeholder(placeholder)
        return placeholder

    def declared_types(self, fields: Sequence[ModelField]) -> dict[str, LogicalType]:
        """Returns the declared types by field. Raises ValueError if the model lacks one of the fields."""
        declared = {}
        for name, type_name in self.types.items():
            field = field_for(name, fields)
            if field is None:
                raise ValueError(f"changes: types names {name}, and the model has no such field")
            declared[field.name] = LogicalType.declared(type_name)
        return declared
