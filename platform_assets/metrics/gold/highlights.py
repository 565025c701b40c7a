"""What a publication shows beside a restated day: what came between its two versions, and which entries moved it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from platform_assets.core.wording import listed
from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import NotReproduced, movements, replaying
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, Replay

LARGEST_ENTRIES = 10
LARGEST_MOVEMENTS = 100
# Each version takes a replay of bronze, and the days of a year may come from hundreds.
MOST_REPLAYS = 10
_MANY_DAYS = 31


def moved(
    metric: Metric,
    loads: LoadLog,
    before: Mapping[date, PublishedDay],
    now: Version,
    after: Mapping[date, Figures],
    previous: Version | None = None,
) -> dict[date, list[Line]]:
    """`previous` is the version just before `now`."""
    earlier = {each.version: each.made for each in before.values()}
    if not metric.is_quick_to_explain(loads, earlier.values()):
        return {}
    is_wide = len(earlier) > MOST_REPLAYS or len(before) > _MANY_DAYS

    def explained(replay: Replay) -> dict[date, list[Line]]:
        if previous and is_wide and earlier.keys() != {previous.version}:
            # Unless a day was withheld, `previous` gives its figures too. Only movements that cancel out are missed.
            at_once = {day: PublishedDay(previous, was.figures) for day, was in before.items()}
            with suppress(NotReproduced):
                return movements(metric.lake, replay, at_once, now, after, LARGEST_MOVEMENTS)
        return movements(metric.lake, replay, before, now, after, LARGEST_MOVEMENTS, loads)

    return replaying(metric, loads, before, explained)


def cause(loads: LoadLog, was: Version, now: Version, lines: list[Line]) -> str:
    """One sentence on why a day was restated. With no lines, it can only list all that happened in between."""
    if lines:
        files: dict[str, dict[str, None]] = {}
        for line in lines:
            names_of_reason = files.setdefault(line.reason, {})
            if line.file:
                names_of_reason[line.file] = None
        return "; ".join(f"{reason}: {listed(list(names))}" if names else reason for reason, names in files.items())
    parts = []
    for happened, ids in (("loaded", now.load_ids - was.load_ids), ("undone", was.load_ids - now.load_ids)):
        names = [load.file for load_id, load in sorted(loads.by_id.items(), reverse=True) if load_id in ids]
        if names:
            parts.append(f"{happened} since version {was.version}: {listed(names)}")
    if was.rules != now.rules:
        parts.append("rules changed")
    return "; ".join(parts)
