"""Uses a metric's replays of bronze, and refuses a result that does not add up to the published figures."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from typing import TypeVar

import pyarrow as pa

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history.lines import Line, LineColumns, condensed, lines_by_day, unexplained_days
from platform_assets.metrics.history.movement_cache import CachedStep
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec, Replay

T = TypeVar("T")


class NotReproduced(CouldNotRun):
    def __init__(self, figures: str, consequence: str) -> None:
        super().__init__(
            f"Bronze does not give the figures of {figures} again, so {consequence}. If bronze or the load log was "
            "changed, restore both from a backup of the same time. Otherwise the rules of that time do not give the "
            "same rows twice, as with `limit` or `any_value` and no order."
        )


def replaying(metric: Metric, log: LoadLog, days: Collection[date], work: Callable[[Replay], T]) -> T:
    """Does the work with the first of the metric's replays that reproduces what it is compared with."""
    failure = None
    with metric.lake.plain_errors():
        for replay in metric.replays(log, days):
            try:
                return work(replay)
            except NotReproduced as error:
                failure = error
    assert failure
    raise failure


def require_loads(log: LoadLog, version: Version) -> None:
    unknown = version.load_ids - log.by_id.keys()
    if unknown:
        raise CouldNotRun(
            f"Version {version.version} was made from load {min(unknown)}, which the load log does not know. "
            "Restore the warehouse."
        )


def movements(
    lake: Lake,
    replay: Replay,
    before: Mapping[date, PublishedDay | None],
    now: Version,
    after: Mapping[date, Figures],
    limit: int | None = None,
    cached_under: LoadLog | None = None,
) -> dict[date, list[Line]]:
    """For each day, what takes it from what was published, or from nothing, to `after`.

    If `now` is published, give the load log as `cached_under`, and each step is replayed only once.
    """
    by_version: dict[int, list[date]] = defaultdict(list)
    for day, was in before.items():
        by_version[was.version if was else 0].append(day)
    found: dict[date, list[Line]] = {day: [] for day in before}
    for _, days in sorted(by_version.items(), reverse=True):  # The newest has the fewest loads in between.
        table = checked_movements(lake, replay, {day: before[day] for day in days}, now, after, cached_under)
        found |= lines_by_day(condensed(lake, table, limit) if limit and len(table) > limit else table)
    return found


def checked_movements(
    lake: Lake,
    replay: Replay,
    before: Mapping[date, PublishedDay | None],
    now: Version,
    after: Mapping[date, Figures],
    cached_under: LoadLog | None = None,
) -> pa.Table:
    """The same as a table, for days that one version had published, or none had."""
    published = {day: was for day, was in before.items() if was}
    cached = CachedStep(lake, cached_under, published, now, after) if cached_under and published else None
    table = cached.read() if cached else None
    if table is None:
        table = replay.movements(next((was.made for was in published.values()), None), now, list(before))
        gaps = unexplained_days(
            lake, table, (was.figures for was in published.values()), (after[day] for day in before)
        )
        if gaps:
            raise NotReproduced(str(gaps[0]), "they cannot be explained")
        if cached:
            cached.write(table)
    return table


def line_columns(spec: MetricSpec, lines: Iterable[Line]) -> LineColumns:
    own = LineColumns(spec.entry_columns, spec.layout.dimensions, spec.layout.measure_names, spec.amount_labels)
    return own.including(lines)
