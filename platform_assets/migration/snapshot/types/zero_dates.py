"""MySQL's 0000-00-00 in a declared transformation. DuckDB computes those and has no such date, so -infinity stands for it."""

import re
from collections.abc import Mapping

import polars as pl
import sqlglot
from sqlglot import exp

from platform_assets.migration.connectors.metadata import TEMPORAL, ColumnMetadata, ValueKind

_ZERO = r"^0000-00-00( 00:00:00(\.0+)?)?$"
_ZERO_MONTH_OR_DAY = r"^[0-9]{4}-(00-|[0-9]{2}-00)"
_PLACEHOLDER = "-infinity"


def replaced_in(sql: str, inputs: Mapping[str, ColumnMetadata]) -> str | None:
    """The expression with the placeholder for each zero date, or None if it names none."""
    if "0000-00-00" not in sql:
        return None
    tree, is_changed = sqlglot.parse_one(sql, dialect="duckdb"), False
    for literal in list(tree.find_all(exp.Literal)):
        if re.match(_ZERO, literal.name) and any(inputs[name].kind in TEMPORAL for name in _columns_beside(literal)):
            literal.set("this", _PLACEHOLDER)
            is_changed = True
    return tree.sql("duckdb") if is_changed else None


def _columns_beside(node: exp.Expr) -> list[str]:
    names = [column.name for column in node.find_all(exp.Column)]
    return names if names or not node.parent else _columns_beside(node.parent)


def set_aside(
    rows: pl.DataFrame, inputs: Mapping[str, ColumnMetadata], names_zero_date: bool
) -> tuple[pl.DataFrame, pl.Series]:
    """The rows as DuckDB can read them, and for each a date in it that the expression has no answer for, if any."""
    invalid = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    for name in (name for name, column in inputs.items() if column.kind in TEMPORAL):
        values = pl.col(name)
        is_invalid = values.str.contains(_ZERO_MONTH_OR_DAY)
        if names_zero_date:
            is_invalid = (is_invalid & ~values.str.contains(_ZERO)) | (values == _PLACEHOLDER)
        invalid = rows.select(pl.when(is_invalid).then(values).otherwise(invalid)).to_series()
        rows = rows.with_columns(pl.when(~is_invalid).then(values.str.replace(_ZERO, _PLACEHOLDER)).alias(name))
    return rows, invalid


def restored(values: pl.Series, kind: ValueKind) -> pl.Series:
    return values.replace(_PLACEHOLDER, "0000-00-00" if kind == "date" else "0000-00-00 00:00:00")
