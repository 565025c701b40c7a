"""Rewrites a query so that each entry lists its origins: the loads and lines of the rows that went into it.

Only explanations run the rewritten query, and they fall back to the original unless it gives the published figures.
"""

from collections.abc import Collection, Iterator
from itertools import count

import sqlglot
from sqlglot import exp

from platform_assets.metrics.custom.inputs import origins_column

ORIGINS = "_origins"


def with_origins(query: str, inputs: Collection[str]) -> str | None:
    """None if the query cannot be followed, as through `except`."""
    tables: dict[str, str | None] = {name.lower(): origins_column(name) for name in inputs}
    try:
        tree = sqlglot.parse_one(query, "duckdb")
        if not _is_traceable(tree):
            return None
        _trace(tree, ORIGINS, tables, (f"{ORIGINS}_{number}" for number in count()))
        return tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def _is_traceable(query: exp.Expr) -> bool:
    if isinstance(query, exp.Subquery):
        return _is_traceable(query.this)
    if isinstance(query, exp.Union):
        return not query.args.get("distinct") and _is_traceable(query.left) and _is_traceable(query.right)
    return isinstance(query, exp.Select)


def _trace(query: exp.Expr, column: str, tables: dict[str, str | None], names: Iterator[str]) -> None:
    """Adds `column` to the query. `tables` has the column of origins, if any, of each name that it can read."""
    tables = dict(tables)
    clause = query.args.get("with_")
    for cte in clause.expressions if clause else ():
        is_recursive = clause and clause.args.get("recursive")
        tables[cte.alias.lower()] = None if is_recursive else _traced(cte.this, tables, names)
    if isinstance(query, exp.Subquery):
        _trace(query.this, column, tables, names)
    elif isinstance(query, exp.Union):
        for side in (query.left, query.right):
            _trace(side, column, tables, names)
    elif isinstance(query, exp.Select):
        _add_origins(query, column, list(_origins_read_by(query, tables, names)))


def _traced(query: exp.Expr, tables: dict[str, str | None], names: Iterator[str]) -> str | None:
    if not _is_traceable(query):
        return None
    column = next(names)
    _trace(query, column, tables, names)
    return column


def _origins_read_by(select: exp.Select, tables: dict[str, str | None], names: Iterator[str]) -> Iterator[str]:
    first = select.args.get("from_")
    joins = [join for join in select.args.get("joins") or () if not join.is_semi_or_anti_join]
    for source in (each.this for each in [first, *joins] if each):
        column = None
        if isinstance(source, exp.Table):
            column = tables.get(source.name.lower())
        elif isinstance(source, exp.Subquery):
            column = _traced(source.this, tables, names)
        if column:
            yield exp.column(column, table=source.alias_or_name or None, quoted=True).sql("duckdb")


def _add_origins(select: exp.Select, column: str, origins: list[str]) -> None:
    listed = f"list_concat({', '.join([*origins, 'cast([] as bigint[])'])})"
    distinct = select.args.get("distinct")
    if distinct and not distinct.args.get("on") and not _is_grouped(select):
        select.set("distinct", None)
        select.set("group", exp.Group(all=True))
    if _is_grouped(select):
        listed = f"list_sort(list_distinct(flatten(list({listed}))))"
    select.select(exp.alias_(sqlglot.parse_one(listed, "duckdb"), column), copy=False)


def _is_grouped(select: exp.Select) -> bool:
    functions = (function for each in select.expressions for function in each.find_all(exp.AggFunc))
    own = (each for each in functions if each.find_ancestor(exp.Window, exp.Select) is select)
    return bool(select.args.get("group")) or any(own)
