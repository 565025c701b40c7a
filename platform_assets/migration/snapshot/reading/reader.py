"""Reads one side of a table: under its `where`, at the run's pace, and by key where the engine can seek."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.connectors.sql import FilteredTable, HashingConnector, SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.reading.read_limits import Pace
from platform_assets.migration.snapshot.reading.row_filter import RowFilter
from platform_assets.migration.snapshot.transformations.derived import Batches, Derived, with_derived

# Past this many keys, a statement is too long for some engines, and the table is scanned instead.
MAX_SOUGHT_KEYS = 10_000
_VALUES_PER_LIST = 1000  # Oracle's limit.
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PRINTABLE_ASCII = re.compile(r"[ -~]+")


@dataclass(frozen=True)
class TableReader:
    side: str
    connector: Connector
    table: TableMetadata
    pace: Pace
    row_filter: RowFilter | None = None

    @property
    def filters_locally(self) -> bool:
        if not self.row_filter:
            return False
        return not isinstance(self.connector, SQLConnector) or self.row_filter.uses_derived_columns

    def filtered_table(self, *conditions: str) -> TableMetadata:
        """The table as the server is asked for it."""
        if self.row_filter and not self.filters_locally:
            conditions = (self.row_filter.sql(self.connector.dialect), *conditions)
        if not conditions:
            return self.table
        return FilteredTable.of(self.table, conditions, self.row_filter.alias if self.row_filter else "t")

    def batches(self, readings: Sequence[ColumnReading], *conditions: str) -> Batches:
        table = self.filtered_table(*conditions)
        read = partial(with_derived, lambda needed: self._paced(self.connector.batches(table, needed)))
        if self.row_filter and self.filters_locally:
            return self.row_filter.applied(read, readings)
        return read(readings)

    def batches_in(self, readings: Sequence[ColumnReading], bucket: str, buckets: Collection[int]) -> Batches:
        assert isinstance(self.connector, HashingConnector)
        return self.batches(readings, f"{bucket} in ({', '.join(map(str, buckets))})") if buckets else iter(())

    def batches_with(
        self, readings: Sequence[ColumnReading], key: Sequence[ColumnReading], keys: Sequence[Sequence[str | None]]
    ) -> Batches:
        """The rows with these keys, and perhaps others."""
        if not isinstance(self.connector, SQLConnector) or not 0 < len(keys) <= MAX_SOUGHT_KEYS:
            return self.batches(readings)
        tests = [_among(self.connector, part, {each[at] for each in keys}) for at, part in enumerate(key[:3])]
        return self.batches(readings, *filter(None, tests))

    def breaking(
        self, keys: Sequence[ColumnReading], rule: Expression, alias: str, inputs: Mapping[str, ColumnMetadata]
    ) -> Batches:
        """The keys of the rows that break a rule. With a local filter, these include rows outside it."""
        table = self.filtered_table()
        return with_derived(
            lambda needed: self._paced(self.connector.breaking(table, needed, rule, alias, inputs)), keys
        )

    def _paced(self, batches: Iterable[Sequence[pl.Series]]) -> Batches:
        return self.pace.applied(self.side, batches)


def _among(connector: SQLConnector, reading: ColumnReading, values: set[str | None]) -> str | None:
    """A test that these values surely pass, or None. A row that a seek missed would look as if it had been deleted."""
    column = reading.column
    texts = sorted(each for each in values if each is not None)
    if isinstance(column, Derived) or len(texts) < len(values):
        return None
    is_text = column.kind == reading.form == "text" and re.search("char|text", column.type, re.I)
    is_uuid = column.kind == reading.form == "uuid" and connector.dialect != "sqlite"
    if column.kind == "integer" and re.search("int", column.type, re.I) and all(map(_INTEGER.fullmatch, texts)):
        literals = texts
    elif (is_text and all(map(_PRINTABLE_ASCII.fullmatch, texts))) or (is_uuid and all(map(_UUID.fullmatch, texts))):
        literals = [connector.syntax.text_literal(each) for each in texts]
    else:
        return None
    lists = (literals[at : at + _VALUES_PER_LIST] for at in range(0, len(literals), _VALUES_PER_LIST))
    return "(" + " or ".join(f"{connector.quote(column.name)} in ({', '.join(each)})" for each in lists) + ")"
