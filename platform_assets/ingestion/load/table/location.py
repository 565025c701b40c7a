"""Where a source's table is. That is where its active loads went, even if `schema_name` has changed since."""

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.row_rules import schema_of
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session


def row_count(session: Session, source: Source) -> int:
    latest = load_log.latest_active(session, source.table_name)
    schema = schema_of(latest) if latest else source.schema_name
    if not session.columns(source.table_name, schema):
        return 0
    return session.count(session.qualified(source.table_name, schema))


def schema_conflict(schema_name: str | None, latest: Load) -> str | None:
    """Returns a message if `schema_name` is not where the latest active load went. A table is never moved."""
    stored = schema_of(latest)
    if schema_name == stored:
        return None
    restore = f'Set schema_name="{stored}" again' if stored else "Remove schema_name"
    return (
        f"The table {latest.source} is in {_describe(stored)}, and its source now names {_describe(schema_name)}. "
        f"No file can load, because a new table would lack the earlier rows. {restore}. Or, to move the table, undo "
        "all of its loads with `loads undo` and load their files again from the archive."
    )


def _describe(schema: str | None) -> str:
    return f"the schema {schema}" if schema else "the connection's default schema"
