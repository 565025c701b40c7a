"""Each metric's state in a line, and one day's figures with their history."""

from dataclasses import dataclass
from datetime import date, datetime

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.metrics.figures import difference
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.naming import naming_of
from platform_assets.services.metrics.catalog import metric_names
from platform_assets.services.metrics.periods import FigureTable, figure_table
from platform_assets.services.metrics.read import open_lake
from platform_assets.services.metrics.selection import Amounts
from platform_assets.services.metrics.trust.assess import assess
from platform_assets.services.metrics.trust.concerns import LINKS, Status, worst


@dataclass(frozen=True)
class MetricState:
    metric: str
    title: str
    url: str
    last_day: date | None  # The latest that is published.
    amounts: Amounts  # Of that day.
    status: Status  # The worst of any day.
    concerns: list[str]  # Their titles, worst first.


@dataclass(frozen=True)
class DayVersion:
    version: int
    published_at: datetime
    amounts: Amounts
    change: Amounts | None  # None for the first.
    has_new_rules: bool
    approved_by: str | None
    approval_reason: str | None


@dataclass(frozen=True)
class DayReport:
    day: date
    figures: FigureTable
    versions: list[DayVersion]  # Newest first.


def metric_states(project: Project) -> list[MetricState]:
    """A metric that cannot be read is `unchecked`, and does not hide the others."""
    return [_state(project, name) for name in metric_names(project)]


def _state(project: Project, name: str) -> MetricState:
    title, url = naming_of(name).title, LINKS.metric(name)
    try:
        with open_lake(project, name) as lake:
            history = read_history(lake)
    except (CouldNotRun, OSError) as error:
        return MetricState(name, title, url, None, {}, "unchecked", [str(error)])
    concerns = [each for each in assess(project, name, history, history.published).concerns if each.status != "trusted"]
    titles = list(dict.fromkeys(each.title for each in concerns))
    if not history.latest:
        return MetricState(name, title, url, None, {}, "unpublished", titles)
    last, status = max(history.published), worst(each.status for each in concerns)
    status = "provisional" if status == "unpublished" else status
    return MetricState(name, title, url, last, Amounts(history.published[last].figures.totals), status, titles)


def day_report(project: Project, name: str, day: date, page: int = 1) -> DayReport:
    with open_lake(project, name) as lake:
        history = read_history(lake)
    dimensions = history.versions[-1].layout.dimensions if history.latest else ()
    figures = figure_table(project, name, day, day, "day", dimensions, page=page)
    published, versions = history.days.get(day, []), list[DayVersion]()
    for was, now in zip([None, *published], published, strict=False):
        made, totals = now.made, now.figures.totals
        change = Amounts(difference(totals, was.figures.totals)) if was else None
        has_new_rules = bool(was and was.made.rules != made.rules)
        # A day that was new in an approved version was no part of what was approved.
        approval = (made.approved_by, made.approval_reason) if was else (None, None)
        versions.insert(
            0, DayVersion(made.version, made.published_at, Amounts(totals), change, has_new_rules, *approval)
        )
    return DayReport(day, figures, versions)
