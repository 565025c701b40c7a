"""Turns one of Debezium's envelopes into a row of the model's fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from platform_assets.core import limits
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.cdc.envelopes import Envelope
from platform_assets.ingestion.cdc.markers import marker_of
from platform_assets.ingestion.cdc.placeholder import Placeholder
from platform_assets.ingestion.cdc.positions import EventRank, position_text
from platform_assets.ingestion.cdc.schemaless import SchemalessTypes
from platform_assets.ingestion.cdc.values import LogicalType, decode
from platform_assets.ingestion.readers.json.cells import cell_text, nested_value, two_keys
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.fields import ModelField

_NO_KEY = (
    "this delete does not say which row it removes. Fill the grain in, and give the table a REPLICA IDENTITY "
    "that has the grain's columns"
)
_NO_ROW = 'this event has no row in "after". Fill the row in'
_UNAVAILABLE = (
    "the row is new under this key, and the event leaves out this large value. Fill it in from the database. "
    "With REPLICA IDENTITY FULL on the table, events carry such values"
)


@dataclass
class Row:
    position: str | None
    is_delete: bool = False
    values: dict[str, Any] = field(default_factory=dict)  # Decoded, by field.
    unchanged: list[str] = field(default_factory=list)
    markers: dict[str, str | None] = field(default_factory=dict)
    error: RowError | None = None


class RowDecoder:
    """Decodes the events of one file, and remembers which columns they had."""

    def __init__(self, options: Debezium, fields: Sequence[ModelField], grain: Sequence[str]) -> None:
        self._fields, self._grain = {each.name: each for each in fields}, grain
        self._field_of = lru_cache(limits.COLUMNS)(Matcher(fields).field)
        self._declared, self._placeholder = options.declared_types(fields), Placeholder(options.placeholder)
        self.schemaless = SchemalessTypes()
        self.columns: dict[str, str] = {}  # What the events call each field.
        self.surplus: dict[str, None] = {}
        self.has_seen_a_row = False

    def rows(self, envelope: Envelope, line: int) -> tuple[Row, Row | None]:
        """The event's row, and the delete of its former key if it is an update that changes the grain."""
        if envelope.op == "d":
            return self._delete(envelope, line), None
        row = Row(envelope.position)
        if not envelope.after:
            row.error = RowError(None, None, "no_row", _NO_ROW)
            return row, None
        self.has_seen_a_row = True
        for column, value in envelope.after.items():
            if name := self._field_of(column):
                self._decode_into(row, name, column, value, envelope, line)
                continue
            if len(self.surplus) < 100:
                self.surplus[column] = None
            if marker_of(f"after.{column}"):  # The table may itself be another tool's copy.
                row.markers[f"after.{column}"] = cell_text(value)
        former = self._former_key(envelope, row, line) if envelope.op == "u" else None
        is_new = envelope.op == "c" or former is not None
        # The earlier events of a new key, if it has any, are those of another row.
        lost = [name for name in row.unchanged if is_new or name in self._grain]
        if lost:
            row.unchanged = []
            row.error = row.error or RowError(self.columns[lost[0]], None, "unavailable_value", _UNAVAILABLE)
        return row, former

    def _delete(self, envelope: Envelope, line: int) -> Row:
        """Beside the key, `before` can hold nulls and made-up values, so only the grain is read."""
        row = Row(envelope.position, is_delete=True)
        for column, value in envelope.before.items():
            name = self._field_of(column)
            if name is not None and name in self._grain:
                self._decode_into(row, name, column, value, envelope, line)
        absent = [name for name in self._grain if row.values.get(name) is None]
        if absent:
            row.unchanged = []
            row.error = row.error or RowError(self._fields[absent[0]].headers[0], None, "no_key", _NO_KEY)
        return row

    def _former_key(self, envelope: Envelope, row: Row, line: int) -> Row | None:
        if not envelope.before:
            return None
        former = self._delete(envelope, line)
        if former.error or all(former.values[name] == row.values.get(name) for name in self._grain):
            return None
        former.position = position_text(envelope.offset, EventRank.FORMER_KEY)
        return former

    def _decode_into(self, row: Row, name: str, column: str, value: Any, envelope: Envelope, line: int) -> None:
        self.columns.setdefault(name, column)
        if name in row.values:
            row.error = two_keys(column, name)
        row.values[name] = None
        if self._is_unchanged(value, envelope):
            value = envelope.before.get(column)
            # An empty value in `before` may be made up, and no value that is left out is that small.
            if not value or self._placeholder.matches(value):
                row.unchanged.append(name)
                return
        if value is None:
            return
        model_field = self._fields[name]
        if column in envelope.schemas:
            logical = LogicalType.of_schema(envelope.schemas[column])
        else:
            logical = self._declared.get(name) or self.schemaless.type_of(value, model_field, column, line)
        try:
            value = decode(value, logical, model_field.column.kind)
        except ValueError as error:
            row.error = row.error or RowError(column, cell_text(value), "not_decoded", str(error))
        if self._is_unchanged(value, envelope):  # In an array of decimals, it shows only now.
            row.unchanged.append(name)
            return
        if isinstance(value, dict | list) and model_field.column.kind != "json":
            row.error = row.error or nested_value(column, value)
        row.values[name] = value

    def _is_unchanged(self, value: Any, envelope: Envelope) -> bool:
        return not envelope.is_snapshot and self._placeholder.matches(value)
