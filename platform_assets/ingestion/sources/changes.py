"""How a source's files say what changed: the order of their events, and which of them are deletes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.hidden_columns import DELETED, HIDDEN, POSITION, UNCHANGED
from platform_assets.warehouse.schema import Column

MarkerValue = bool | int | str


def _names_one_column(deleted: str | dict[str, MarkerValue]) -> str | dict[str, MarkerValue]:
    pairs = list(deleted.items()) if isinstance(deleted, dict) else [(deleted, True)]
    if len(pairs) != 1 or not all(str(part).strip() for part in pairs[0]):
        raise ValueError('name one column, or map one column to the value that marks a delete, such as {"Op": "D"}')
    return deleted


Deleted = Annotated[str | dict[str, MarkerValue], AfterValidator(_names_one_column)]


@dataclass(frozen=True)
class DeleteMarker:
    column: str  # The column's name in the file.
    value: MarkerValue | None = None  # None if true or a time marks a delete.

    @classmethod
    def declared(cls, deleted: Deleted | None) -> "DeleteMarker | None":
        if isinstance(deleted, dict):
            return cls(*next(iter(deleted.items())))
        return cls(deleted) if deleted else None


class ChangeFormat(BaseModel):
    """What `changes=` takes. `Changes` is for flat files; a subclass that overrides nothing is for envelopes.

    The reader of such a subclass decodes each envelope into the text cells of the model's fields, and adds three
    more to its `Batch.cells`. `source_columns.fields` lists them after the model's own, and bronze stores them.

    - `_deleted`: "true" for a delete, else "false" or null. A delete needs only its grain and its position.
    - `_position`: the event's place in the source's log, as text that sorts byte by byte. It must not be null.
    - `_unchanged`: the names of the fields whose value the event does not carry, joined by commas, or null. Their
      cells are ignored. Each takes its value from the latest earlier event of its key that has one, in whatever
      order the files came. While none has, the row is held back from the table, and the load and `doctor` say so.

    A DLQ export of such rows is a flat CSV file or workbook with these three columns, and needs no decoding.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    def order_columns(self, fields: Sequence[ModelField]) -> tuple[str, ...]:
        """Returns the columns of bronze that rank a key's events. Raises ValueError if the model lacks one."""
        return (POSITION,)

    def delete_marker(self) -> DeleteMarker | None:
        return DeleteMarker(DELETED)

    def decoded_columns(self) -> tuple[str, ...]:
        """Returns the cells that the reader adds, beside the delete marker."""
        return (POSITION, UNCHANGED)


class Changes(ChangeFormat):
    """Each row is an event. The highest `order_by` wins, then the later load, then the later line.

    `deleted` names a column that holds true or a time for a delete, or maps a column to the value that marks one.
    """

    order_by: str | list[str] = Field(min_length=1)
    deleted: Deleted | None = None

    def order_columns(self, fields: Sequence[ModelField]) -> tuple[str, ...]:
        names = []
        for name in [self.order_by] if isinstance(self.order_by, str) else self.order_by:
            field = field_for(name, fields)
            if field is None:
                example = re.sub(r"\W+", "_", name).strip("_").lower()
                raise ValueError(
                    f"changes: order_by names {name}, and the model has no such field. "
                    f'Add one of its type, such as {example}: int = Field(alias="{name}")'
                )
            if field.column.kind == "json":
                raise ValueError(f"changes: {name} holds JSON, which has no order; use a number, a time or a text")
            names.append(field.name)
        return tuple(dict.fromkeys(names))

    def delete_marker(self) -> DeleteMarker | None:
        return DeleteMarker.declared(self.deleted)

    def decoded_columns(self) -> tuple[str, ...]:
        return ()


def field_for(column: str, fields: Sequence[ModelField]) -> ModelField | None:
    """Returns the field that takes a file's column of this name. Case and underscores may differ."""

    def normalized(name: str) -> str:
        return re.sub(r"[\s_.\-]+", "", name.casefold())

    exact = (field for field in fields if column in field.headers)
    similar = (field for field in fields if normalized(column) in map(normalized, field.headers))
    if column in HIDDEN:  # A table's own column `deleted` is not an envelope's `_deleted`.
        return next(exact, None)
    return next(exact, None) or next(similar, None)


def control_field(column: str) -> ModelField:
    """Makes a column that is read from the file as text, and is not a field of the model."""
    return ModelField(column, (column,), False, True, Column(column, "text"), None, is_control=True)
