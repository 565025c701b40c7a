"""Opens each stored validation, and counts its differences again."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.defs.doctor.diagnosis import Said
from platform_assets.defs.migration.ledger import open_ledger
from platform_assets.migration import differences, report_files
from platform_assets.migration.ledger import Ledger
from platform_assets.storage.parquet import require_format


def check(project: Project) -> Iterator[Said]:
    ledger, whole = open_ledger(project), 0
    for run_id in ledger.stamps():
        try:
            _open(ledger, run_id)
            whole += 1
        except CouldNotRun as error:
            yield "fault", str(error)
    if whole:
        yield "ok", f"The record and the differences of {counted(whole, 'run')} are whole."


def _open(ledger: Ledger, run_id: str) -> None:
    report_files.refuse_newer(ledger, run := ledger.read(run_id))
    for table in run.tables.values():
        if table.file:
            require_format(path := ledger.file(run_id, table.file), differences.FORMAT)
            if (found := pq.read_metadata(path).num_rows) != table.differences:
                raise CouldNotRun(
                    f"{path} has {counted(found, 'difference')}, and its run found {table.differences}. Restore it from a backup."
                )
