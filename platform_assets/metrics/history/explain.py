"""Why a day has its figures, and why they moved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from platform_assets.core.errors import ConfigError
from platform_assets.metrics.history.lines import COUNTED, Line
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import movements, replaying
from platform_assets.metrics.history.versions import PublishedDay, next_version, read_history
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, Replay


@dataclass(frozen=True)
class Explanation:
    versions: list[PublishedDay]
    entries: list[Line]  # Behind the last version.
    movements: dict[int, list[Line]]  # By the version that they led to.
    # With every load that is active now, under today's rules:
    unpublished: list[Line]  # What would move if the day were restated.
    overruled: list[dict[str, Any]]
    unpublished_error: str | None = None  # Why today's rules could not be run, which leaves the rest as it is.


class Restatement(NamedTuple):
    version: Version
    day: date
    lines: list[Line]


def explain(metric: Metric, day: date) -> Explanation:
    lake, history = metric.lake, read_history(metric.lake)
    if day not in history.days:
        raise ConfigError(
            f"{day} has not been published. `{lake.naming.command('build')}` publishes the days that are over."
        )
    log, versions, last = metric.read_log(), history.days[day], history.published[day]
    now = next_version(history, log, metric.spec.rules, metric.spec.layout)

    def explained(replay: Replay) -> Explanation:
        entries = movements(lake, replay, {day: None}, last.made, {day: last.figures})[day]
        moved = {each.version.version: each.lines for each in _restatements(lake, log, replay, {day: versions})}
        counted, unpublished = [replace(line, reason=COUNTED) for line in entries], []
        if (now.loads, now.rules) != (last.made.loads, last.made.rules):
            try:
                unpublished = movements(lake, replay, {day: last}, now, replay.figures(now, [day]))[day]
            except ConfigError as error:
                return Explanation(versions, counted, moved, [], [], str(error))
        return Explanation(versions, counted, moved, unpublished, replay.overruled(now, day))

    return replaying(metric, log, [day], explained)


def restatements(metric: Metric, first: date, last: date, since: datetime | None) -> list[Restatement]:
    """Each change to one of these days that was published after `since`."""
    history = read_history(metric.lake)
    days = {day: versions for day, versions in history.days.items() if first <= day <= last and len(versions) > 1}
    if not days:
        return []
    log = metric.read_log()
    return replaying(metric, log, days, lambda replay: [*_restatements(metric.lake, log, replay, days, since)])


def _restatements(
    lake: Lake, log: LoadLog, replay: Replay, days: Mapping[date, list[PublishedDay]], since: datetime | None = None
) -> Iterator[Restatement]:
    steps: dict[int, dict[date, tuple[PublishedDay, PublishedDay]]] = defaultdict(dict)
    for day, versions in days.items():
        for was, now in pairwise(versions):
            if not since or now.made.published_at > since:
                steps[now.version][day] = was, now
    for _, step in sorted(steps.items()):
        version = next(iter(step.values()))[1].made
        before = {day: was for day, (was, _) in step.items()}
        after = {day: now.figures for day, (_, now) in step.items()}
        for day, lines in movements(lake, replay, before, version, after, cached_under=log).items():
            yield Restatement(version, day, lines)
