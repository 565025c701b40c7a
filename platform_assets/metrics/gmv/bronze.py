"""The feeds' events in bronze, as queries."""

from collections.abc import Sequence
from functools import cache

import duckdb

from platform_assets.core.queries import literal, query, read_parquet
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.lake import BRONZE_OPTIONS, Lake
from platform_assets.metrics.loads import source_of


@cache
def _columns() -> dict[str, dict[str, str]]:
    """Of each feed, with their types."""
    with duckdb.connect() as connection:
        described = {
            feed: connection.execute(query(f"bronze/{feed}")).execute(f"describe {feed}").fetchall() for feed in FEEDS
        }
    return {feed: {name: sql_type for name, sql_type, *_ in rows} for feed, rows in described.items()}


def no_events(feed: str) -> str:
    columns = ", ".join(f"null::{sql_type} as {name}" for name, sql_type in _columns()[feed].items())
    return f"select {columns} where false"


def events(lake: Lake, feed: str, bronze_paths: Sequence[str]) -> str:
    """A query for the feed's events in these bronze files."""
    paths = [path for path in bronze_paths if source_of(path) == feed]
    if not paths:
        return no_events(feed)
    lake.files.ensure_local(paths)
    # Only some files have the sequence or the delete flag. Unlike `union_by_name`, a schema opens no file up front.
    schema = ", ".join(
        f"{literal(name)}: {{name: {literal(name)}, type: {literal(sql_type)}, default_value: null}}"
        for name, sql_type in _columns()[feed].items()
        if name != "_load_id"
    )
    stored = read_parquet((lake.data / path for path in paths), f"{BRONZE_OPTIONS}, schema = map {{{schema}}}")
    return f"select * from {stored}"
