"""The load log's table, its format version, and the upgrade from earlier formats."""

from collections.abc import Sequence

from platform_assets.core.errors import NewerFormat
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Session

# This version covers the DLQ's tables too. Only a load that has a `write_mode` is in format 2, since earlier
# releases can read the rest.
FORMAT, PLAIN_FORMAT = 2, 1
# An earlier release's log may lack these columns.
ADDED_COLUMNS = tuple(
    Column(name, "text") for name in ("write_mode", "evidence", "file_columns", "loaded_by", "undone_by")
)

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


def next_id(session: Session) -> int:
    """Raises NewerFormat if a later release has written to the log."""
    last, version = session.execute(f"select max(load_id), max(format_version) from {LOG.name}")[0]
    if (version or 0) > FORMAT:
        raise NewerFormat("The load log", version, FORMAT)
    return int(last or 0) + 1


def refuse_newer(session: Session) -> None:
    if session.columns(LOG.name):
        next_id(session)


def upgrade(session: Session) -> None:
    """Gives an earlier log the columns that it lacks. No row changes, and earlier releases can still read it."""
    for column in missing_columns(session.columns(LOG.name)):
        refuse_newer(session)
        session.alter(LOG.name, None, column)


def missing_columns(stored: Sequence[Column]) -> list[Column]:
    names = {column.name for column in stored}
    return [column for column in ADDED_COLUMNS if column.name not in names]
