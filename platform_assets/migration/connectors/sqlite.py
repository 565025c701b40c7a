"""SQLite, where a declared type is only a hint: a column's kind comes from the values that it holds."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.batching import row_batches
from platform_assets.migration.connectors.connector import existing
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, ValueKind
from platform_assets.migration.connectors.sql import SQLConnector, grouped_keys
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.warehouse.primitives.sqlite import SYNTAX, connect_read_only

_DECLARED: dict[str, ValueKind] = {
    "bool": "boolean",
    "datetime|timestamp": "timestamp",
    "date": "date",
    "time": "time",
    "uuid|guid": "uuid",
    "json": "json",
    "int": "integer",
    "numeric|decimal|money": "decimal",
    "real|floa|doub": "float",
    "char|clob|text": "text",
    "blob": "binary",
}
# For each set of storage classes: the kind, and the declared kinds that are trusted instead.
_KIND_BY_STORAGE: dict[frozenset[str], tuple[ValueKind, set[ValueKind]]] = {
    frozenset({"integer"}): ("integer", {"boolean", "decimal", "json"}),
    frozenset({"real"}): ("float", {"decimal", "json"}),
    frozenset({"integer", "real"}): ("decimal", {"json"}),
    frozenset({"text"}): ("text", {"timestamp", "date", "time", "uuid", "json", "boolean"}),
    frozenset({"blob"}): ("binary", {"uuid"}),
}
_COLUMNS_AT_ONCE = 200


class SQLite(SQLConnector):
    dialect, has_schemas, syntax = "sqlite", False, SYNTAX

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._connection = connect_read_only(existing(endpoint))
        self.begin_snapshot()

    def begin_snapshot(self) -> None:
        self._query("begin")
        self.tables(None)  # The snapshot starts at the first read, which also shows that this is a database.

    def end_snapshot(self) -> None:
        self._connection.rollback()

    def _list_names(self, type_: str) -> list[str]:
        listed = "select name from sqlite_master where type = ? and name not glob 'sqlite_*' order by 1"
        return [name for (name,) in self._query(listed, type_)]

    def tables(self, schema: str | None) -> list[str]:
        return self._list_names("table")

    def views(self, schema: str | None) -> list[str]:
        return self._list_names("view")

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        declared = self._query("select name, type, pk from pragma_table_xinfo(?) where hidden <> 1", name)
        stored: list[str | None] = []
        for at in range(0, len(declared), _COLUMNS_AT_ONCE):
            classes = (
                f"group_concat(distinct typeof({self.quote(c[0])}))" for c in declared[at : at + _COLUMNS_AT_ONCE]
            )
            stored += self._query(f"select {', '.join(classes)} from {self.quote(name)}")[0]
        columns = (_column(each[0], each[1], classes or "null") for each, classes in zip(declared, stored, strict=True))
        primary = [("", column) for column, _, place in sorted(declared, key=lambda each: each[2]) if place]
        unique = self._query(
            "select i.name, c.name from pragma_index_list(?) i, pragma_index_info(i.name) c "
            """where i."unique" and not i.partial and i.origin <> 'pk' order by i.seq, c.seqno""",
            name,
        )
        return TableMetadata(name, None, tuple(columns), grouped_keys(primary + unique))

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        cursor = self._connection.execute(
            f"select {', '.join(self.quote(r.column.name) for r in readings)} from {rows}"
        )
        for page in row_batches(cursor):
            yield list(map(_texts, zip(*page, strict=True), readings))


def _column(name: str, type_: str, classes: str) -> ColumnMetadata:
    declared: ValueKind = next((kind for words, kind in _DECLARED.items() if re.search(words, type_, re.I)), "unknown")
    stored = frozenset(classes.split(",")) - {"null"}
    if not stored or (declared == "json" and "blob" not in stored):
        return ColumnMetadata(name, declared, type_.lower())
    if stored not in _KIND_BY_STORAGE:
        return ColumnMetadata(name, "mixed", " and ".join(sorted(stored)))
    kind, trusted = _KIND_BY_STORAGE[stored]
    return ColumnMetadata(name, declared if declared in trusted else kind, type_.lower() or kind)


def _texts(values: Sequence[object], reading: ColumnReading) -> pl.Series:
    kind = reading.column.kind
    if kind in ("text", "integer"):
        return pl.Series(values, dtype=pl.String if kind == "text" else pl.Int64).cast(pl.String)
    render = normalization.structure if kind == "mixed" and reading.form in ("json", "tagged") else normalization.plain
    return pl.Series([None if value is None else render(value) for value in values], dtype=pl.String)
