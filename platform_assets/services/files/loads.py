"""The load log, as the console shows it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from platform_assets.core.project import Project
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED, ROW_COLUMNS, DeadLetter
from platform_assets.ingestion.load import load_log, log_search
from platform_assets.ingestion.load.load_log import Load, Status
from platform_assets.ingestion.load.log_search import LoadFilter
from platform_assets.ingestion.rejections.unresolved import rejections_of
from platform_assets.warehouse.connect import open_warehouse
from platform_assets.warehouse.session import Session

PAGE_ROWS = 50
WAIT_SECONDS = 10


@dataclass(frozen=True)
class LoadRecord:
    load_id: int
    source: str
    file: str
    status: Status
    finished_at: datetime | None
    rows_read: int
    rows_invalid: int
    inserted: int
    updated: int
    deleted: int
    message: str | None
    loaded_by: str | None
    undone_at: datetime | None
    undone_by: str | None
    undo_outcome: str | None
    undo_reason: str | None
    kept_path: str | None
    run_id: str | None


@dataclass(frozen=True)
class ClosedRow:
    load_id: int
    file: str
    line: int
    bad_values: str


@dataclass(frozen=True)
class LoadDetail:
    load: LoadRecord
    open_bad_rows: int
    is_unresolved: bool  # It was rejected, and has been neither corrected nor dismissed.
    closed: list[ClosedRow]  # The first of the earlier bad rows that it corrected or replaced.
    more_closed: int


@dataclass(frozen=True)
class LoadPage:
    loads: list[LoadRecord]
    total: int
    next_before: int | None  # Gives the next page, if there is one.


@contextmanager
def reading(project: Project) -> Iterator[Session]:
    """A page does not wait out a long load."""
    with open_warehouse(project, WAIT_SECONDS) as warehouse, warehouse.reading() as session:
        yield session


def record_of(load: Load) -> LoadRecord:
    message, outcome, reason = load.message or "", "", ""
    if load.undone_at:  # An undo puts its own line before the load's message.
        line, _, message = message.partition("\n")
        outcome, _, reason = line.partition(" Reason: ")
    return LoadRecord(
        load_id=load.load_id,
        source=load.source,
        file=load.source_filename,
        status=load.status,
        finished_at=load.finished_at and load.finished_at.replace(tzinfo=UTC),
        rows_read=load.rows_read,
        rows_invalid=load.rows_invalid,
        inserted=load.inserted,
        updated=load.updated,
        deleted=load.deleted,
        message=message or None,
        loaded_by=load.loaded_by,
        undone_at=load.undone_at and load.undone_at.replace(tzinfo=UTC),
        undone_by=load.undone_by,
        undo_outcome=outcome or None,
        undo_reason=reason or None,
        kept_path=load.kept_path,
        run_id=load.run_id,
    )


def find_loads(project: Project, wanted: LoadFilter, before: int | None = None, rows: int = PAGE_ROWS) -> LoadPage:
    with reading(project) as session:
        found, total = log_search.search(session, wanted, rows + 1, before)
    page = [record_of(load) for load in found[:rows]]
    return LoadPage(page, total, page[-1].load_id if len(found) > rows else None)


def load_detail(project: Project, load_id: int) -> LoadDetail | None:
    with reading(project) as session:
        found = load_log.loads(session, load_id=load_id)
        if not found:
            return None
        (load,) = found
        is_unresolved = load.status == "rejected" and load in rejections_of(session, load.source)
        bad_rows = session.count(f"{OPEN.name} where load_id = ?", [load_id]) if session.columns(OPEN.name) else 0
        return LoadDetail(record_of(load), bad_rows, is_unresolved, *_closed_by(session, load))


def _closed_by(session: Session, load: Load) -> tuple[list[ClosedRow], int]:
    """They lead from a correction back to the files and lines that it corrects."""
    if load.status != "loaded" or not session.columns(RESOLVED.name):
        return [], 0
    own = f"{RESOLVED.name} where resolved_by = {load.load_id}"
    query = f"select {ROW_COLUMNS} from {own} order by load_id, file_row_number {session.limit(PAGE_ROWS)}"
    rows = map(DeadLetter.from_row, session.execute(query))
    closed = [ClosedRow(row.load_id, row.source_filename, row.file_row_number, row.bad_values) for row in rows]
    return closed, session.count(own) - len(closed)


def loads_of(project: Project, digests: Collection[str], by: str, since: datetime) -> list[int]:
    """Returns the ids of this person's loads of any of this content."""
    with reading(project) as session:
        later = load_log.loads_since(session, since)
    return [each.load_id for each in later if each.loaded_by == by and each.content_sha256 in digests]
