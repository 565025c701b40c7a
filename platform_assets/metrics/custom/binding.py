"""Finds out what a metric's query reads and gives, on empty tables and with no access to any file."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import duckdb

from platform_assets.core.queries import identifier
from platform_assets.core.wording import listed
from platform_assets.metrics.custom.query_guard import BadQuery, tables_and_ctes
from platform_assets.metrics.figures import MAX_DIGITS
from platform_assets.metrics.lake import SESSION_SETTINGS

_NO_ACCESS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_OWN_COLUMNS = re.compile("_day$|_origins", re.IGNORECASE)


@dataclass(frozen=True)
class BoundQuery:
    inputs: tuple[str, ...]
    columns: dict[str, str]  # With their types in silver.
    ambiguous: set[str]  # Names that several columns had, in lower case. DuckDB has renamed all but the first.


def bind(query: str, available: Collection[str], no_rows: Callable[[str], str]) -> BoundQuery:
    """`no_rows` gives an input's columns, as a query."""
    by_lower = {name.lower(): name for name in available}
    with duckdb.connect(config=_NO_ACCESS) as connection:
        connection.execute(f"{SESSION_SETTINGS}; set errors_as_json = true")
        tables, ctes = tables_and_ctes(connection, query)
        for name, position in tables.items():
            if name not in by_lower and name not in ctes:
                raise BadQuery(
                    f"there is no source {name}. A query can read {listed(sorted(available), 30)}.", position
                )
        inputs = sorted(by_lower[name] for name in tables if name in by_lower)
        for name in inputs:
            connection.execute(f"create view {identifier(name)} as {no_rows(name)}")
        given = _columns(connection, query)
        for name in [name for name in inputs if name.lower() in ctes]:
            if not _needs(connection, query, name, no_rows(name)):
                inputs.remove(name)
        connection.execute(f"create view _query as {query}")
        columns = {name: _stored_type(kind) for name, kind, *_ in connection.execute("describe _query").fetchall()}
    if not inputs:
        raise BadQuery(f"the query reads no source. It can read {listed(sorted(available), 30)}.")
    for name in filter(_OWN_COLUMNS.match, columns):
        raise BadQuery(f"silver has a column {name} of its own. Give this one another name.")
    return BoundQuery(tuple(inputs), columns, {name for name in given if given.count(name) > 1})


def _columns(connection: duckdb.DuckDBPyConnection, query: str) -> list[str]:
    """Running it on the empty tables could take for ever, as with a large `range`. This only binds it."""
    try:
        return [name.lower() for name, *_ in connection.execute(f"describe {query}").fetchall()]
    except duckdb.Error as error:
        details = json.loads("{" + str(error).partition("{")[2])
        position = int(details["position"]) - len("describe ") if "position" in details else None
        lines = details["exception_message"].partition("\n\tCandidate functions")[0].splitlines()
        raise BadQuery(" ".join(lines), position) from None


def _needs(connection: duckdb.DuckDBPyConnection, query: str, name: str, no_rows: str) -> bool:
    """Whether a name that is both a source's and a CTE's ever means the source."""
    connection.execute(f"drop view {identifier(name)}")
    try:
        _columns(connection, query)
    except BadQuery:
        connection.execute(f"create view {identifier(name)} as {no_rows}")
        return True
    return False


def _stored_type(sql_type: str) -> str:
    """Parquet would hold the widest integers, which `sum` gives, as floats."""
    if sql_type in ("HUGEINT", "UHUGEINT"):
        return "BIGINT"
    if sql_type.startswith("ENUM(") and sql_type.endswith(")"):
        return "VARCHAR"
    return {"BIGNUM": f"DECIMAL({MAX_DIGITS},0)", '"NULL"': "VARCHAR"}.get(sql_type, sql_type)
