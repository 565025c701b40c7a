"""Runs a business rule that is a SELECT on both sides. Each side sees its tables under the target's names."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import polars as pl

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.config.expressions import Query
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.metadata import ColumnMetadata
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize
from platform_assets.migration.snapshot.reading.databases import open_databases
from platform_assets.migration.snapshot.reading.opening import open_table
from platform_assets.migration.snapshot.reading.read_limits import Pace
from platform_assets.migration.snapshot.reading.reader import TableReader
from platform_assets.migration.snapshot.reading.row_filter import source_column
from platform_assets.migration.snapshot.table_snapshot import SIDES, Total
from platform_assets.migration.snapshot.transformations.derived import Derived
from platform_assets.migration.snapshot.transformations.evaluator import Evaluator


@dataclass(frozen=True)
class _Input:
    """One table of the query, on one side."""

    reader: TableReader
    columns: dict[str, ColumnMetadata]  # By their names in the query.

    @property
    def is_on_the_server(self) -> bool:
        is_plain = not any(isinstance(column, Derived) for column in self.columns.values())
        return is_plain and isinstance(self.reader.connector, SQLConnector) and not self.reader.filters_locally


def totals_of(query: Query, config: Config, own: TableConfig, folder: Path, memory_mb: int, pace: Pace) -> list[Total]:
    """It has connections of its own, since on some engines a statement that fails ends the snapshot."""
    with open_databases(config) as databases, ExitStack() as stack:
        inputs: dict[str, dict[tuple[str, str], _Input]] = {side: {} for side in SIDES}
        for schema, name in query.tables:
            table = _configured(config, own, schema, name)
            opened = stack.enter_context(open_table(databases, table, folder, memory_mb, pace))
            if not opened.target:
                raise CouldNotRun(f"the target has no table {name}")
            used = [each for each in opened.target.columns if query.uses(each.name)]
            paired = {
                each.name.lower(): source_column(each.name, table, opened.source, opened.pairing) for each in used
            }
            in_source = {alias: column for alias, column in paired.items() if column}
            in_target = {each.name.lower(): each for each in used}
            inputs["source"][schema, name] = _Input(
                opened.readers["source"], in_source or {"_": opened.source.columns[0]}
            )
            inputs["target"][schema, name] = _Input(
                opened.readers["target"], in_target or {"_": opened.target.columns[0]}
            )
        source, target = (_one_row(query, side, inputs[side]) for side in SIDES)
    labels = query.labels if len(query.labels) == len(target) else [f"column {at + 1}" for at in range(len(target))]
    if len(source) != len(target):
        raise CouldNotRun("the two sides give different columns. Name them in the SELECT")
    return [Total(label, *_comparable(was, now)) for label, was, now in zip(labels, source, target, strict=True)]


def _configured(config: Config, own: TableConfig, schema: str, name: str) -> TableConfig:
    """A table that the config does not list has the same name on both sides."""
    for table in (own, *config.by_label.values()):
        if table.name.lower() == name and (not schema or schema == (table.schema_name or schema).lower()):
            return table
    return TableConfig(name=name, schema=schema or own.schema_name)


def _one_row(query: Query, side: str, inputs: dict[tuple[str, str], _Input]) -> tuple[Any, ...]:
    run = _on_the_server if all(each.is_on_the_server for each in inputs.values()) else _locally
    rows = run(query, inputs)
    if len(rows) != 1:
        raise CouldNotRun(f"its SELECT must give one row, and gives {'more' if rows else 'none'} on the {side}")
    return tuple(rows[0])


def _on_the_server(query: Query, inputs: dict[tuple[str, str], _Input]) -> list[Any]:
    connector = next(iter(inputs.values())).reader.connector
    assert isinstance(connector, SQLConnector)
    subqueries = {}
    for table, each in inputs.items():
        columns = (
            f"{connector.quote(column.name)} as {connector.quote(name)}" for name, column in each.columns.items()
        )
        subqueries[table] = f"select {', '.join(columns)} from {connector.rows_of(each.reader.filtered_table())}"
    return connector.evaluate(query.sql(connector.dialect, subqueries))


def _locally(query: Query, inputs: dict[tuple[str, str], _Input]) -> list[Any]:
    if len(inputs) > 1:
        raise CouldNotRun("its SELECT can read only one table, as the server cannot run it by itself")
    ((table, only),) = inputs.items()
    readings = [ColumnReading.unpaired(column) for column in only.columns.values()]
    frames = [pl.DataFrame(schema=dict.fromkeys(only.columns, pl.String))]
    for batch in only.reader.batches(readings):
        frames.append(pl.DataFrame(dict(zip(only.columns, map(normalize, batch, readings), strict=True))))
    sql = query.sql("duckdb", {table: "from _input"})
    return Evaluator().query(pl.concat(frames), only.columns, "_input", f"from ({sql})").fetchall()


def _comparable(*values: Any) -> list[str | None]:
    """Engines type the same result differently: a boolean as 0 or 1, a date as a timestamp or as text."""
    is_temporal = any(isinstance(value, date) for value in values)

    def text(value: Any) -> str:
        if isinstance(value, bool):
            return str(int(value))
        if isinstance(value, date) and not isinstance(value, datetime):
            value = datetime.combine(value, time())
        plain = normalization.plain(bytes(value) if isinstance(value, memoryview) else value)
        return normalization.timestamp(plain).removesuffix(" 00:00:00") if is_temporal else plain

    return [None if value is None else text(value) for value in values]
