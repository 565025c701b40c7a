"""What has changed in a range of days since someone reported it: by reason, by day and by entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import pairwise

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.metrics.figures import Totals, add_up, difference
from platform_assets.metrics.history import line_tables
from platform_assets.metrics.history.line_tables import Step
from platform_assets.metrics.history.versions import PublishedDay, read_history
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.drilldown.lines import LinePage, Lines, Reason, no_lines
from platform_assets.services.metrics.selection import Amounts
from platform_assets.services.metrics.sources import read_load_log
from platform_assets.services.metrics.trust.assess import WAIT_SECONDS


@dataclass(frozen=True)
class RestatedDay:
    date: date
    was: Amounts | None  # None if it was not published yet.
    now: Amounts
    change: Amounts


@dataclass(frozen=True)
class Changes:
    since: datetime
    was: Amounts
    now: Amounts
    change: Amounts  # `new_days_change` and the reasons add up to it.
    new_days: int
    new_days_change: Amounts  # As those days were first published.
    reasons: list[Reason]
    days: list[RestatedDay]  # Those that were restated.
    entries: LinePage


def changes_since(
    project: Project,
    name: str,
    since: datetime,
    first: date | None,
    last: date | None,
    reason: str | None = None,
    page: int = 1,
) -> Changes:
    """A time with no zone is UTC."""
    if not 1970 <= since.year <= 9000:
        raise ConfigError("Check the year of the time that you gave.")
    since = since.astimezone(UTC).replace(tzinfo=None) if since.tzinfo else since
    if since > datetime.now(UTC).replace(tzinfo=None):
        raise ConfigError(f"{since:%Y-%m-%d %H:%M} UTC has not come yet. Give an earlier time.")
    if first and last and first > last:
        raise ConfigError("The first day is after the last. Swap them.")
    with open_metric(project, name) as metric:
        history = read_history(metric.lake)
        days = {day: versions for day, versions in history.days.items() if (first or day) <= day <= (last or day)}
        before = {day: each for day, each in history.as_of(since).published.items() if day in days}
        steps = [
            Step(day, was, now.made, now.figures)
            for day, versions in days.items()
            for was, now in pairwise(versions)
            if now.made.published_at > since
        ]
        reasons, entries = list[Reason](), no_lines(page)
        if steps:
            log = read_load_log(project, metric.spec.sources, WAIT_SECONDS)
            key = (metric.lake.data, name, "changes", tuple((step.day, step.now.published_at) for step in steps))
            lines = Lines(metric.lake, key, lambda: line_tables.of_steps(metric, log, steps), {})
            reasons, entries = lines.by_reason(), lines.page(page, reason)
        zero = metric.spec.layout.empty.totals

    def total(published: Sequence[PublishedDay]) -> Totals:
        return add_up([zero, *(each.figures.totals for each in published)])

    was, now = total([*before.values()]), total([versions[-1] for versions in days.values()])
    new = [versions[0] for day, versions in days.items() if day not in before]
    moved = [_day_change(day, before.get(day), days[day][-1]) for day in dict.fromkeys(step.day for step in steps)]
    totals = (Amounts(was), Amounts(now), Amounts(difference(now, was)))
    return Changes(since, *totals, len(new), Amounts(total(new)), reasons, moved, entries)


def _day_change(day: date, was: PublishedDay | None, now: PublishedDay) -> RestatedDay:
    old, new = was.figures.totals if was else {}, now.figures.totals
    return RestatedDay(day, Amounts(old) if was else None, Amounts(new), Amounts(difference(new, old)))
