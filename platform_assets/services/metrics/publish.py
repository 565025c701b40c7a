"""Publishes a metric's gold, and sums up what that did and what it left out."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.inbox.late_writes import ChangedFile
from platform_assets.metrics.figures import Totals
from platform_assets.metrics.gold import due, restating
from platform_assets.metrics.gold.publish import Held, Publication, publish
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.ingest import find_files
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.sources import open_dlq_rows, with_rows_outside_bronze
from platform_assets.services.sources import current_sources

CHANGE_COLUMNS = ("metric", "date", "measure", "was", "now")


@dataclass(frozen=True)
class DayChange:
    was: Totals | None  # None for a new day.
    now: Totals


@dataclass(frozen=True)
class GoldBuild:
    metric: str
    changes: dict[date, DayChange] = field(default_factory=dict)  # The days that are new or restated.
    held: str | None = None  # Why nothing was published.
    untied: str | None = None  # How the day files, read back, differ from silver.
    unexplained: str | None = None  # Why bronze does not lead to the restated figures.
    warnings: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        return [message for message in (self.held, self.untied, self.unexplained) if message]

    def rows(self, restated_only: bool = False) -> list[tuple[Any, ...]]:
        """With `CHANGE_COLUMNS`."""
        return [
            (self.metric, day, measure, (change.was or {}).get(measure), change.now.get(measure))
            for day, change in self.changes.items()
            if change.was is not None or not restated_only
            for measure in change.now | (change.was or {})
        ]


def summarize(spec: MetricSpec, result: Publication | Held, left_out: list[str]) -> GoldBuild:
    if isinstance(result, Held):
        return GoldBuild(spec.naming.metric, held=str(result), warnings=left_out)
    changes = {
        day: DayChange(None if each.before is None else each.before.totals, each.figures.totals)
        for day, each in sorted(result.days.items())
        if each.before is None or each.restated
    }
    return GoldBuild(
        spec.naming.metric,
        changes,
        untied=None if result.tie.passed else str(result.tie),
        unexplained=result.unexplained,
        warnings=left_out + restating.describe_gaps(spec.naming, result.withheld),
    )


def publish_through(metric: Metric, through: date, run_id: str) -> GoldBuild:
    """Every day up to that one which is not published yet, and every restatement that is due."""
    metric.spec.calendar.require_partition(through)
    result = publish(metric, due.unpublished(metric, through), run_id)
    return summarize(metric.spec, result, not_counted(metric.lake.project, metric.spec))


def last_published_day(project: Project, name: str) -> date | None:
    with open_metric(project, name) as metric:
        days = read_history(metric.lake).published
        return max(*days, metric.spec.calendar.start_date) if days else None


def not_counted(project: Project, spec: MetricSpec, wait_seconds: float | None = None) -> list[str]:
    """Rows that have come but are in no figure. They do not hold gold, so they are reported beside it."""
    messages = [
        f"The DLQ has {counted(count, spec.naming.row_noun)} of {source}, not counted. See `dlq list`."
        for source, count in open_dlq_rows(project, spec.sources, wait_seconds).counts.items()
        if count
    ]
    if not spec.naming.is_gmv:
        messages += [
            f"The table {source} had rows before its first load. Those are not in the lake, and are not counted."
            for source in with_rows_outside_bronze(project, spec.sources, wait_seconds)
        ]
    try:
        waiting = find_files(project, current_sources(project)).files
    except (CouldNotRun, OSError) as error:
        return [*messages, f"Files may be waiting: the inbox cannot be read. {error}"]
    arrivals = [arrival for source in spec.sources for arrival in waiting.get(source, [])]
    files = [arrival.name for arrival in arrivals if not isinstance(arrival, ChangedFile)]  # Those hold gold.
    if files:
        messages.append(f"Still in the inbox, and not counted: {listed(files)}. Run `ingest`.")
    return messages
