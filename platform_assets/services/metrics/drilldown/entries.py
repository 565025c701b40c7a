"""The entries behind a published figure, as they were when it was published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from platform_assets.core.project import Project
from platform_assets.metrics.history import line_tables, views
from platform_assets.metrics.history.lines import COUNTED
from platform_assets.metrics.history.versions import read_history
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.drilldown.lines import LinePage, Lines, no_lines
from platform_assets.services.metrics.selection import Amounts, parse_filters
from platform_assets.services.metrics.sources import read_load_log
from platform_assets.services.metrics.sums import Sums
from platform_assets.services.metrics.trust.assess import WAIT_SECONDS


@dataclass(frozen=True)
class Entries:
    first: date
    last: date
    filters: dict[str, str]
    published_days: int
    published: Amounts  # The entries add up to this, or they would have been refused.
    entries: LinePage


def entries_of(
    project: Project, name: str, first: date, last: date, where: Sequence[str] = (), page: int = 1
) -> Entries:
    with open_metric(project, name) as metric:
        lake, history = metric.lake, read_history(metric.lake)
        days = {day: each for day, each in history.published.items() if first <= day <= last}
        if not days:
            return Entries(first, last, {}, 0, {}, no_lines(page))
        layout = views.gold_layout(history)
        filters, log = (
            parse_filters(where, layout.dimensions),
            read_load_log(project, metric.spec.sources, WAIT_SECONDS),
        )
        key = (lake.data, name, "entries", tuple((day, each.made.published_at) for day, each in days.items()))
        found = Lines(lake, key, lambda: line_tables.of_entries(metric, log, days), filters).page(page)
        sums = Sums(lake, history, layout, first, last, filters)
        counted = replace(found, lines=[replace(line, reason=COUNTED) for line in found.lines])
        return Entries(first, last, filters, len(days), sums.total() or sums.zero, counted)
