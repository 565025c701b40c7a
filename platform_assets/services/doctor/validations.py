"""Opens each stored validation, and counts its differences again."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.migration.diff import differences
from platform_assets.migration.reports import report_files
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RunStore
from platform_assets.services.doctor.diagnosis import ProbeResult
from platform_assets.services.migration.validate import open_run_store
from platform_assets.storage.parquet import require_format


def check(project: Project) -> Iterator[ProbeResult]:
    run_store, whole = open_run_store(project), 0
    for run_id in run_store.versions():
        try:
            run = run_store.read(run_id)
            _open(run_store, run)
            whole += 1
            if (
                run.state != "running"
                and not run.request.skip_reports
                and not report_files.fetched(run_store, run).exists()
            ):
                yield (
                    "warning",
                    f"The report {report_files.location(run_store, run)} is gone. Restore it, if you need it.",
                )
        except CouldNotRun as error:
            yield "fault", str(error)
    if whole:
        yield "ok", f"The record and the differences of {counted(whole, 'run')} are whole."


def _open(run_store: RunStore, run: Run) -> None:
    report_files.refuse_newer(run_store, run)
    for table in run.tables.values():
        if table.repair:
            path = run_store.file(run.run_id, table.repair)
            if not path.exists():
                raise CouldNotRun(f"{path} is missing. Restore it from a backup.")
        if table.file:
            path = run_store.file(run.run_id, table.file)
            require_format(path, differences.FORMAT)
            found = pq.read_metadata(path).num_rows
            if found != table.differences:
                raise CouldNotRun(
                    f"{path} has {counted(found, 'difference')}, and its run found {table.differences}. Restore it from a backup."
                )
