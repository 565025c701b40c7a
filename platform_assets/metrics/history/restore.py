"""Makes history's files again from bronze and the provenance log. It can only come to the figures that were published."""

from collections.abc import Collection, Mapping
from datetime import date

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history import files, provenance
from platform_assets.metrics.history.provenance import Record
from platform_assets.metrics.history.replay import NotReproduced, replaying
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.metric import Metric, Replay


def repair(metric: Metric) -> list[int]:
    """Gives history and the provenance log each what only the other has, and returns the versions restored.

    The caller holds the lock.
    """
    lake = metric.lake
    stored, recorded = files.stored_versions(lake), provenance.recorded_versions(lake)
    for version in sorted(stored - recorded):
        provenance.write(lake, *files.read(lake, version))
    files.mark_reached(lake, max(stored, default=0))
    return _restore(metric, recorded - stored)


def prove(metric: Metric) -> list[int]:
    """Computes every version again, and returns those whose file had to be restored. The caller holds the lock."""
    restored = repair(metric)
    return restored + _restore(metric, provenance.recorded_versions(metric.lake) - {*restored})


def require_reproducible(metric: Metric, versions: Collection[int]) -> None:
    """Computes these versions again, and writes nothing."""
    records = provenance.read(metric.lake, versions)
    if records:
        replaying(metric, metric.read_log(), _days_of(records), lambda replay: [_replay(replay, r) for r in records])


def _days_of(records: list[Record]) -> set[date]:
    return {day for record in records for day in record.days}


def _replay(replay: Replay, record: Record) -> dict[date, Figures]:
    days = replay.figures(record, record.days)
    if provenance.digest(days) != record.sha256:
        raise NotReproduced(f"version {record.version}", "it cannot be explained or rebuilt, and was left as it is")
    return days


def _restore(metric: Metric, versions: Collection[int]) -> list[int]:
    records, restored = provenance.read(metric.lake, versions), []

    def restore_each(replay: Replay) -> None:
        for record in records:
            days = _replay(replay, record)
            if not _file_holds(metric.lake, record.version, days):
                files.restore(metric.lake, record, days)
                restored.append(record.version)

    if records:
        replaying(metric, metric.read_log(), _days_of(records), restore_each)
    return restored


def _file_holds(lake: Lake, version: int, days: Mapping[date, Figures]) -> bool:
    try:
        return files.read(lake, version)[1] == days
    except NewerFormat:
        raise
    except CouldNotRun:
        return False
