"""The table and the log that events come from.

A source follows one of each, since keys and positions can be compared only within them.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from platform_assets.core.wording import quoted
from platform_assets.ingestion.cdc.positions import binlog_name


class Origin(NamedTuple):
    table: str
    connector: str
    binlog: str  # The base name of its files. Empty if the event names none.


def origin_of(source: Mapping[str, Any]) -> Origin:
    """Reads the origin from an envelope's `source` block."""
    table = ".".join(str(source[part]) for part in ("db", "schema", "table") if source.get(part))
    return Origin(table, str(source.get("connector")), binlog_name(source))


def conflict(new: Origin, earlier: Iterable[Origin], whose: str, same_tables: Collection[str]) -> str | None:
    """Why events from `new` cannot join the earlier ones, which `whose` names. None if they can."""
    for old in earlier:
        if new.connector != old.connector:
            return _another_log("connector", new.connector, old.connector, whose)
        if new.table != old.table and not (new.table in same_tables and old.table in same_tables):
            tables = ", ".join(f'"{table}"' for table in dict.fromkeys([*same_tables, old.table, new.table]))
            return (
                f"the table is {quoted(new.table)}, and that of {whose} is {quoted(old.table)}. Send each table's "
                "events in a file of their own, for a source of their own. If the table was renamed, or these are "
                f"shards that share no key, set Debezium(tables=[{tables}]) on the source."
            )
        if new.binlog and old.binlog and new.binlog != old.binlog:
            return _another_log("binlog", new.binlog, old.binlog, whose)
    return None


def _another_log(what: str, new: str, old: str, whose: str) -> str:
    return (
        f"the {what} is {quoted(new)}, and that of {whose} is {quoted(old)}. Positions in two logs cannot be put in "
        "order. After a failover or a move, undo this source's loads or give it a new table_name, then send a new "
        "snapshot and only the events that follow it. Servers that run side by side each need a source of their own."
    )
