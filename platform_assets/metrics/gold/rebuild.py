"""Makes silver, history and the day files again from bronze. It publishes nothing."""

from dataclasses import dataclass

from platform_assets.metrics.gold import day_files
from platform_assets.metrics.history import restore
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.metric import Metric


@dataclass(frozen=True)
class Rebuilt:
    entries: int
    versions: int
    restored: list[int]
    day_files: int


def rebuild(metric: Metric) -> Rebuilt:
    built, lake = metric.build_silver(full_refresh=True), metric.lake
    with lake.lock():
        restored = restore.prove(metric)
        history = read_history(lake)
        written = day_files.outdated(lake, history.day_files)
        day_files.write_all(lake, {day: history.day_files[day] for day in written})
        return Rebuilt(built.entries, history.latest, restored, len(written))
