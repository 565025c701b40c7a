"""The dead-letter queue's tables, and reading them. `resolution` writes them."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from platform_assets.ingestion.load import load_log, log_schema
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Row, Session

OPEN = Table(
    "file_load_dlq",
    (
        Column("load_id", "integer", nullable=False),
        Column("source", "text", nullable=False, length=63),
        Column("source_filename", "text", nullable=False),
        Column("failed_at", "timestamp", nullable=False),
        Column("file_row_number", "integer", nullable=False),
        Column("grain_key", "text"),
        Column("record_hash", "text", nullable=False, length=32),
        Column("file_record_data", "text", nullable=False),
        Column("validation_errors", "text", nullable=False),
        Column("resend_data", "text", nullable=False),
    ),
    key=("load_id", "file_row_number"),
    indexes=(("source",),),
)
# A resolved row moves here and is not deleted, so that undoing the load that resolved it can open it again.
RESOLVED = Table(
    "file_load_dlq_resolved",
    (*OPEN.columns, Column("resolved_by", "integer", nullable=False)),
    key=(*OPEN.key, "failed_at"),  # Load ids start again if someone drops the log.
    indexes=(("resolved_by",),),
)
# A discarded row is resolved by this load id, which no load has, so that no undo reopens it.
NO_LOAD = 0
# Who discarded each such row, and why. The first discard creates it.
DISCARDED = Table(
    "file_load_dlq_discarded",
    (
        *(column for column in OPEN.columns if column.name in RESOLVED.key),
        Column("discarded_at", "timestamp", nullable=False),
        Column("discarded_by", "text", nullable=False),
        Column("reason", "text", nullable=False),
        Column("format_version", "integer", nullable=False),
    ),
    key=RESOLVED.key,
)
DISCARD_FORMAT = 1

DlqId = tuple[int, int]  # A load and a line.
ROW_COLUMNS = (
    "source, source_filename, file_row_number, load_id, grain_key, file_record_data, validation_errors, resend_data"
)


def format_id(dlq_id: DlqId) -> str:
    return f"L{dlq_id[0]}-R{dlq_id[1]}"


@dataclass(frozen=True)
class DeadLetter:
    source: str
    source_filename: str
    file_row_number: int
    load_id: int
    grain_key: str | None
    file_record_data: dict[str, str | None]
    validation_errors: list[dict[str, Any]]
    resend_data: dict[str, str | None]

    @classmethod
    def from_row(cls, row: Row) -> "DeadLetter":
        """`row` has `ROW_COLUMNS`."""
        return cls(*row[:5], *map(json.loads, row[5:]))

    @property
    def dlq_id(self) -> DlqId:
        return self.load_id, self.file_row_number

    @property
    def causes(self) -> str:
        return "; ".join(
            ": ".join(filter(None, (error["column_name"], error["error_msg"]))) for error in self.validation_errors
        )

    @property
    def bad_values(self) -> str:
        """The cells that have an error, or the whole row if no error names a cell."""
        cells = [error["column_value"] for error in self.validation_errors if error["column_name"]]
        return " | ".join(cell or "" for cell in cells or self.file_record_data.values())


def count_open(session: Session, source: str) -> int:
    return session.count(f"{OPEN.name} where source = ?", [source]) if session.columns(OPEN.name) else 0


def open_or_resolved(session: Session, columns: str, test: str, parameters: list[object]) -> list[Row]:
    both = " union all ".join(f"select {columns} from {table.name} where {test}" for table in (OPEN, RESOLVED))
    return session.execute(both, parameters * 2)


def keys_of_load(session: Session, load: load_log.Load) -> list[str]:
    """Returns the distinct keys of a load's bad rows, as JSON."""
    found = open_or_resolved(session, "grain_key", "source = ? and load_id = ?", [load.source, load.load_id])
    return sorted({key for (key,) in found if key})


def lines_of_loads(session: Session, source: str, load_ids: Collection[int]) -> set[tuple[int, int]]:
    """Returns the load and line of each of these loads' bad rows."""
    if not load_ids:
        return set()
    test = f"source = ? and load_id in ({', '.join(map(str, load_ids))})"
    return {(load_id, line) for load_id, line in open_or_resolved(session, "load_id, file_row_number", test, [source])}


def open_rows(
    session: Session, source: str | None = None, limit: int | None = None, load_id: int | None = None
) -> list[DeadLetter]:
    if not session.columns(OPEN.name):
        return []
    log_schema.refuse_newer(session)
    equal = {name: value for name, value in {"source": source, "load_id": load_id}.items() if value}
    where = " and ".join(f"{name} = ?" for name in equal) or "1 = 1"
    rows = session.execute(
        f"select {ROW_COLUMNS} from {OPEN.name} where {where} "
        f"order by load_id, file_row_number {session.limit(limit) if limit else ''}",
        list(equal.values()),
    )
    return list(map(DeadLetter.from_row, rows))


@dataclass(frozen=True)
class Summary:
    open_rows: int
    sample: list[DeadLetter]
    causes: list[tuple[str, str, int]]  # Column, cause and rows, most common first.
    counted: int  # How many of the open rows `causes` is drawn from.


def summary(session: Session, source: str, limit: int = 10_000) -> Summary:
    rows = open_rows(session, source, limit=limit)
    causes = Counter(
        (error["column_name"] or "", error["error_msg"]) for row in rows for error in row.validation_errors
    )
    total = count_open(session, source) if len(rows) == limit else len(rows)
    return Summary(total, rows[:20], [(*cause, count) for cause, count in causes.most_common()], len(rows))
