"""Compares a source's bronze files and DLQ rows with its load log. Each discrepancy says what to do."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import BRONZE_FORMAT, refuse_newer
from platform_assets.warehouse.session import Session


class Discrepancy(NamedTuple):
    """`kind` is one of `doctor`'s statuses. A warning is for what could not be compared, or does no harm."""

    kind: Literal["fault", "warning"]
    message: str


def archived_file(load: Load) -> str:
    """Returns the file's location from the project's folder, quoted for a shell."""
    if not load.kept_path:
        return shlex.quote(load.source_filename)
    if "://" in load.kept_path:
        return shlex.quote(load.kept_path)
    return shlex.quote(str(Path("data", load.kept_path)))


def _rows_in(path: Path) -> int | None:
    """Reads every page to count the rows. Returns None if the file is missing or damaged."""
    if not refuse_newer(path, BRONZE_FORMAT):
        return None
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            return sum(len(batch) for batch in file.iter_batches())
    except (OSError, pa.ArrowException):
        return None


def _restore_advice(load: Load) -> str:
    if load.status == "loaded":
        return f"Restore it from a backup, or delete it and run `ingest {archived_file(load)}`."
    return "Restore it from a backup."


def is_whole(files: LakeFiles, load: Load) -> bool:
    """Whether the load's bronze file can be read, and has the rows that the log records."""
    name = str(load.bronze_path)
    files.refresh(name)
    return _rows_in(files.root / name) == load.rows_read - load.rows_invalid


def of_bronze(files: LakeFiles, source: str, log: Sequence[Load]) -> Iterator[Discrepancy]:
    known = {str(load.bronze_path): load for load in log if load.bronze_path}
    files.refresh(f"bronze/{source}/")
    for name, load in known.items():
        found = _rows_in(files.root / name)
        logged = load.rows_read - load.rows_invalid
        if found != logged:
            what = (
                "is missing or damaged"
                if found is None
                else f"has {counted(found, 'row')}, and its load had {logged:,}"
            )
            yield Discrepancy("fault", f"{files.location}/{name} {what}. {_restore_advice(load)}")
    # A file is named by its content. One that has loaded again under another id, after a lost log, is no loss.
    contents = {Path(name).name for name in known}
    unknown = sorted(name for name in files.names(f"bronze/{source}") if Path(name).name not in contents)
    if unknown:
        yield Discrepancy(
            "fault",
            f"The load log does not know {listed(unknown)}. If a load was cut short, run `ingest`. If the warehouse "
            "was lost, restore it from a backup of the same time as bronze. With none, ingest the archive's files again, "
            "but for those that you had undone, and move out of bronze what is still unknown.",
        )


def of_dlq(session: Session, loads: Sequence[Load]) -> Iterator[Discrepancy]:
    with_bad_rows = [load for load in loads if load.rows_invalid]
    if not with_bad_rows:
        return
    both = " union all ".join(
        f"select load_id from {table.name} where source = ?" for table in (dead_letters.OPEN, dead_letters.RESOLVED)
    )
    found: dict[int, int] = dict(
        session.execute(f"select load_id, count(*) from ({both}) d group by load_id", [loads[0].source] * 2)
    )
    for load in with_bad_rows:
        stored = found.get(load.load_id, 0)
        if stored < load.rows_invalid:
            yield Discrepancy(
                "fault",
                f"Load {load.load_id} had {counted(load.rows_invalid, 'bad row')}, and the DLQ's tables have {stored:,}. "
                f"Restore the warehouse. {load.kept_path or load.source_filename} has those rows.",
            )
