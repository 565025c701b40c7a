"""Where what a source has stored disagrees with its load log, and what cannot be compared. Each gap says what to do."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion import dlq, replay
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.validation.rows import LINE
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import BRONZE_FORMAT, refuse_newer
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


class Gap(NamedTuple):
    kind: Literal["fault", "warning"]
    message: str


def _kept(load: Load) -> str:
    """From the project's folder."""
    kept = load.kept_path
    return shlex.quote(load.source_filename if not kept else kept if "://" in kept else str(Path("data", kept)))


def _reload(standing: Sequence[Load]) -> str:
    """Not the whole archive, which also keeps the files of loads that were undone."""
    more = " (`loads list --format csv` has each kept_path)" * (len(standing) > 10)
    return f"give `ingest --force` these one at a time: {listed(list(map(_kept, standing)), 10)}{more}"


def _rows_in(path: Path) -> int | None:
    """Reads every page. None if the file is missing or damaged."""
    if not refuse_newer(path, BRONZE_FORMAT):
        return None
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            return sum(len(batch) for batch in file.iter_batches())
    except (OSError, pa.ArrowException):
        return None


def _or_again(load: Load) -> str:
    return f", or delete it and run `ingest {_kept(load)}`" * (load.status == "loaded")


def of_bronze(files: LakeFiles, source: str, log: Sequence[Load]) -> Iterator[Gap]:
    known = {str(load.bronze_path): load for load in log if load.bronze_path}
    files.refresh(f"bronze/{source}/")
    for name, load in known.items():
        if (found := _rows_in(files.root / name)) != (logged := load.rows_read - load.rows_invalid):
            what = (
                "is missing or damaged"
                if found is None
                else f"has {counted(found, 'row')}, and its load had {logged:,}"
            )
            yield Gap("fault", f"{files.location}/{name} {what}. Restore it from a backup{_or_again(load)}.")
    # A file is named by its content. One that has loaded again under another id, after a lost log, is no loss.
    contents = {Path(name).name for name in known}
    if unknown := sorted(name for name in files.names(f"bronze/{source}") if Path(name).name not in contents):
        yield Gap(
            "fault",
            f"The load log does not know {listed(unknown)}. If a load was cut short, run `ingest`. If the warehouse "
            "was lost, restore it from a backup of the same time as bronze. With none, ingest the archive's files again, "
            "but for those that you had undone, and move out of bronze what is still unknown.",
        )


def of_dlq(session: Session, standing: Sequence[Load]) -> Iterator[Gap]:
    if not (with_bad_rows := [load for load in standing if load.rows_invalid]):
        return
    both = " union all ".join(
        f"select load_id from {table.name} where source = ?" for table in (dlq.OPEN, dlq.RESOLVED)
    )
    found: dict[int, int] = dict(
        session.execute(f"select load_id, count(*) from ({both}) d group by load_id", [standing[0].source] * 2)
    )
    for load in with_bad_rows:
        if (kept := found.get(load.load_id, 0)) < load.rows_invalid:
            yield Gap(
                "fault",
                f"Load {load.load_id} had {counted(load.rows_invalid, 'bad row')}, and the DLQ's tables have {kept:,}. "
                f"Restore the warehouse. {load.kept_path or load.source_filename} has those rows.",
            )


def of_table(session: Session, model: Table, log: Sequence[Load], data: Path, scratch: Path) -> Iterator[Gap]:
    """Works the table out again from bronze, and compares every cell."""
    if not (standing := [load for load in log if load.status == "loaded"]):
        return
    name, grain = model.name, standing[-1].grain
    if not (columns := {column.name.lower(): column for column in session.columns(name)}):
        yield Gap("fault", f"The table {name} is gone. Restore the warehouse, or {_reload(standing)}.")
        return
    loads = [load for load in standing if replay.has_grain(load, grain)]
    stored = [{each.lower() for each in pq.read_schema(data / str(load.bronze_path)).names} - {LINE} for load in loads]
    if lost := sorted(stored[-1] & {each.lower() for each in model.names} - columns.keys()):
        yield Gap(
            "fault",
            f"The table {name} has lost the column {listed(lost)}. Restore the warehouse, or {_reload(standing)}.",
        )
        return
    # Once a column has left the table, one that a load lacks may be its new name.
    if set.union(*stored) - columns.keys() and (unproved := sorted(columns.keys() - set.intersection(*stored))):
        columns = {key: column for key, column in columns.items() if key not in unproved}
        yield Gap(
            "warning",
            f"The model has changed, so {listed(unproved)} cannot be compared with bronze. The other columns were.",
        )
    table = Table(name, tuple(columns.values()), tuple(str(grain).split(", ")))
    parts, keys = replay.latest_rows(session, loads, table, data, scratch)
    with session.stage(table, parts) as stage:
        missing, changed = session.compare(table, stage)
    extra = session.count(session.quote(name)) - len(keys) + missing
    if extra and not replay.is_all_in_bronze(log, grain):
        yield Gap("warning", f"No load accounts for {counted(extra, 'row')}. The table had rows before its first load.")
        extra = 0
    if missing or changed or extra:
        yield Gap(
            "fault",
            f"The table {name} is not what its files gave: {missing:,} missing, {changed:,} changed, {extra:,} extra. "
            f"Unless someone meant to edit it, restore the warehouse. Or, for missing and changed rows, {_reload(standing)}.",
        )
