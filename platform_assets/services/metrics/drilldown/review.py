"""The changes to published days that are withheld: those that await an approver, and those that are never published."""

from dataclasses import dataclass
from datetime import date

from platform_assets.core.errors import Unavailable
from platform_assets.core.project import Project
from platform_assets.metrics.figures import add_up
from platform_assets.metrics.gold import restating
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history import line_tables
from platform_assets.metrics.history.line_tables import Step
from platform_assets.metrics.history.versions import History, next_version, read_history
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.drilldown.lines import LinePage, Lines, Reason, no_lines
from platform_assets.services.metrics.read import open_lake
from platform_assets.services.metrics.selection import Amounts
from platform_assets.services.metrics.sources import read_load_log
from platform_assets.services.metrics.trust import inputs
from platform_assets.services.metrics.trust.assess import WAIT_SECONDS
from platform_assets.services.metrics.trust.comparison import compare, state_key
from platform_assets.services.metrics.trust.concerns import Concern


@dataclass(frozen=True)
class WithheldDay:
    date: date
    state: str
    was: Amounts
    now: Amounts  # If it were restated.
    change: Amounts


@dataclass(frozen=True)
class Review:
    change_id: str | None  # What an approval names. None if nothing awaits review.
    change: Amounts  # Of the days that await review.
    holds: list[Concern]  # While there is one, an approval publishes nothing.
    days: list[WithheldDay]
    reasons: list[Reason]  # Of the day asked for, or else of those that await review, or else of the others.
    entries: LinePage  # Of the same days.


def _withheld(metric: Metric) -> tuple[LoadLog, History, dict[date, Withheld]]:
    history = read_history(metric.lake)
    log = read_load_log(metric.lake.project, metric.spec.sources, WAIT_SECONDS)
    if not history.latest:
        return log, history, {}
    if metric.why_silver_is_behind(log):
        raise Unavailable(
            "The data or the rules have changed, and the figures have not been computed from them yet, "
            "so it is not known what would change. Look again after the next run."
        )
    comparison = compare(metric, log, history)
    if comparison.blocking:
        raise Unavailable(f"A check fails, so it is not known what would change. {comparison.blocking[0]}")
    return log, history, comparison.withheld


def waiting_change_id(project: Project, name: str) -> str | None:
    with open_metric(project, name) as metric:
        _, _, withheld = _withheld(metric)
    return restating.change_id(withheld) if restating.to_review(withheld) else None


def approved_version(project: Project, name: str, after: int, by: str) -> int | None:
    """The version that this person's approval made. A scheduled run may have published others meanwhile."""
    with open_lake(project, name) as lake:
        versions = read_history(lake).versions
    return next((each.version for each in versions if each.version > after and each.approved_by == by), None)


def review_of(project: Project, name: str, day: date | None = None, reason: str | None = None, page: int = 1) -> Review:
    with open_metric(project, name) as metric:
        spec, (log, history, withheld) = metric.spec, _withheld(metric)
        waiting = restating.to_review(withheld)
        shown = {day: withheld[day]} if day in withheld else waiting or withheld
        reasons, entries = list[Reason](), no_lines(page)
        if shown:
            now = next_version(history, log, spec.rules, spec.layout)
            steps = [Step(each, change.published, now, change.current) for each, change in shown.items()]
            key = (*state_key(metric, log, history), "review", tuple(shown))
            lines = Lines(metric.lake, key, lambda: line_tables.of_steps(metric, log, steps), {})
            reasons, entries = lines.by_reason(), lines.page(page, reason)
    days = [
        WithheldDay(
            at, each.why, Amounts(each.published.figures.totals), Amounts(each.current.totals), Amounts(each.gap)
        )
        for at, each in withheld.items()
    ]
    change_id = restating.change_id(withheld) if waiting else None
    change = Amounts(add_up(each.gap for each in waiting.values()))
    return Review(change_id, change, [*inputs.of_holds(spec, log)], days, reasons, entries)
