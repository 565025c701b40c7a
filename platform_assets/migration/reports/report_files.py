"""A run's JSON report, PDF and SQL scripts: in the folder that it asked for, or else in `reports/` beside the run store."""

import json
from contextlib import suppress
from pathlib import Path

from platform_assets.core.errors import NewerFormat
from platform_assets.core.wording import counted
from platform_assets.migration.repair.dialects import DIALECTS
from platform_assets.migration.repair.script import Repair, ddl_script, script
from platform_assets.migration.reports import report
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RunStore, fetch
from platform_assets.storage.lake_files import LakeFiles

JSON, PDF, REPAIR, DDL = ".json", ".pdf", ".repair.sql", ".ddl.sql"


def _storage_and_stem(run_store: RunStore, run: Run) -> tuple[LakeFiles, str]:
    if run.request.report_dir:
        return LakeFiles(Path(run.request.report_dir)), run.run_id
    return run_store.storage_of(run.run_id), f"reports/{run.run_id}"


def location(run_store: RunStore, run: Run, suffix: str = JSON) -> str:
    """A path or a URL, to show."""
    files, stem = _storage_and_stem(run_store, run)
    return f"{files.location}/{stem}{suffix}"


def fetched(run_store: RunStore, run: Run, suffix: str = JSON) -> Path:
    files, stem = _storage_and_stem(run_store, run)
    return fetch(files, stem + suffix)


def refuse_newer(run_store: RunStore, run: Run) -> None:
    with suppress(OSError, ValueError, LookupError, TypeError):  # One that is absent or damaged is written again.
        path = fetched(run_store, run)
        found, known = int(json.loads(path.read_bytes())["schema_version"]), int(report.SCHEMA_VERSION)
        if found > known:
            raise NewerFormat(path, found, known)


def write(run_store: RunStore, run: Run) -> None:
    """The JSON comes last, so whatever it names is there."""
    from platform_assets.migration.reports import pdf  # ReportLab is slow to import, and most commands write no report.

    files, stem = _storage_and_stem(run_store, run)
    repairs = {
        name: Repair.model_validate_json(run_store.file(run.run_id, table.repair).read_bytes())
        for name in run.plan.tables
        if (table := run.tables.get(name)) and table.repair
    }
    document = report.document(run, repairs)
    scripts = _scripts(run, repairs)
    for suffix, field in ((REPAIR, "repair_script"), (DDL, "ddl_script")):
        document[field] = run.run_id + suffix if suffix in scripts else None
        if suffix in scripts:
            with files.writing(stem + suffix) as temp_file:
                temp_file.write_bytes(scripts[suffix].encode())
        elif fetched(run_store, run, suffix).exists():
            files.remove(stem + suffix)
    with files.writing(stem + PDF) as temp_file:
        pdf.write(document, temp_file)
    with files.writing(stem + JSON) as temp_file:
        temp_file.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def remove(run_store: RunStore, run: Run) -> None:
    """The JSON goes first, so that it never names a file that has gone."""
    files, stem = _storage_and_stem(run_store, run)
    for suffix in (JSON, PDF, REPAIR, DDL):
        files.remove(stem + suffix)


def _scripts(run: Run, repairs: dict[str, Repair]) -> dict[str, str]:
    """By suffix, those that have something to say."""
    sequences, structure = report.offered_ddl(run)
    again = "Validate again." if run.request.force else "Validate again, with --force."
    by_hand = [f"{name}: Its rows were not compared. {again}" for name in run.unreconciled]
    by_hand += [
        f"{name}: Left out, as still in flight: {counted(table.in_flight, 'difference')}."
        for name, table in run.tables.items()
        if table.in_flight
    ]
    scripts = {}
    if structure:
        scripts[DDL] = ddl_script(run.run_id, structure)
        by_hand.append(f"Add the structure that the target lacks. {run.run_id}{DDL} offers the DDL.")
    if run.dialect and (repairs or sequences):
        scripts[REPAIR] = script(run.run_id, DIALECTS[run.dialect], repairs, sequences, by_hand)
    return scripts
