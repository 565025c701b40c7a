"""A DuckDB file, attached read-only to a DuckDB that can reach no other file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from platform_assets.core.queries import literal
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import arrow
from platform_assets.migration.connectors.batching import arrow_batches, rows_at_once
from platform_assets.migration.connectors.connector import existing
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, ValueKind
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.transformations.evaluator import isolated_duckdb
from platform_assets.warehouse.primitives.duckdb import SYNTAX

_NESTED = re.compile(r"(STRUCT|MAP|UNION)\(.*|.*\]", re.S)
_KINDS: dict[str, ValueKind] = {
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM": "integer",
    r"DECIMAL.*": "decimal",
    r"FLOAT": "real",
    r"DOUBLE": "float",
    r"BOOLEAN": "boolean",
    r"DATE": "date",
    r"TIME(_NS)?": "time",
    r"TIMESTAMP.*": "timestamp",
    r"UUID": "uuid",
    r"BLOB": "binary",
    r"JSON": "json",
}
_IN_SCHEMA = "database_name = current_database() and lower(schema_name) = lower(coalesce(?, 'main'))"


def kind_of(type_: str) -> ValueKind:
    if _NESTED.fullmatch(type_):
        return "json"
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, type_)), "text")


def text_of(value: str, type_: str) -> str:
    """An expression for `arrow.text_of`. Arrow's own numbers and times are too narrow for some of DuckDB's."""
    return value if _NESTED.fullmatch(type_) or type_ == "BLOB" else f"cast({value} as varchar)"


class DuckDB(SQLConnector):
    syntax = SYNTAX

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._connection = isolated_duckdb(threads=1, memory_limit="1GB", temp_directory="")
        self._query(f"attach {literal(existing(endpoint))} as compared (read_only, type duckdb); use compared")
        self._query("set enable_external_access = false; set lock_configuration = true")

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        return list(self._connection.execute(sql, parameters).fetchall())

    def tables(self, schema: str | None) -> list[str]:
        return [
            row[0]
            for row in self._query(f"select table_name from duckdb_tables() where {_IN_SCHEMA} order by 1", schema)
        ]

    def views(self, schema: str | None) -> list[str]:
        return [row[0] for row in self._query(f"select view_name from duckdb_views() where {_IN_SCHEMA}", schema)]

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        where = f"where {_IN_SCHEMA} and table_name = ?"
        columns = self._query(
            f"select column_name, data_type from duckdb_columns() {where} order by column_index", schema, name
        )
        keys = self._query(
            f"select constraint_column_names from duckdb_constraints() {where} "
            "and constraint_type in ('PRIMARY KEY', 'UNIQUE') order by constraint_type",
            schema,
            name,
        )
        described = tuple(ColumnMetadata(column, kind_of(type_), type_) for column, type_ in columns)
        return TableMetadata(name, schema, described, tuple(tuple(key) for (key,) in keys))

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        return tuple(
            ColumnMetadata(name, kind_of(type_), type_) for name, type_, *_ in self._query(f"describe {query}")
        )

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        values = ", ".join(text_of(self.quote(each.column.name), each.column.type) for each in readings)
        result = self._connection.sql(f"select {values} from {rows}")
        for batch in arrow_batches(result.to_arrow_reader(rows_at_once(readings))):
            yield list(map(arrow.text_of, batch.columns))
