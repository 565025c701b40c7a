"""Refuses a query that could write, read outside the lake, or give other rows tomorrow. It judges DuckDB's own parse."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_CLOCK_WORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_UNREPEATABLE = {
    *_CLOCK_WORDS,
    *("now", "today", "ago", "current_localtime", "current_localtimestamp", "transaction_timestamp"),
    *("get_current_time", "get_current_timestamp"),
    *("random", "setseed", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval", "setval"),
    *("getenv", "getvariable", "current_setting", "current_query", "version", "write_log", "sleep_ms"),
}


class BadQuery(Exception):
    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position  # In bytes, from the start of the query.


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


def _parse(connection: duckdb.DuckDBPyConnection, query: str) -> Any:
    ((serialized,),) = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    try:
        parsed = json.loads(serialized)
    except RecursionError:
        raise BadQuery("the query is nested too deeply. Split it into CTEs.") from None
    if parsed["error"] and parsed["error_type"] == "parser":
        position = parsed.get("position")
        raise BadQuery(f"{parsed['error_message']}.", int(position) if position else None)
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise BadQuery("the query must be one SELECT, since a metric only reads.")
    return parsed["statements"][0]


def tables_and_ctes(connection: duckdb.DuckDBPyConnection, query: str) -> tuple[dict[str, int], set[str]]:
    """The names that the query reads from, each with its first position, and those of its CTEs. All are lower case."""
    tables: dict[str, int] = {}
    ctes: set[str] = set()
    for node in _nodes(_parse(connection, query)):
        kind, position = node.get("type"), node.get("query_location")
        ctes |= {entry["key"].lower() for entry in node.get("cte_map", {}).get("map", [])}
        if isinstance(kind, str) and (kind == "SHOW_REF" or (kind.endswith("_NODE") and kind not in _READING_NODES)):
            raise BadQuery("the query must be one SELECT, since a metric only reads.", position)
        if node.get("sample"):
            raise BadQuery("a sample gives other rows each time, so no figure could be explained. Remove it.", position)
        if kind == "BASE_TABLE":
            name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
            tables.setdefault(name.lower(), int(position or 0))
        elif kind == "TABLE_FUNCTION" and node["function"]["function_name"].lower() not in _TABLE_FUNCTIONS:
            raise BadQuery(
                f"{node['function']['function_name']} is not allowed, since a query reads only the sources, by their "
                "names. Declare a source for that data, and load it.",
                position,
            )
        elif _unrepeatable(node):
            raise BadQuery(
                f"{_unrepeatable(node)} does not come from the sources, so a published figure could not be computed again. "
                "Write the value into the query, or load it as a source.",
                position,
            )
    return tables, ctes


def _unrepeatable(node: dict[str, Any]) -> str | None:
    if node.get("class") == "COLUMN_REF":
        name = ".".join(node["column_names"])
        return name if name.lower() in _CLOCK_WORDS else None
    if node.get("class") == "FUNCTION":
        name = node["function_name"].lower()
        is_age_today = name == "age" and len(node.get("arguments", ())) == 1
        return f"{name}()" if name in _UNREPEATABLE or is_age_today else None
    return None
