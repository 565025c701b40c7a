"""Writes corrections as a DLQ export, which then loads like any other, and says what became of one."""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.ingestion.dlq import discards, exports, left_out, selection
from platform_assets.ingestion.dlq.dead_letters import DeadLetter, DlqId, format_id
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.dry_run import try_file
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.sources.matching import FROM_GRID
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.services.dlq.export import Obstacles
from platform_assets.services.files.wording import for_console
from platform_assets.services.folders import lake_files
from platform_assets.warehouse.connect import open_warehouse
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class Edit:
    cells: Mapping[str, str | None]  # By field. The others stay as they are.
    is_checked: bool = False  # Someone has made sure that a damaged row's cells are in their places.


@dataclass(frozen=True)
class CorrectionResult:
    load_id: int
    by: str | None
    status: str
    loaded: int
    still_bad: int  # They are open again, under this load, with their new causes.
    left_out: int  # Someone else, or a later file, got to them first.
    notes: list[str]
    overwritten: int = 0  # Rows of the table that had the same key and other values.


def write_edits(session: Session, source: Source, edits: Mapping[DlqId, Edit], folder: Path) -> Path:
    """Raises ConfigError if any of the rows is closed, or cannot be corrected."""
    known = [field.name for field in fields(source)]
    unknown = sorted({name for edit in edits.values() for name in edit.cells} - set(known))
    if unknown:
        raise ConfigError(f"{source.table_name} has no field {listed(unknown)}. Its fields are {listed(known)}.")
    chosen = Selection(source.table_name, ids=tuple(edits))
    discards.require_open(session, chosen, None)
    rows = list(selection.rows(session, chosen))
    obstacles = Obstacles(session, source, rows)
    for row in rows:
        if obstacles.of(row):
            raise ConfigError(f"{format_id(row.dlq_id)} cannot be corrected here. {obstacles.of(row)}")
    return _write(source, (_edited(row, edits[row.dlq_id]) for row in rows), folder)


def write_replacement(
    session: Session, source: Source, chosen: Selection, value: str | None, expected: int | None, folder: Path
) -> tuple[Path, int]:
    """Puts `value` in the selected column. Also returns how many selected rows cannot be corrected."""
    field = Matcher(fields(source)).field(str(chosen.column))
    if field is None:
        raise ConfigError(f"{source.table_name} has no column {chosen.column}. Correct these rows one by one.")
    selected = discards.require_open(session, chosen, expected)
    obstacles, skipped = Obstacles(session, source), []

    def replaced() -> Iterator[DeadLetter]:
        for row in selection.rows(session, chosen):
            obstacle = obstacles.of(row)
            if obstacle:
                skipped.append(obstacle)
            else:
                yield _edited(row, Edit({field: value}))

    path = _write(source, replaced(), folder)
    if len(skipped) == selected:
        raise ConfigError(f"None of these rows can be corrected here. {skipped[0]}")
    return path, len(skipped)


def _edited(row: DeadLetter, edit: Edit) -> DeadLetter:
    checked = {exports.DAMAGE: None} if edit.is_checked else {}
    return replace(row, resend_data={**row.resend_data, **edit.cells, **checked})


def _write(source: Source, rows: Iterable[DeadLetter], folder: Path) -> Path:
    return exports.write_rows(source, rows, folder, "csv", FROM_GRID + secrets.token_hex(3))


def require_loadable(project: Project, source: Source, path: Path, by: str) -> None:
    """Raises ConfigError if the file would be rejected, or none of its rows would count.

    A rejected file stays on record and can hold gold, and one whose rows are all stale would still close them.
    """
    with open_warehouse(project) as warehouse:
        tried = try_file(warehouse, lake_files(project), source, incoming.named([path])[0], by)
    if tried.status == "rejected":
        cause = str(tried.message).splitlines()[0]
        if FROM_GRID in path.name:  # Nobody has seen this file, so its name and lines would not help.
            cause = re.sub(rf"{re.escape(path.name)}(, (line|row) [0-9]+)?", "This correction", cause)
            cause = cause.removesuffix(" Correct the file and send it again.")
        raise ConfigError(f"Nothing was saved. {cause}")
    result = result_of(tried)
    if result.left_out and not result.loaded and not result.still_bad:
        raise ConfigError(f"Nothing was saved. {' '.join(result.notes)} Discard any open row that is no longer needed.")


def result_of(load: Load) -> CorrectionResult:
    if load.status != "loaded":
        return CorrectionResult(
            load.load_id, load.loaded_by, load.status, 0, 0, 0, (load.message or "").splitlines()[:1]
        )
    omitted = left_out.parse(load.message)
    loaded = load.rows_read - load.rows_invalid - omitted.obsolete_rows
    notes = list(map(for_console, omitted.notes))
    return CorrectionResult(
        load.load_id, load.loaded_by, "loaded", loaded, load.rows_invalid, omitted.rows, notes, load.updated
    )
