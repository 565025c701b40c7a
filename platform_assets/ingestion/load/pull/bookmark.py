"""Where a source's next cursor pull starts. Without a valid bookmark, a pull compares every row."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from platform_assets.core.state import StateStore
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import model_fields

TOPIC, FORMAT = "pull bookmark", 1


@dataclass(frozen=True)
class Bookmark:
    cursor: str  # The highest value that has been read.
    compared_at: str  # When all rows were last compared.
    fingerprint: str
    format: int = FORMAT


def fingerprint(source: DatabaseSource, origin: str, log: Sequence[Load]) -> str:
    """It changes with the origin and the model's columns, and with any load or undo that the bookmark did not see."""
    columns = [(field.headers, repr(field.column)) for field in model_fields(source)]
    loads = [(load.load_id, load.status, load.content_sha256) for load in log]
    described = [origin, source.table, source.query, source.cursor, source.grain, columns, loads]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def read(state: StateStore, source: DatabaseSource, expected: str) -> Bookmark | None:
    stored = state.read(TOPIC).get(source.table_name)
    if not stored or stored["format"] != FORMAT or stored["fingerprint"] != expected:
        return None
    bookmark = Bookmark(**stored)
    is_due = load_log.now() - datetime.fromisoformat(bookmark.compared_at) >= source.compare_every
    return None if is_due else bookmark


def write(state: StateStore, source: DatabaseSource, bookmark: Bookmark | None) -> None:
    state.write(TOPIC, source.table_name, asdict(bookmark) if bookmark else None)
