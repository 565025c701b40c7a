"""Searches for a row that one check refuses and others let in, among the values at the edges of them all."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from decimal import Decimal
from math import prod
from typing import NamedTuple

import duckdb
from sqlglot import exp

from platform_assets.core.queries import identifier
from platform_assets.migration.catalog.structure import ColumnDefinition
from platform_assets.migration.checks.structure.meaning.capacity import Capacity, capacity_of
from platform_assets.migration.checks.structure.meaning.expressions import columns_of, number, render
from platform_assets.migration.snapshot.transformations.evaluator import isolated_duckdb

_MAX_ROWS, _MAX_LENGTH = 500_000, 10_000
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between, exp.Is)
# A check made of only these changes its outcome only at its literals, so the edges show all that it does.
_SIMPLE = (
    *_COMPARISONS,
    exp.And,
    exp.Or,
    exp.Not,
    exp.Column,
    exp.Identifier,
    exp.Literal,
    exp.Null,
    exp.Boolean,
    exp.Length,
)


class Search(NamedTuple):
    counterexample: str | None
    is_complete: bool  # Whether finding none proves that there is none.


def search(
    wanted: exp.Expr, enforced: Sequence[exp.Expr], columns: Mapping[str, ColumnDefinition], engine: str
) -> Search:
    trees = [wanted, *enforced]
    names = sorted({name for tree in trees for name in columns_of(tree)})
    tests = [render(tree, "duckdb") for tree in trees]
    if not names or None in tests or not set(names) <= set(columns):
        return Search(None, False)
    literals = sorted({each.name for tree in trees for each in tree.find_all(exp.Literal)})
    capacities = {name: capacity_of(columns[name], engine) for name in names}
    edges = {name: _edges(columns[name], capacities[name], literals) for name in names}
    if not 0 < prod(len(values) for _, values in edges.values()) <= _MAX_ROWS:
        return Search(None, False)
    tables = ", ".join(
        f"(select cast(unnest(?) as {type_}) as {identifier(name)})" for name, (type_, _) in edges.items()
    )
    allowed = "".join(f" and ({test}) is not false" for test in tests[1:])
    query = f"select * from {tables} where ({tests[0]}) is false{allowed} order by all limit 1"
    try:
        with closing(isolated_duckdb(threads=1, enable_external_access=False)) as database:
            row = database.execute(query, [values for _, values in edges.values()]).fetchone()
    except duckdb.Error:
        return Search(None, False)
    if row:
        return Search(", ".join(f"{name} = {_shown(value)}" for name, value in zip(names, row, strict=True)), True)
    is_finite = all(_lists_every_value(columns[name], capacities[name]) for name in names)
    return Search(None, is_finite or all(_is_simple(tree, capacities) for tree in trees))


def _lists_every_value(column: ColumnDefinition, capacity: Capacity) -> bool:
    return bool(column.labels) or (capacity.low == 0 and capacity.high == 1 and not capacity.digits)


def _is_simple(tree: exp.Expr, capacities: Mapping[str, Capacity]) -> bool:
    is_ordered = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
    sorts_text = any(
        capacities[each.name].kind == "text" and isinstance(each.parent, is_ordered)
        for each in tree.find_all(exp.Column)
    )
    return not sorts_text and all(isinstance(node, _SIMPLE) for node in tree.walk())


def _edges(column: ColumnDefinition, capacity: Capacity, literals: list[str]) -> tuple[str, list[str | None]]:
    """A DuckDB type, and values of it that the column admits."""
    numbers = {Decimal(0), *(each for each in map(number, literals) if each is not None)}
    null: list[str | None] = [None] if column.nullable else []
    if column.type.endswith("]") or column.type.startswith("set("):
        return "varchar", []
    if column.labels:
        return "varchar", [*column.labels, *null]
    if capacity.kind in ("number", "float"):
        step = Decimal(1).scaleb(-int(min(capacity.digits, Decimal(9))))
        near = {each // step * step + steps * step for each in numbers if abs(each) < 10**18 for steps in range(-2, 3)}
        near |= {each + offset for each in numbers if each == each.to_integral() for offset in (-1000, -1, 0, 1, 1000)}
        admitted = [f"{each:f}" for each in sorted(near) if capacity.low <= each <= capacity.high]
        return "decimal(38,9)" if capacity.digits else "hugeint", [*admitted, *null]
    if capacity.kind == "text":
        lengths = {int(each) + offset for each in numbers if 0 <= each <= _MAX_LENGTH for offset in (-1, 0, 1)}
        texts = {
            "",
            " ",
            "x",
            "X",
            "0",
            "é",
            *literals,
            *(f"{each}x" for each in literals),
            *("x" * n for n in lengths),
        }
        return "varchar", [*sorted(each for each in texts if len(each) <= capacity.high), *null]
    if capacity.kind == "time" and not column.type.startswith(("time ", "time(")) and column.type != "time":
        tick = timedelta(days=1) if column.type == "date" else timedelta(seconds=1)
        times = set()
        for text in ("2000-01-01", *literals):
            with suppress(ValueError, OverflowError):
                times |= {str(datetime.fromisoformat(text).replace(tzinfo=None) + ticks * tick) for ticks in (-1, 0, 1)}
        return "timestamp", [*sorted(times), *null]
    return "varchar", []


def _shown(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    if isinstance(value, str):
        return repr(value) if len(value) <= 40 else f"a text of {len(value):,} characters"
    return "NULL" if value is None else str(value)
