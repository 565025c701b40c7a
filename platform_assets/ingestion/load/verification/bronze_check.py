"""Where what a source has stored disagrees with its load log, and what cannot be compared. Each gap says what to do."""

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


class Gap(NamedTuple):
    kind: Literal["fault", "warning"]
    message: str


def kept_file(load: Load) -> str:
    """From the project's folder."""
    kept = load.kept_path
    return shlex.quote(load.source_filename if not kept else kept if "://" in kept else str(Path("data", kept)))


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
    return f", or delete it and run `ingest {kept_file(load)}`" * (load.status == "loaded")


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
        f"select load_id from {table.name} where source = ?" for table in (dead_letters.OPEN, dead_letters.RESOLVED)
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
