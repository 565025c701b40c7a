"""What a publication shows beside a restated day: what came between its two versions, and which entries moved it."""

from collections.abc import Mapping
from datetime import date

from platform_assets.core.wording import listed
from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import movements, replaying
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric

LARGEST_ENTRIES = 10
LARGEST_MOVEMENTS = 100


def moved(
    metric: Metric, loads: LoadLog, before: Mapping[date, PublishedDay], now: Version, after: Mapping[date, Figures]
) -> dict[date, list[Line]]:
    earlier = {each.version: each.made for each in before.values()}
    if not metric.is_quick_to_explain(loads, earlier.values()):
        return {}
    return replaying(
        metric, loads, before, lambda replay: movements(metric.lake, replay, before, now, after, LARGEST_MOVEMENTS)
    )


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
