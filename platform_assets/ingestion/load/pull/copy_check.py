"""Compares every cell of a source's table with a validated snapshot of its origin."""

from pathlib import Path

import pyarrow.parquet as pq

from platform_assets.core.wording import counted
from platform_assets.ingestion.load.pull.outcome import CopyCheck
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source_columns import model_table
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.warehouse.session import Session


def check_copy(session: Session, source: DatabaseSource, snapshot: Staged, rows: Path) -> CopyCheck:
    """`rows` is where the snapshot's valid rows are now."""
    table = model_table(source)
    if snapshot.rejection:
        return CopyCheck(False, f"The table {table.name} was not compared, since its origin's rows were rejected.")
    if not session.columns(table.name, table.schema):
        return CopyCheck(False, f"There is no table {table.name} to compare with its origin.")
    valid = pq.read_metadata(rows).num_rows
    with session.stage(table, [rows]) as stage:
        missing, changed = (0, 0) if session.has_same_checksum(table, stage) else session.compare(table, stage)
    others = session.count(session.name_of(table)) - (valid - missing)
    if not (missing or changed or others or snapshot.rows_invalid):
        return CopyCheck(True, f"The table {table.name} equals its origin in every cell of {counted(valid, 'row')}.")
    message = (
        f"The table {table.name} is not proven equal to its origin: {missing:,} missing, {changed:,} changed, "
        f"{others:,} with no valid row there."
    )
    if snapshot.rows_invalid:
        message += f" The origin has {counted(snapshot.rows_invalid, 'bad row')}, which could not be compared."
    differs = bool(missing or changed or (others > snapshot.rows_invalid and not snapshot.rows_unidentified))
    if differs:
        message += " If a pull leaves it so, someone has edited the table: drop it, and the next pull rebuilds it."
    return CopyCheck(False, message, differs)
