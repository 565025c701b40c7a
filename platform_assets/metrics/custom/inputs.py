"""What a query reads: the current rows of sources, and GMV's `purchase_clean`, all from the lake."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

import duckdb

from platform_assets.core.config.settings import GmvSettings
from platform_assets.core.queries import identifier
from platform_assets.metrics.custom.rules import EntryRules
from platform_assets.metrics.gmv import rules as gmv_rules
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.metric import silver_columns
from platform_assets.metrics.gmv.silver import from_events
from platform_assets.metrics.lake import SESSION_SETTINGS, Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.naming import GMV

PURCHASES = GMV.silver_table
LINE_BITS = 36  # An origin is one number: a load's id, above these bits of its line.


class SourceCatalog(Protocol):
    """The sources as they are declared today."""

    def names(self) -> list[str]: ...

    def rules(self, source: str) -> dict[str, Any]:
        """All that decides which of its bronze rows are current, as JSON."""

    def no_rows(self, source: str) -> str:
        """A query with its columns, then `_load_id` and `_line`."""


class SourceTables(Protocol):
    """The sources' rows after any set of their loads, under any stored rules."""

    def log(self, sources: Collection[str]) -> LoadLog: ...

    def rows(self, source: str, rules: Mapping[str, Any], loads: Collection[int]) -> str:
        """A query over bronze for its columns, then `_load_id` and `_line`."""

    def incomplete_rows(self, source: str, rules: Mapping[str, Any], loads: Collection[int]) -> str | None:
        """The same for rows that `rows` leaves out since a value of theirs is not known, if there can be any."""

    def identity(self, rules: Mapping[str, Any]) -> list[str]:
        """The columns by which a later row takes the place of an earlier one."""


def names(catalog: SourceCatalog) -> list[str]:
    return [*catalog.names(), PURCHASES]


def no_rows(catalog: SourceCatalog, name: str) -> str:
    if name == PURCHASES:
        return f"select {', '.join(f'null::{kind} as {column}' for column, kind in silver_columns().items())}"
    return f"select * exclude (_load_id, _line) from ({catalog.no_rows(name)})"


def rules_of(catalog: SourceCatalog, gmv: GmvSettings, name: str) -> dict[str, Any]:
    if name != PURCHASES:
        return catalog.rules(name)
    today = gmv_rules.current(gmv)
    return {"settings": today.settings, "query": today.definition[gmv_rules.SILVER]}


def sources_behind(rules: EntryRules) -> tuple[str, ...]:
    return tuple(sorted({source for name in rules.inputs for source in (FEEDS if name == PURCHASES else [name])}))


def origin(load_id: str, line: str) -> str:
    return f"(({load_id}::bigint << {LINE_BITS}) + {line})"


def origins_column(name: str) -> str:
    return f"_origins_of_{name.lower()}"


def rows_of(
    lake: Lake, tables: SourceTables, rules: EntryRules, name: str, log: LoadLog, loads: Collection[int]
) -> str:
    """An input's rows after those of `loads` that are its own."""
    stored = rules.inputs[name]
    if name != PURCHASES:
        return tables.rows(name, stored, loads)
    paths = [load.bronze_path for load_id, load in log.by_id.items() if load_id in loads]
    return from_events(lake, gmv_rules.as_row(lake.project.settings.gmv, stored["settings"]), stored["query"], paths)


def as_view(name: str, rows: str, with_origins: bool = False) -> str:
    """The input as the query sees it."""
    if name == PURCHASES:
        columns = "*"
        origins = [origin(f"{event}_load_id", f"{event}_line") for event in ("purchase", "subsidiary")]
    else:
        columns, origins = "* exclude (_load_id, _line)", [origin("_load_id", "_line")]
    if with_origins:
        columns += f", [{', '.join(origins)}] as {origins_column(name)}"
    return f"create or replace temp view {identifier(name)} as select {columns} from ({rows})"


@contextmanager
def query_session(lake: Lake) -> Iterator[duckdb.DuckDBPyConnection]:
    """It shares the lake's memory limit. Its temporary views are its own, so a source may have any name."""
    with lake.sql.cursor() as session:
        session.execute(SESSION_SETTINGS)
        yield session
