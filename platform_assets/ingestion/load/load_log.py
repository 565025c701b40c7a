"""The load log: one row for each file that came, and what became of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from platform_assets.core.errors import NewerFormat
from platform_assets.ingestion.sources.matching import EXPORT_PREFIX
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Row, Session

# Covers the DLQ's tables too. Only a load that has a `write_mode` is in format 2, since earlier releases can read the rest.
FORMAT, PLAIN_FORMAT = 2, 1
ADDED_COLUMNS = (Column("write_mode", "text"), Column("evidence", "text"))  # Since the first release.

Status = Literal["loaded", "rejected", "duplicate", "unmatched", "undone", "dismissed"]

LOG = Table(
    "file_load_log",
    (
        Column("load_id", "integer", nullable=False),
        Column("source", "text", nullable=False, length=63),
        Column("source_filename", "text", nullable=False),
        Column("status", "text", nullable=False, length=20),
        Column("message", "text"),
        Column("content_sha256", "text", nullable=False, length=64),
        Column("run_id", "text"),
        Column("started_at", "timestamp", nullable=False),
        Column("finished_at", "timestamp", nullable=False),
        Column("undone_at", "timestamp"),
        *(
            Column(name, "integer", nullable=False)
            for name in ("rows_read", "rows_invalid", "inserted", "updated", "deleted", "rows_before")
        ),
        *(Column(f"{stage}_seconds", "float", nullable=False) for stage in ("read", "stage", "audit", "merge")),
        Column("grain", "text"),
        Column("replaced", "boolean", nullable=False),
        Column("bronze_path", "text"),
        Column("kept_path", "text"),
        Column("format_version", "integer", nullable=False),
        *ADDED_COLUMNS,
    ),
    key=("load_id",),
    indexes=(("source", "content_sha256"),),
)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Load:
    """What became of a file. An unmatched file is not logged, and its `load_id` is 0."""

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
    rows_before: int = 0  # In the table, before this load.
    read_seconds: float = 0
    stage_seconds: float = 0
    audit_seconds: float = 0
    merge_seconds: float = 0
    grain: str | None = None
    replaced: bool = False  # Whether the file took the place of the whole table or, if appended, of its namesakes.
    bronze_path: str | None = None  # Under the data folder.
    kept_path: str | None = None  # Where the file itself went.
    format_version: int = PLAIN_FORMAT
    write_mode: str | None = None  # As JSON. None for a merge with no lineage, and for a feed with no deletes.
    evidence: str | None = None  # An `FileEvidence`, as JSON.


def next_id(session: Session) -> int:
    last, version = session.execute(f"select max(load_id), max(format_version) from {LOG.name}")[0]
    if (version or 0) > FORMAT:
        raise NewerFormat("The load log", version, FORMAT)
    return int(last or 0) + 1


def refuse_newer(session: Session) -> None:
    if session.columns(LOG.name):
        next_id(session)


def upgrade(session: Session) -> None:
    """Gives a log in format 1 the columns that it lacks. No row changes, and earlier releases can still read it."""
    for column in _absent(session.columns(LOG.name)):
        refuse_newer(session)
        session.alter(LOG.name, None, column)


def _absent(stored: Sequence[Column]) -> list[Column]:
    names = {column.name for column in stored}
    return [column for column in ADDED_COLUMNS if column.name not in names]


def record(session: Session, load: Load) -> None:
    values = vars(load)
    marks = ", ".join("?" * len(values))
    session.execute(f"insert into {LOG.name} ({session.names(values)}) values ({marks})", list(values.values()))


def take_back(session: Session, load: Load) -> None:
    session.execute(
        f"update {LOG.name} set status = ?, message = ?, undone_at = ? where load_id = ?",
        [load.status, load.message, load.undone_at, load.load_id],
    )


def moved(session: Session, load: Load) -> None:
    changed = [load.kept_path, load.message, load.load_id]
    session.execute(f"update {LOG.name} set kept_path = ?, message = ? where load_id = ?", changed)


def loads(session: Session, sources: Sequence[str] = (), **equal: object) -> list[Load]:
    """Oldest first."""
    tests = [f"{name} = ?" for name in equal] + [f"source in ({', '.join('?' * len(sources))})"] * bool(sources)
    return _select(session, tests, [*equal.values(), *sources])


def _select(session: Session, tests: Sequence[str], values: Sequence[object]) -> list[Load]:
    return list(map(_load_of, _rows(session, LOG.names, tests, values)))


def _load_of(row: Row) -> Load:
    return Load(**dict(zip(LOG.names, row, strict=True)))


def _rows(session: Session, names: Sequence[str], tests: Sequence[str], values: Sequence[object]) -> list[Row]:
    if not (stored := session.columns(LOG.name)):
        return []
    next_id(session)  # Refuses a newer format.
    where = " and ".join(tests) or "1 = 1"
    selected = _select_list(session, names, stored)
    return session.execute(f"select {selected} from {LOG.name} where {where} order by load_id", values)


def _select_list(session: Session, names: Sequence[str], stored: Sequence[Column]) -> str:
    """A log that has not been upgraded yet lacks the added columns."""
    absent = {column.name for column in _absent(stored)}
    return ", ".join("null" if name in absent else session.quote(name) for name in names)


def loads_since(session: Session, moment: datetime) -> list[Load]:
    return _select(session, ["finished_at > ?"], [moment])


def last(session: Session, **equal: object) -> Load | None:
    """The newest such load. The log must exist. Finding none takes one query, which matters with many small files."""
    where = " and ".join(f"{name} = ?" for name in equal)
    ((found,),) = session.execute(f"select max(load_id) from {LOG.name} where {where}", list(equal.values()))
    return loads(session, load_id=found)[0] if found else None


def latest_active(session: Session, source: str) -> Load | None:
    """For a transaction that has called `next_id`, and so has checked the log's format."""
    if not (stored := session.columns(LOG.name)):
        return None
    latest = f"select max(load_id) from {LOG.name} where source = ? and status = 'loaded'"
    selected = _select_list(session, LOG.names, stored)
    found = session.execute(f"select {selected} from {LOG.name} where load_id = ({latest})", [source])
    return _load_of(found[0]) if found else None


