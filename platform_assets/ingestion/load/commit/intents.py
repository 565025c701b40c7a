"""The intent record of a source, which describes its loads in flight."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from platform_assets.core.errors import NewerFormat
from platform_assets.core.state import StateStore
from platform_assets.ingestion.load.outcome import IN_FLIGHT

# Only the record of a group is in format 2, with its other loads under "later".
FORMAT = 2


@dataclass(frozen=True)
class Intent:
    """These names are stored, so an earlier release's interrupted load can be recovered too."""

    load_id: int
    bronze: str | None
    file: str
    stamp: str  # The file's version.
    sha256: str
    replaces: str | None = None  # Where the file was watched, if it loads because it changed there.


def write(state: StateStore, source: str, intents: Sequence[Intent]) -> None:
    """With no intents, this clears the record."""
    record = asdict(intents[0]) if intents else None
    if record and intents[1:]:
        record |= {"format": FORMAT, "later": list(map(asdict, intents[1:]))}
    state.write(IN_FLIGHT, source, record)


def read(state: StateStore, source: str) -> list[Intent]:
    record = state.read(IN_FLIGHT).get(source)
    return _parse(record) if record else []


def bronze_in_flight(state: StateStore) -> list[str]:
    """Returns the bronze files that the load log may not know yet."""
    return [intent.bronze for record in state.read(IN_FLIGHT).values() for intent in _parse(record) if intent.bronze]


def _parse(record: dict[str, Any]) -> list[Intent]:
    version, later = record.get("format", 1), record.get("later", [])
    if version > FORMAT:
        raise NewerFormat("The record of an interrupted load", version, FORMAT)
    return [
        Intent(**{field.name: each[field.name] for field in fields(Intent) if field.name in each})
        for each in (record, *later)
    ]
