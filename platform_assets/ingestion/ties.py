"""Where what a source has stored disagrees with its load log. Each fault says what to do."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion import dlq, replay
from platform_assets.ingestion.load_log import Load
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import BRONZE_FORMAT, require_format
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


def of_bronze(files: LakeFiles, source: str, log: Sequence[Load]) -> Iterator[str]:
    """Raises for a file that is missing or damaged."""
    known = {str(load.bronze_path): load for load in log if load.bronze_path}
    files.refresh(f"bronze/{source}/")
    for name, load in known.items():
        require_format(files.root / name, BRONZE_FORMAT)
        found, logged = pq.read_metadata(files.root / name).num_rows, load.rows_read - load.rows_invalid
        if found != logged:
            yield f"{files.location}/{name} has {counted(found, 'row')}, and its load had {logged:,}. Restore it from a backup."
    if unknown := sorted({*files.names(f"bronze/{source}")} - known.keys()):
        yield (
            f"The load log does not know {listed(unknown)}. If a load was cut short, run `ingest`. If the warehouse "
            "was lost, restore it from a backup of the same time as bronze."
        )


def of_dlq(session: Session, standing: Sequence[Load]) -> Iterator[str]:
    if not (with_bad_rows := [load for load in standing if load.rows_invalid]):
        return
    both = " union all ".join(
        f"select load_id from {table.name} where source = ?" for table in (dlq.OPEN, dlq.RESOLVED)
    )
    found = dict(
        session.execute(f"select load_id, count(*) from ({both}) d group by load_id", [standing[0].source] * 2)
    )
    for load in with_bad_rows:
        if (kept := found.get(load.load_id, 0)) < load.rows_invalid:
            yield (
                f"Load {load.load_id} had {counted(load.rows_invalid, 'bad row')}, and the DLQ's tables have {kept:,}. "
                f"Undo that load and send {load.source_filename} again, or restore the warehouse."
            )


def of_table(session: Session, log: Sequence[Load], data: Path, scratch: Path) -> Iterator[str]:
    """Works the table out again from bronze, and compares every cell."""
    if not (standing := [load for load in log if load.status == "loaded"]):
        return
    name, grain = standing[-1].source, standing[-1].grain
    if not (columns := session.columns(name)):
        yield f"The table {name} is gone. Restore the warehouse, or load the archive's files again with `ingest --force`."
        return
    table = Table(name, tuple(columns), tuple(str(grain).split(", ")))
    parts, keys = replay.latest_rows(session, [load for load in standing if load.grain == grain], table, data, scratch)
    with session.stage(table, parts) as stage:
        missing, changed = session.compare(table, stage)
    extra = session.count(session.quote(name)) - len(keys) + missing if replay.is_all_in_bronze(log, grain) else 0
    if missing or changed or extra:
        yield (
            f"The table {name} is not what its files gave: {missing:,} missing, {changed:,} changed, {extra:,} extra. "
            "Unless someone meant to edit it, restore the warehouse. Loading the archive's files again in their order, "
            "with `ingest --force`, puts back missing and changed rows."
        )
