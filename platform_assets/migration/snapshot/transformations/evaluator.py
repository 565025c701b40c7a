"""Evaluates a config's expressions on rows that have been read, in DuckDB, for engines that cannot do it themselves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import identifier
from platform_assets.migration.connectors.metadata import ColumnMetadata, ValueKind
from platform_assets.warehouse.primitives.duckdb import connect

_TYPES: dict[ValueKind, str] = {
    **{kind: kind for kind in ("boolean", "date", "time", "timestamp", "uuid", "json")},
    "integer": "hugeint",
    "float": "double",
    "real": "double",
}


def isolated_duckdb(path: Path | str = ":memory:", **settings: Any) -> duckdb.DuckDBPyConnection:
    """A DuckDB in UTC that installs nothing, and reads no Python variable."""
    config = {"autoinstall_known_extensions": False, "python_enable_replacements": False, **settings}
    connection = connect(path, config=config)
    connection.execute("set enable_progress_bar = false")
    return connection


class Evaluator:
    def __init__(self) -> None:
        self._connection = isolated_duckdb(enable_external_access=False, threads=1)

    def query(
        self, rows: pl.DataFrame, inputs: Mapping[str, ColumnMetadata], table: str, query: str
    ) -> duckdb.DuckDBPyRelation:
        """Runs `query` with `rows`, in their order, as `table`. The columns in `inputs` are cast from text to their types."""
        typed = [
            f"cast({identifier(name)} as {_type(rows[name], inputs[name]) if name in inputs else 'varchar'}) as {identifier(name)}"
            for name in rows.columns
        ]
        self._connection.register("_rows_read", rows.to_arrow())
        return self._connection.sql(f"with {identifier(table)} as (select {', '.join(typed)} from _rows_read) {query}")


def _type(values: pl.Series, column: ColumnMetadata) -> str:
    if column.kind != "decimal":
        return _TYPES.get(column.kind, "varchar")
    places = values.str.extract(r"\.([0-9]+)$").str.len_bytes().max() or 0
    if not isinstance(places, int) or places > 37:
        raise CouldNotRun(f"{column.name} has more decimal places than an expression can use without rounding.")
    return f"decimal(38, {places})"
