"""Restores the DLQ to what it would be without a load that has been undone."""

from pathlib import Path

import polars as pl

from platform_assets.ingestion.dlq import resolution
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED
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
