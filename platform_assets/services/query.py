"""Runs a person's read-only query, on the warehouse or on views of the lake."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.project import Project
from platform_assets.warehouse.connect import open_warehouse
from platform_assets.warehouse.session import QueryError, QueryResult

# Each database has its own words for it, and they only choose a hint.
_NO_TABLE = re.compile("does not exist|doesn't exist|Invalid object name|Not found: Table")


@contextmanager
def run_query(project: Project, query: str, on_lake: bool, lake_option: str) -> Iterator[QueryResult]:
    """The rows can be read while this is open. `lake_option` is how the caller's user would ask for the lake."""
    if on_lake:
        from platform_assets.services.lake_views import open_lake_views
        from platform_assets.warehouse.dialects.duckdb import DuckDBSession

        with open_lake_views(project) as lake:
            yield DuckDBSession(lake.sql).query(query)
        return
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        try:
            result = session.query(query)
        except QueryError as error:
            if not _NO_TABLE.search(str(error)):
                raise
            raise QueryError(f"{error}\nFeeds, silver and gold are in the lake: add {lake_option}.") from None
        yield result
