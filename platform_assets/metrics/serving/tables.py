"""The tables that a metric has in a warehouse, and the lake's rows for each."""

import re
from dataclasses import dataclass

import pyarrow as pa

from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import Layout, Measure
from platform_assets.metrics.history import views
from platform_assets.metrics.history.files import FACTS_SCHEMA
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.warehouse.schema import Column, Kind, Table

# GMV's tables have a primary key, and so a bounded dimension. A user's dimensions may be too long for any key.
_GMV_DIMENSION_LENGTH = 200

_FACTS = (
    Column("version", "integer", nullable=False),
    Column("published_at", "timestamp", nullable=False),
    *(Column(field.name, "text") for field in FACTS_SCHEMA if field.type == pa.string()),
)
_KINDS: dict[str, tuple[Kind, str]] = {
    "U?(TINYINT|SMALLINT|INTEGER)|BIGINT": ("integer", "bigint"),
    "FLOAT|DOUBLE": ("float", "double"),
    "BOOLEAN": ("boolean", "boolean"),
    "DATE": ("date", "date"),
    "TIMESTAMP( WITH TIME ZONE|_S|_MS)?": ("timestamp", "timestamp"),
}


@dataclass(frozen=True)
class ServedTable:
    table: Table
    rows: str  # A query on the lake's connection.
    identity: tuple[str, ...]  # What tells its rows apart, whether or not the warehouse has that as a key.


def _measure(measure: Measure, nullable: bool) -> Column:
    if measure.scale is None:
        return Column(measure.name, "integer", nullable)
    return Column(measure.name, "decimal", nullable, precision=measure.precision, scale=measure.scale)


def definitions(spec: MetricSpec, history: History) -> tuple[Table, Table]:
    """Of gold and of its history."""
    naming = spec.naming

    def table(name: str, layout: Layout, is_history: bool) -> Table:
        length = _GMV_DIMENSION_LENGTH if naming.is_gmv else None
        groups = [Column("date", "date", nullable=False)]
        groups += [Column(each, "text", nullable=False, length=length) for each in layout.dimensions]
        measures = [_measure(each, nullable=is_history or not naming.is_gmv) for each in layout.measures]
        key = _identity(layout, is_history) if naming.is_gmv else ()
        return Table(name, (*groups, *measures, *(_FACTS if is_history else ())), key)

    of_gold, of_history = views.layouts(history, spec.layout)
    return table(naming.gold_table, of_gold, False), table(naming.history_table, of_history, True)


def _identity(layout: Layout, is_history: bool) -> tuple[str, ...]:
    return ("version", "date", *layout.dimensions) if is_history else ("date", *layout.dimensions)


def of_gold(spec: MetricSpec, lake: Lake, history: History) -> tuple[ServedTable, ServedTable]:
    """Gold and its history. A key cannot be NULL, so a day with no entries has empty dimensions in the latter."""
    (gold, past), (gold_layout, past_layout) = definitions(spec, history), views.layouts(history, spec.layout)
    lake.sql.register("served_gold", views.gold_table(lake, history, gold_layout))
    lake.sql.register("served_history", views.history_table(history, past_layout))
    columns = [
        f"coalesce({identifier(name)}, '') as {identifier(name)}"
        if name in past_layout.dimensions
        else identifier(name)
        for name in past.names
    ]
    return (
        ServedTable(gold, "select * from served_gold", _identity(gold_layout, False)),
        ServedTable(past, f"select {', '.join(columns)} from served_history", _identity(past_layout, True)),
    )


def of_silver(metric: Metric) -> ServedTable:
    """A time is in UTC, and a type that warehouses do not share, such as a list, is text."""
    columns, values = [], []
    for name, sql_type in metric.spec.silver_columns.items():
        column, cast = _column(name, sql_type)
        columns.append(column)
        values.append(f"{identifier(name)}::{cast} as {identifier(name)}")
    table = Table(metric.spec.naming.silver_table, tuple(columns), ())
    return ServedTable(table, f"select {', '.join(values)} from ({metric.silver_rows()})", metric.spec.key)


def _column(name: str, sql_type: str) -> tuple[Column, str]:
    decimal = re.fullmatch(r"DECIMAL\((\d+),\s*(\d+)\)", sql_type)
    if decimal:
        return Column(name, "decimal", precision=int(decimal[1]), scale=int(decimal[2])), sql_type
    for pattern, (kind, cast) in _KINDS.items():
        if re.fullmatch(pattern, sql_type):
            return Column(name, kind), cast
    return Column(name, "text"), "varchar"