def active_namesakes(session: Session, source: str, file: str) -> list[Load]:
    """The active loads of files with this name. Names are compared here, as databases differ on letter case."""
    names = _rows(session, ["load_id", "source_filename"], ["source = ?", "status = 'loaded'"], [source])
    ids = [str(load_id) for load_id, name in names if same_name(name) == same_name(file)]
    return _select(session, [f"load_id in ({', '.join(ids)})"], []) if ids else []


def has_rejected_namesake(session: Session, source: str, file: str) -> bool:
    """The log must exist. This takes one query, which matters with many small files."""
    query = f"select source_filename from {LOG.name} where source = ? and status = 'rejected'"
    return any(same_name(name) == same_name(file) for (name,) in session.execute(query, [source]))


def since_last_delivery(session: Session, source: str) -> list[Load]:
    """The source's loads from the last one that stands and is surely no DLQ export."""
    delivery = f"select max(load_id) from {LOG.name} where source = ? and status = 'loaded' and lower(source_filename) not like ?"
    return _select(
        session, ["source = ?", f"load_id >= coalesce(({delivery}), 0)"], [source, source, f"{EXPORT_PREFIX}%"]
    )


def same_name(name: str) -> str:
    """Two files with this in common are one file sent twice."""
    return name.lower().removesuffix(".gz")


def not_superseded(active: Sequence[Load]) -> list[Load]:
    """Of an appended source's active loads, those that no later file of the same name has replaced."""
    latest = {same_name(load.source_filename): load.load_id for load in active if load.replaced}
    return [load for load in active if load.load_id >= latest.get(same_name(load.source_filename), 0)]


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
    """Oldest first."""
    test = f"source in ({', '.join('?' * len(sources))})"
    return list(map(LoadSummary._make, _rows(session, LoadSummary._fields, [test], [*sources])))
