"""Checks whether a source's file arrived by the time that the source expects it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from cronsim import CronSim

from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source


def is_expected(source: Source) -> bool:
    return bool(source.expected_by or source.expected_within)


def overdue(source: Source, log: Sequence[Load], now: datetime) -> str | None:
    """Describes what is missing, if anything is. `log` is the source's own, and times are UTC."""
    # A full replacement that has not changed is a duplicate, and has still arrived.
    statuses = ("loaded", "duplicate") if mode_of(source).is_whole_table else ("loaded",)
    arrived = [load.started_at for load in log if load.status in statuses and not exported_from(load.source_filename)]
    last = max(filter(None, arrived), default=None)
    if source.expected_by:
        deadlines = (
            each.replace(tzinfo=None) for each in CronSim(source.expected_by, now.replace(tzinfo=UTC), reverse=True)
        )
        deadline, previous = next(deadlines), next(deadlines)
        since = deadline - source.expected_within if source.expected_within else previous
        wanted = f"by {deadline:%Y-%m-%d %H:%M} UTC"
    else:
        assert source.expected_within
        since = now - source.expected_within
        wanted = f"every {source.expected_within}"
    if last and last > since:
        return None
    seen = f"The last one loaded at {last:%Y-%m-%d %H:%M} UTC" if last else "None has ever loaded"
    return f"A file {source.file_pattern} was expected {wanted}. {seen}."
