"""Reads and writes the load log, which has one row for each file that arrived, with its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from platform_assets.ingestion.load.log_schema import LOG, PLAIN_FORMAT, missing_columns, next_id
from platform_assets.ingestion.sources.matching import EXPORT_PREFIX
from platform_assets.warehouse.schema import Column
from platform_assets.warehouse.session import Row, Session

Status = Literal["loaded", "rejected", "duplicate", "unmatched", "waiting", "undone", "dismissed"]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Load:
    """What became of a file. An unmatched or waiting file is not logged, and its `load_id` is 0."""

    source: str
    source_filename: str
    status: Status
    message: str | None = None
    load_id: int = 0
    content_sha256: str = ""
    run_id: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    undone_at: datetime | None = None
    rows_read: int = 0
    rows_invalid: int = 0
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    rows_before: int = 0  # The number of rows in the table before this load.
    read_seconds: float = 0
    stage_seconds: float = 0
    audit_seconds: float = 0
    merge_seconds: float = 0
    grain: str | None = None
    replaced: bool = False  # Whether the file took the place of the whole table or, if appended, of its namesakes.
    bronze_path: str | None = None  # It is relative to the data folder.
    kept_path: str | None = None  # Where the file itself was archived.
    format_version: int = PLAIN_FORMAT
    write_mode: str | None = None  # It is JSON, or None for a merge with no lineage or a feed with no deletes.
    evidence: str | None = None  # A `FileEvidence`, as JSON.
    file_columns: str | None = None  # A `FileColumns`, as JSON. None for an export, or a file with no live row.
    loaded_by: str | None = None  # Who asked for the load, if they gave a name.
    undone_by: str | None = None


def record(session: Session, *loads: Load) -> None:
    names = vars(loads[0])
    rows = ", ".join([f"({', '.join('?' * len(names))})"] * len(loads))
    values = [value for load in loads for value in vars(load).values()]
    session.execute(f"insert into {LOG.name} ({session.names(names)}) values {rows}", values)


def record_undo(session: Session, load: Load) -> None:
    session.execute(
        f"update {LOG.name} set status = ?, message = ?, undone_at = ?, undone_by = ? where load_id = ?",
        [load.status, load.message, load.undone_at, load.undone_by, load.load_id],
    )


def record_move(session: Session, load: Load) -> None:
    changed = [load.kept_path, load.message, load.load_id]
    session.execute(f"update {LOG.name} set kept_path = ?, message = ? where load_id = ?", changed)


def loads(session: Session, sources: Sequence[str] = (), **equal: object) -> list[Load]:
    """Returns the loads whose columns have these values, oldest first."""
    tests = [f"{name} = ?" for name in equal]
    if sources:
        tests.append(f"source in ({', '.join('?' * len(sources))})")
    return select_loads(session, tests, [*equal.values(), *sources])


def select_loads(session: Session, tests: Sequence[str], values: Sequence[object]) -> list[Load]:
    return list(map(_load_of, select_rows(session, LOG.names, tests, values)))


def _load_of(row: Row) -> Load:
    values = dict(zip(LOG.names, row, strict=True))
    values["replaced"] = bool(values["replaced"])  # MariaDB and MySQL return a boolean as 0 or 1.
    return Load(**values)


def select_rows(session: Session, names: Sequence[str], tests: Sequence[str], values: Sequence[object]) -> list[Row]:
    stored = session.columns(LOG.name)
    if not stored:
        return []
    next_id(session)  # This refuses a newer format.
    where = " and ".join(tests) or "1 = 1"
    selected = _select_list(session, names, stored)
    return session.execute(f"select {selected} from {LOG.name} where {where} order by load_id", values)


def _select_list(session: Session, names: Sequence[str], stored: Sequence[Column]) -> str:
    """A log that has not been upgraded yet lacks the added columns."""
    absent = {column.name for column in missing_columns(stored)}
    return ", ".join("null" if name in absent else session.quote(name) for name in names)


def loads_since(session: Session, timestamp: datetime) -> list[Load]:
    return select_loads(session, ["finished_at > ?"], [timestamp])


def last(session: Session, **equal: object) -> Load | None:
    """Returns the newest such load. The log must exist. A miss takes one query, which matters with many small files."""
    where = " and ".join(f"{name} = ?" for name in equal)
    ((found,),) = session.execute(f"select max(load_id) from {LOG.name} where {where}", list(equal.values()))
    return loads(session, load_id=found)[0] if found else None


def latest_active(session: Session, source: str) -> Load | None:
    """The caller's transaction must have called `next_id`, which checks the log's format."""
    stored = session.columns(LOG.name)
    if not stored:
        return None
    latest = f"select max(load_id) from {LOG.name} where source = ? and status = 'loaded'"
    selected = _select_list(session, LOG.names, stored)
    found = session.execute(f"select {selected} from {LOG.name} where load_id = ({latest})", [source])
    return _load_of(found[0]) if found else None


def latest_with_columns(session: Session, source: str) -> Load | None:
    """Returns the latest active load whose file's columns are on record."""
    if not any(column.name == "file_columns" for column in session.columns(LOG.name)):
        return None
    latest = f"select max(load_id) from {LOG.name} where source = ? and status = 'loaded' and file_columns is not null"
    return next(iter(select_loads(session, [f"load_id = ({latest})"], [source])), None)


def since_last_delivery(session: Session, source: str) -> list[Load]:
    """Returns the source's loads, starting at the last active one whose name rules out a DLQ export."""
    delivery = f"select max(load_id) from {LOG.name} where source = ? and status = 'loaded' and lower(source_filename) not like ?"
    return select_loads(
        session, ["source = ?", f"load_id >= coalesce(({delivery}), 0)"], [source, source, f"{EXPORT_PREFIX}%"]
    )


class LoadSummary(NamedTuple):
    """The main facts of a load. A long log reads ten times as quickly in this form."""

    load_id: int
    source: str
    source_filename: str
    status: Status
    content_sha256: str
    bronze_path: str | None
    rows_read: int
    rows_invalid: int
    deleted: int
    finished_at: datetime | None
    evidence: str | None


def summaries(session: Session, sources: Sequence[str]) -> list[LoadSummary]:
    """Returns the loads of these sources, oldest first."""
    test = f"source in ({', '.join('?' * len(sources))})"
    return list(map(LoadSummary._make, select_rows(session, LoadSummary._fields, [test], [*sources])))
