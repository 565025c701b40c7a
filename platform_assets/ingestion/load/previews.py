"""What a dry run of a load or an undo finds. It is apart from `dry_run`, whose libraries are slow to import."""

from dataclasses import dataclass, field

from platform_assets.ingestion.load.load_log import Status
from platform_assets.ingestion.load.table.samples import Samples


@dataclass(frozen=True)
class Cause:
    column: str | None
    value: str | None
    message: str


@dataclass(frozen=True)
class BadRowSample:
    line: int
    causes: list[Cause]


@dataclass(frozen=True)
class FilePreview:
    file: str
    source: str | None
    status: Status
    messages: list[str]
    content_sha256: str = ""
    duplicate_of: int | None = None
    rows_read: int = 0
    rows_invalid: int = 0
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    samples: Samples = field(default_factory=Samples)
    bad_rows: list[BadRowSample] = field(default_factory=list)


@dataclass(frozen=True)
class UndoEffects:
    restored: int = 0
    changed_back: int = 0  # Those of the restored rows that are in the table, with other values.
    deleted: int = 0
    events_withdrawn: int = 0  # Of a feed, which has no table.
    bad_rows_closed: int = 0
    bad_rows_reopened: int = 0  # At most: a later load may resolve some of them just as well.
    notes: list[str] = field(default_factory=list)
    samples: Samples = field(default_factory=Samples)
