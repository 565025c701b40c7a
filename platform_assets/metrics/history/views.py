"""Gold and its history as two tables, though the dimensions and measures may differ from version to version."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from platform_assets.core.queries import identifier, literal
from platform_assets.metrics.figures import UNKNOWN, Layout, Measure, as_table, widest
from platform_assets.metrics.history.files import FACTS_SCHEMA
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.lake import Lake


def layouts(history: History, if_unpublished: Layout) -> tuple[Layout, Layout]:
    """Of gold and of its history."""
    return (gold_layout(history), history_layout(history)) if history.latest else (if_unpublished, if_unpublished)


def gold_layout(history: History) -> Layout:
    """The latest version's, with enough places for each day that is still published under an earlier one."""
    layouts = {each.figures.layout for each in history.published.values() if each.figures}
    latest = history.versions[-1].layout
    earlier = [measure for layout in layouts for measure in layout.measures]
    measures = (widest([new, *(old for old in earlier if old.name == new.name)]) for new in latest.measures)
    return Layout(latest.dimensions, tuple(measures))


def gold_table(lake: Lake, history: History, layout: Layout) -> pa.Table:
    """A withheld day is `unknown` in a dimension that came after it, and NULL in such a measure."""
    parts = [layout.empty.table]
    published = [each.figures for each in history.published.values() if each.figures]
    for stored in {figures.layout for figures in published}:
        rows = as_table(stored, (figures for figures in published if figures.layout == stored))
        parts.append(rows if stored == layout else _conform(lake, rows, stored, layout))
    return pa.concat_tables(parts)


def _conform(lake: Lake, rows: pa.Table, stored: Layout, layout: Layout) -> pa.Table:
    columns = ["date"]
    for name in layout.dimensions:
        columns.append(f"{identifier(name) if name in stored.dimensions else literal(UNKNOWN)} as {identifier(name)}")
    for measure in layout.measures:
        amount = identifier(measure.name) if measure.name in stored.measure_names else "null::bigint"
        columns.append(f"sum({amount})::{measure.sql_type} as {identifier(measure.name)}")
    lake.sql.register("stored_gold", rows)
    conformed = lake.sql.sql(f"select {', '.join(columns)} from stored_gold group by all")
    return conformed.to_arrow_table().cast(layout.schema)


def _measure_column(name: str, dimensions: Iterable[str]) -> str:
    return f"{name}_measure" if name.lower() in map(str.lower, dimensions) else name


def history_layout(history: History) -> Layout:
    """Every dimension and measure that a version has had. A name that has been both gets `_measure` as a measure."""
    layouts = list(dict.fromkeys(version.layout for version in reversed(history.versions)))
    dimensions: dict[str, str] = {}
    for name in (name for layout in layouts for name in layout.dimensions):
        dimensions.setdefault(name.lower(), name)
    measures: dict[str, Measure] = {}
    for measure in (measure for layout in layouts for measure in layout.measures):
        name = _measure_column(measure.name, dimensions)
        first = measures.setdefault(name.lower(), replace(measure, name=name))
        measures[name.lower()] = replace(widest([first, measure]), name=first.name)
    return Layout(tuple(dimensions.values()), tuple(measures.values()))


def history_table(history: History, layout: Layout) -> pa.Table:
    """A day with no entries has one row, in which the dimensions and measures are NULL."""
    parts = []
    for version in history.versions:
        days, stored = history.figures[version.version], version.layout
        empty_days = pa.Table.from_pylist([{"date": day} for day, each in days.items() if not each], stored.schema)
        rows = pa.concat_tables([as_table(stored, days.values()), empty_days])
        columns = {name.lower(): rows[name] for name in ("date", *stored.dimensions)}
        columns |= {_measure_column(name, layout.dimensions).lower(): rows[name] for name in stored.measure_names}
        parts.append(pa.table([columns.get(name.lower(), pa.nulls(len(rows))) for name in layout.names], layout.names))
    rows = pa.concat_tables([layout.empty.table, *(part.cast(layout.schema) for part in parts)])
    facts = pa.Table.from_pylist([vars(version) for version in history.versions], FACTS_SCHEMA)
    positions = pa.chunked_array([pa.repeat(at, len(part)) for at, part in enumerate(parts)], pa.int64())
    for field in FACTS_SCHEMA:
        rows = rows.append_column(field, pc.take(facts[field.name], positions))
    return rows
