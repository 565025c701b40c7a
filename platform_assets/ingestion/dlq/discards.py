"""Discards bad rows that nobody will correct, and lists them. They are kept, with who discarded them and why."""

from dataclasses import dataclass
from datetime import datetime

from platform_assets.core.errors import ConfigError, NewerFormat
from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import conflicts, resolution, selection
from platform_assets.ingestion.dlq.dead_letters import (
    DISCARD_FORMAT,
    DISCARDED,
    NO_LOAD,
    OPEN,
    RESOLVED,
    ROW_COLUMNS,
    DeadLetter,
)
from platform_assets.ingestion.dlq.selection import ORDER, Selection
from platform_assets.ingestion.load import load_log, log_schema
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class DiscardedRow:
    row: DeadLetter
    discarded_at: datetime
    discarded_by: str
    reason: str


def require_open(session: Session, chosen: Selection, expected: int | None) -> int:
    """Counts the selected rows. Raises ConfigError unless they are the ones that the caller saw."""
    found = selection.count(session, chosen)
    expected = len(set(chosen.ids)) if chosen.ids else expected
    if found and expected in (None, found):
        return found
    state = f"{counted(found, 'open row')} would be changed, and not {expected:,}" if found else "No such row is open"
    closed = conflicts.explain_closed(session, chosen) if found < (expected or 1) else ""
    raise ConfigError(f"{state}, so nothing was changed. {closed}".strip())


def discard(session: Session, chosen: Selection, by: str, reason: str, expected: int | None = None) -> int:
    """The caller holds the source's lock, and has created the tables."""
    log_schema.refuse_newer(session)
    _refuse_newer(session)
    found = require_open(session, chosen, expected)
    where, values = chosen.where()
    key = session.names(DISCARDED.key)
    session.execute(
        f"insert into {DISCARDED.name} ({key}, discarded_at, discarded_by, reason, format_version) "
        f"select {key}, ?, ?, ?, {DISCARD_FORMAT} from {OPEN.name} where {where}",
        [load_log.now(), by, reason, *values],
    )
    resolution.close(session, NO_LOAD, where, values)
    return found


def count(session: Session, source: str) -> int:
    if not session.columns(DISCARDED.name):
        return 0
    return session.count(f"{RESOLVED.name} where resolved_by = {NO_LOAD} and source = ?", [source])


def discarded_rows(session: Session, source: str | None, skip: int = 0, most: int | None = None) -> list[DiscardedRow]:
    """The latest discards come first."""
    if not session.columns(DISCARDED.name):
        return []
    _refuse_newer(session)
    where, values = Selection(source).where()
    columns = ", ".join(f"r.{name}" for name in ROW_COLUMNS.split(", "))
    order = ", ".join(f"r.{name}" for name in ORDER.split(", "))
    numbered = (
        f"select {columns}, discarded_at, discarded_by, reason, "
        f"row_number() over (order by discarded_at desc, {order}) as place "
        f"from {RESOLVED.name} r join {DISCARDED.name} d on {session.same_key(DISCARDED, 'r', 'd')} where {where}"
    )
    query = f"select * from ({numbered}) numbered where place > {skip:d} order by place"
    found = session.execute(f"{query} {session.limit(most) if most else ''}", values)
    return [DiscardedRow(DeadLetter.from_row(row[:-4]), *row[-4:-1]) for row in found]


def _refuse_newer(session: Session) -> None:
    ((version,),) = session.execute(f"select max(format_version) from {DISCARDED.name}")
    if (version or 0) > DISCARD_FORMAT:
        raise NewerFormat("The table of discarded rows", version, DISCARD_FORMAT)
