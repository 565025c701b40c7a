"""Takes the rows that the table already holds out of a plan, since a file that is sent again is mostly such rows."""

from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

MIN_ROWS = 10_000
_MIN_SHARE_OF_TABLE = 0.25  # Reading one of the table's rows costs about this share of sending and merging one.
_BATCH_ROWS = 100_000


def leave_out(session: Session, table: Table, plan: WritePlan, table_rows: int, scratch: Path) -> WritePlan:
    """Returns a plan with the same effect and counts. The table must not be altered or rebuilt before it is applied."""
    deletion = plan.deletion
    # A row that is deleted first has to be sent again, and one that sets its lineage is compared on that too.
    if not plan.rows or not table.key or not table_rows or plan.sets_lineage or (deletion and not deletion.inverted):
        return plan
    total = pq.read_metadata(plan.rows).num_rows
    if total < max(MIN_ROWS, table_rows * _MIN_SHARE_OF_TABLE):
        return plan
    is_stored = session.already_stored(table, plan.rows)
    if is_stored is None or not is_stored.any():
        return plan

    rows, changed = scan(plan.rows).select(table.names), scratch / "changed_rows.parquet"
    with pq.ParquetWriter(changed, rows.collect_schema().to_frame().to_arrow().schema) as writer:
        for start in range(0, total, _BATCH_ROWS):
            batch = rows.slice(start, _BATCH_ROWS).collect()
            writer.write_table(batch.filter(~is_stored.slice(start, _BATCH_ROWS)).to_arrow())
    if deletion:
        # The rows that were left out are still in the file, so they are not missing from it.
        spared = scratch / "spared_keys.parquet"
        keys = [scan(file).select(deletion.keys.names) for file in (plan.rows, deletion.file)]
        pl.concat(keys, how="vertical_relaxed").sink_parquet(spared, compression="uncompressed")
        deletion = replace(deletion, file=spared)
    return replace(plan, rows=changed, deletion=deletion)
