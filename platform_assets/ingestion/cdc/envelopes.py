"""Separates Debezium's change events from its other messages, and rejects events that cannot be applied to a table."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from platform_assets.core.wording import counted, quoted
from platform_assets.ingestion.cdc.origins import Origin, conflict, origin_of
from platform_assets.ingestion.cdc.positions import CONNECTORS, EventRank, Offset, position_text
from platform_assets.ingestion.rejections.errors import FileError

_TRANSACTION_KEYS = {"status", "id", "event_count", "data_collections", "ts_ms", "ts_us", "ts_ns"}
_TRUNCATE_DDL = re.compile(r"\s*(/\*.*?\*/\s*)?truncate\b", re.IGNORECASE | re.DOTALL)
_TRUNCATED = (
    "this is a truncate, which does not say which rows it removed. Undo this source's loads, "
    "and send only the events that follow the truncate, or a new snapshot."
)
_NOT_AN_ENVELOPE = (
    'this is not a Debezium envelope, which has "op" and "source". For flattened events, '
    'set changes=Changes(order_by=..., deleted="__deleted") on the source in place of Debezium().'
)


@dataclass(frozen=True)
class Envelope:
    op: str  # r, c, u or d.
    before: dict[str, Any]  # Empty if the event has none.
    after: dict[str, Any]
    offset: Offset
    is_snapshot: bool
    schemas: dict[str, dict[str, Any]]  # Kafka Connect's schema of each column. Empty if the event has none.

    @property
    def position(self) -> str:
        return position_text(self.offset, EventRank.SNAPSHOT if self.is_snapshot else EventRank.CHANGE)


def payload_of(message: Any) -> Any:
    """The message without the wrapper that holds its schema."""
    if isinstance(message, dict) and "payload" in message and message.keys() <= {"schema", "payload"}:
        return message["payload"]
    return message


def is_envelope(message: Any) -> bool:
    payload = payload_of(message)
    return isinstance(payload, dict) and "op" in payload and isinstance(payload.get("source"), dict)


def has_envelope_keys(keys: Collection[str]) -> bool:
    """Whether these record keys are those of envelopes. A nested key is named `parent.child`."""
    return any(f"{parent}op" in keys and f"{parent}source.connector" in keys for parent in ("", "payload."))


class EnvelopeParser:
    """Parses the messages of one file, and counts what it leaves out."""

    def __init__(self, same_tables: Collection[str] = ()) -> None:
        self.origins: list[Origin] = []
        self._same_tables = same_tables
        self._skipped: Counter[str] = Counter()
        self._without_position = 0

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._skipped:
            kinds = ", ".join(counted(count, kind) for kind, count in self._skipped.items())
            notes.append(f"Messages that change no row were left out: {kinds}.")
        if self._without_position:
            rows = counted(self._without_position, "snapshot row")
            notes.append(f"{rows} had no position in the log, so any other event of the same key outranks them.")
        return notes

    def parse(self, message: Any, line: int) -> Envelope | None:
        """None for a message that changes no row. Raises FileError."""
        payload = payload_of(message)
        kind = _other_kind(payload, line)
        if kind:
            self._skipped[kind] += 1
            return None
        if not is_envelope(payload):
            raise FileError(_NOT_AN_ENVELOPE, line)
        op, source = payload["op"], payload["source"]
        if op == "t":
            raise FileError(_TRUNCATED, line)
        if op not in ("r", "c", "u", "d"):
            raise FileError(f"the op {quoted(str(op))} is not one of r, c, u and d. Correct or remove the event.", line)
        offset = self._offset(op, source, line)
        self._add_origin(origin_of(source), line)
        is_snapshot = op == "r" or (op == "c" and _in_snapshot(source))
        return Envelope(
            op, _image(payload, "before"), _image(payload, "after"), offset, is_snapshot, _column_schemas(message)
        )

    def _offset(self, op: str, source: dict[str, Any], line: int) -> Offset:
        connector = str(source.get("connector"))
        if connector not in CONNECTORS:
            raise FileError(
                f"source.connector is {quoted(connector)}, and only the logs of {', '.join(CONNECTORS)} can be ordered. "
                "Flatten the events, and set changes=Changes(order_by=..., deleted=...) on the source.",
                line,
            )
        offset = CONNECTORS[connector](source)
        if offset is not None:
            return offset
        if op != "r":
            raise FileError(
                "the event has no position in the log: source.lsn for PostgreSQL, or source.file and source.pos for "
                "MySQL. Send the events with their source block whole.",
                line,
            )
        self._without_position += 1
        return 0, 0, 0

    def _add_origin(self, origin: Origin, line: int) -> None:
        if origin in self.origins:
            return
        reason = conflict(origin, self.origins, "earlier events", self._same_tables)
        if reason:
            raise FileError(reason, line)
        self.origins.append(origin)


def _in_snapshot(source: dict[str, Any]) -> bool:
    """Older MySQL connectors write a snapshot's rows as creates."""
    return source.get("snapshot") not in (None, False, "false")


def _other_kind(payload: Any, line: int) -> str | None:
    if payload is None:
        return "tombstone"
    if not isinstance(payload, dict):
        return None
    if "op" in payload:
        return "logical decoding message" if payload["op"] == "m" else None
    if "ts_ms" in payload and payload.keys() <= {"ts_ms", "ts_us", "ts_ns"}:
        return "heartbeat"
    if payload.get("status") in ("BEGIN", "END") and "id" in payload and payload.keys() <= _TRANSACTION_KEYS:
        return "transaction marker"
    if "ddl" in payload or "tableChanges" in payload:
        if _TRUNCATE_DDL.match(str(payload.get("ddl"))):
            raise FileError(_TRUNCATED, line)
        return "schema change"
    return None


def _image(payload: dict[str, Any], side: str) -> dict[str, Any]:
    image = payload.get(side)
    return image if isinstance(image, dict) else {}


def _members(schema: Any) -> dict[str, dict[str, Any]]:
    members = schema.get("fields") if isinstance(schema, dict) else None
    if not isinstance(members, list):
        return {}
    return {str(member.get("field")): member for member in members if isinstance(member, dict)}


def _column_schemas(message: dict[str, Any]) -> dict[str, dict[str, Any]]:
    sides = _members(message.get("schema"))
    return _members(sides.get("after") or sides.get("before"))
