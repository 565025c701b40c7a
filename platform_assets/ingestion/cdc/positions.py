"""An event's position in its database's log, as a text that sorts in the order in which one row's changes happened."""

import json
import re
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any

Offset = tuple[int, int, int]


class EventRank(IntEnum):
    """The order of a key's events at one offset."""

    SNAPSHOT = 0  # It shows the rows as they were before the change at its offset.
    FORMER_KEY = 1  # The model may read an update's two keys as one, and the row must then stay.
    CHANGE = 2


_BINLOG_NUMBER = re.compile(r"\.([0-9]{1,18})$")


def _whole(value: Any) -> int | None:
    """PostgreSQL's `sequence` holds its numbers as text."""
    return int(value) if re.fullmatch(r"[0-9]{1,20}", str(value)) else None


def _sequence(source: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """The LSN of the last commit before this event's transaction, and the event's own."""
    try:
        last_commit, lsn = json.loads(source.get("sequence") or "[]")
    except (ValueError, TypeError, RecursionError):
        return None, None
    return _whole(last_commit), _whole(lsn)


def _postgresql(source: Mapping[str, Any]) -> Offset | None:
    last_commit, lsn_in_sequence = _sequence(source)
    lsn = _whole(source.get("lsn"))
    if lsn is None:
        lsn = lsn_in_sequence  # A row of an incremental snapshot has no `lsn`.
    if lsn is None:
        return None
    # Row locks put one row's changes in the order of their LSNs. But a transaction can write before a snapshot and
    # commit after it, so a change counts from no earlier than the last commit that preceded its own.
    return max(lsn, last_commit or 0), lsn, 0


def _binlog(source: Mapping[str, Any]) -> Offset | None:
    # By the file's number and not its name, since mysql-bin.1000000 follows mysql-bin.999999.
    file = _BINLOG_NUMBER.search(str(source.get("file")))
    offset = _whole(source.get("pos"))
    if file is None or offset is None:
        return None
    return int(file[1]), offset, _whole(source.get("row")) or 0


def binlog_name(source: Mapping[str, Any]) -> str:
    """The name that a binlog's files share, or an empty text."""
    file = str(source.get("file"))
    number = _BINLOG_NUMBER.search(file)
    return file[: number.start()] if number else ""


CONNECTORS: dict[str, Callable[[Mapping[str, Any]], Offset | None]] = {
    "postgresql": _postgresql,
    "mysql": _binlog,
    "mariadb": _binlog,
}


def position_text(offset: Offset, rank: EventRank) -> str:
    """Bronze stores these, so the layout is fixed."""
    return f"{offset[0]:020}.{offset[1]:020}.{offset[2]:020}.{rank}"
