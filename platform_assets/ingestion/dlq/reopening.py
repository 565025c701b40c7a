"""Restores the DLQ to what it would be without a load that has been undone."""

from pathlib import Path

import polars as pl

from platform_assets.ingestion.dlq import appended_rows, resolution
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.ingestion.sources.hidden_columns import HIDDEN, ORIGIN_LINE, ORIGIN_LOAD
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.validation.storable import dtype_of
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session

_LOAD_STILL_COUNTS = (
    f"exists (select 1 from {LOG.name} l where l.status in ('loaded', 'rejected') "
    f"and l.load_id = {RESOLVED.name}.load_id and l.finished_at = {RESOLVED.name}.failed_at)"
)


def reopened_by_undoing(load: Load) -> str:
    """Returns a SQL filter for the resolved rows that open again without this load."""
    return f"resolved_by = {load.load_id} and {_LOAD_STILL_COUNTS}"


def restore_dlq(session: Session, source: Source, undone: Load, log: list[Load], data: Path, scratch: Path) -> None:
    """Closes the load's own bad rows, and reopens those that it had resolved."""
    resolution.close(session, undone.load_id, f"load_id = {undone.load_id}")
    _reopen(session, source, undone, log, data, scratch)
    if source.append and undone.status == "undone":
        # An appended row leaves with its file, so a correction of it that failed could never load.
        gone = {undone.load_id, *(load.load_id for load in log if load.status == "undone")}
        for origin, ids in appended_rows.failed_corrections(session, undone.source, gone).items():
            for start in range(0, len(ids), resolution.FEW_ROWS):
                some = tuple(ids[start : start + resolution.FEW_ROWS])
                resolution.close(session, origin, *Selection(ids=some).where())


def _reopen(session: Session, source: Source, undone: Load, log: list[Load], data: Path, scratch: Path) -> None:
    reopened = reopened_by_undoing(undone)
    if not session.count(f"{RESOLVED.name} where {reopened}"):
        return
    resolution.reopen(session, reopened)
    # A later load may resolve those rows just as well, now that they are open.
    for later in log:
        if later.load_id > undone.load_id and later.status in ("loaded", "rejected"):
            if not session.count(f"{OPEN.name} where source = ? and load_id < ?", [later.source, later.load_id]):
                continue
            rows = identities(data, source, later) if later.status == "loaded" else None
            resolution.resolve(session, source, later, rows, resolution.bad_rows_of(session, later), scratch)


def identities(data: Path, source: Source, load: Load) -> pl.LazyFrame:
    """Returns what `resolution.resolve` needs of a load's good rows."""
    rows = scan(data / str(load.bronze_path))
    stored = {name.lower(): pl.col(name) for name in rows.collect_schema()}
    columns = [*row_identity(source).columns, HIDDEN[ORIGIN_LOAD], HIDDEN[ORIGIN_LINE]]
    return rows.with_columns(
        stored.get(column.name.lower(), pl.lit(None)).cast(dtype_of(column), strict=False).alias(column.name)
        for column in columns
    )
