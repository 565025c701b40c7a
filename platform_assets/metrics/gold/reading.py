"""Reads published figures. It needs neither Dagster, nor the warehouse, nor the metric's definition."""

from collections.abc import Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier
from platform_assets.core.wording import counted, listed
from platform_assets.metrics.days import days_from
from platform_assets.metrics.figures import Layout
from platform_assets.metrics.history import views
from platform_assets.metrics.history.versions import History, read_history
from platform_assets.metrics.lake import Lake

Period = Literal["day", "week", "month", "year"]

# A version gets its time a moment before its file can be seen.
_SETTLED_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class Report:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    notes: list[str]  # What a reader could take the rows to cover, and they do not.


def history_at(lake: Lake, published_at: datetime | None) -> History:
    if not published_at:
        return read_history(lake)
    now = datetime.now(UTC).replace(tzinfo=None)
    if published_at > now:
        raise ConfigError(
            f"{published_at} UTC has not come yet, so what readers see then can still change. Give an earlier time."
        )
    with lake.lock() if now - published_at < _SETTLED_AFTER else nullcontext():
        return read_history(lake).as_of(published_at)


def report(
    lake: Lake,
    history: History,
    unpublished_layout: Layout,
    first: date = date.min,
    last: date = date.max,
    period: Period = "day",
    dimensions: Sequence[str] | None = None,
) -> Report:
    """A period's date is its first day, and a week starts on Monday. `dimensions` defaults to all."""
    layout = views.gold_layout(history) if history.latest else unpublished_layout
    groups = list(layout.dimensions) if dimensions is None else [_dimension(layout, name) for name in dimensions]
    if len({*groups}) < len(groups):
        raise ConfigError("Name each dimension once.")
    columns = [f"date_trunc('{period}', date)::date", *map(identifier, groups)]
    order = ", ".join(str(at) for at in range(1, len(columns) + 1))
    # A sum that lacks a withheld day's part would look whole, so it is NULL.
    columns += [f"if(count({name}) = count(*), sum({name}), null)" for name in map(identifier, layout.measure_names)]
    with lake.plain_errors():
        lake.sql.register("published_gold", views.gold_table(lake, history, layout))
        rows = lake.sql.execute(
            f"select {', '.join(columns)} from published_gold where date between ? and ? "
            f"group by {order} order by {order}",
            [first, last],
        ).fetchall()
    shown = {day: each.figures for day, each in history.published.items() if first <= day <= last}
    notes = _incomplete(period, {row[0] for row in rows}, shown.keys())
    earlier = [day for day, figures in shown.items() if figures and figures.layout.names != layout.names]
    if earlier:
        notes.append(
            f"The figures of {counted(len(earlier), 'day')} were published with other dimensions or measures, and are "
            "withheld from restating. A dimension that they lack shows as unknown, and a measure as empty."
        )
    return Report(["date", *groups, *layout.measure_names], rows, notes)


def _dimension(layout: Layout, name: str) -> str:
    for dimension in layout.dimensions:
        if dimension.lower() == name.lower():
            return dimension
    raise ConfigError(f"There is no dimension {name}. Give {', '.join([*layout.dimensions, 'none'])}.")


def _incomplete(period: Period, starts: set[date], shown: Set[date]) -> list[str]:
    if period == "day":
        return []
    partial = [str(start) for start in sorted(starts) if not {*_days_in(period, start)} <= shown]
    if not partial:
        return []
    return [f"Each of these {period}s has days that are not published, or not asked for: {listed(partial)}."]


def _days_in(period: Period, start: date) -> list[date]:
    if period == "week":
        return days_from(start, start + timedelta(days=6))
    year = days_from(start, date(start.year, 12, 31))
    return year if period == "year" else [day for day in year if day.month == start.month]
