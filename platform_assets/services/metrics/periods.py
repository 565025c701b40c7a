"""A metric's figures by period and dimension, a page at a time, each with whether it can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.metrics.days import days_from, yesterday
from platform_assets.metrics.figures import Layout
from platform_assets.metrics.gold.reading import Period
from platform_assets.metrics.history import views
from platform_assets.metrics.history.versions import History, read_history
from platform_assets.services.metrics.read import open_lake
from platform_assets.services.metrics.selection import PAGE_ROWS, Amounts, Paging, parse_filters
from platform_assets.services.metrics.sums import Figure, Sums
from platform_assets.services.metrics.trust.assess import assess
from platform_assets.services.metrics.trust.concerns import Concern, Trust, TrustStatus

_SHOWN_BY_DEFAULT = {"day": 31, "week": 26, "month": 24, "year": 10}


@dataclass(frozen=True)
class PeriodTotal:
    """The days of a period that were asked for."""

    first: date
    last: date
    date: date  # The period's first day, as in `metric show`.
    amounts: Amounts
    is_partial: bool  # Some of the period's days are not published, or not asked for.
    restated_days: int
    trust: TrustStatus


@dataclass(frozen=True)
class FigureTable:
    metric: str
    title: str
    version: int  # 0 if nothing is published.
    dimensions: list[str]
    measures: list[str]
    period: Period
    split: list[str]
    filters: dict[str, str]
    total: PeriodTotal | None
    periods: list[PeriodTotal]  # Oldest first, summed over the dimensions.
    rows: list[Figure]  # Newest first.
    paging: Paging
    concerns: list[Concern]


def figure_table(
    project: Project,
    name: str,
    first: date | None = None,
    last: date | None = None,
    period: Period = "day",
    split: Sequence[str] = (),
    where: Sequence[str] = (),
    page: int = 1,
    page_rows: int = PAGE_ROWS,
) -> FigureTable:
    with open_lake(project, name) as lake:
        history, title = read_history(lake), lake.naming.title
        days = _days_asked(history, first, last, period)
        trust = assess(project, name, history, days)
        layout = views.gold_layout(history) if history.latest else Layout((), ())
        if history.latest and {*split} - {*layout.dimensions}:
            raise ConfigError(f"{title} can be split only by: {', '.join(layout.dimensions) or 'nothing'}.")
        split = [each for each in layout.dimensions if each in split]
        filters = parse_filters(where, layout.dimensions) if history.latest else {}
        total, spans, rows, paging = None, list[PeriodTotal](), list[Figure](), Paging(page, 0, page_rows)
        if days:
            sums = Sums(lake, history, layout, days[0], days[-1], filters)
            total = _span(sums, history, trust, days[0], days, sums.total(), len(days))
            spans = _spans(sums, history, trust, period, days)
            paging = Paging(page, sums.count(period, split) if split else len(spans), page_rows)
            whole = [Figure(each.date, {}, each.amounts) for each in reversed(spans)]
            rows = sums.page(period, split, paging) if split else whole[paging.offset :][:page_rows]
    names = [*layout.dimensions], layout.measure_names
    return FigureTable(
        name, title, history.latest, *names, period, split, filters, total, spans, rows, paging, trust.concerns
    )


def _start_of(period: Period, day: date) -> date:
    if period == "week":
        return day - timedelta(days=day.weekday())
    return {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[period]


def _after(period: Period, start: date, count: int) -> date:
    if period in ("day", "week"):
        return start + timedelta(days=count * (7 if period == "week" else 1))
    year, month = divmod(start.year * 12 + start.month - 1 + count * (12 if period == "year" else 1), 12)
    return date(year, month + 1, 1)


def _days_asked(history: History, first: date | None, last: date | None, period: Period) -> list[date]:
    """Cut to the days from the first that is published to the last that is over."""
    if first and last and first > last:
        raise ConfigError("The first day is after the last. Swap them.")
    if not history.latest:
        return []
    earliest, latest = min(history.published), max(history.published)
    last = min(last or latest, max(latest, yesterday()))
    if last < earliest:
        return []
    first = first or _after(period, _start_of(period, last), 1 - _SHOWN_BY_DEFAULT[period])
    return days_from(max(first, earliest), last)


def _spans(sums: Sums, history: History, trust: Trust, period: Period, days: list[date]) -> list[PeriodTotal]:
    grouped: dict[date, list[date]] = defaultdict(list)
    for day in days:
        grouped[_start_of(period, day)].append(day)
    amounts = sums.by_period(period)
    return [
        _span(sums, history, trust, start, own, amounts.get(start), (_after(period, start, 1) - start).days)
        for start, own in grouped.items()
    ]


def _span(
    sums: Sums, history: History, trust: Trust, start: date, days: list[date], amounts: Amounts | None, length: int
) -> PeriodTotal:
    published = [day for day in days if day in history.published]
    restated = sum(len(history.days[day]) > 1 for day in published)
    amounts = amounts or (sums.zero if published else dict.fromkeys(sums.zero))
    return PeriodTotal(days[0], days[-1], start, amounts, 0 < len(published) < length, restated, trust.of(days))
