"""How SQL Server stores each kind of column, and which values it cannot store."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from platform_assets.warehouse.primitives.sqlserver import EXACT_COLLATION, SYNTAX
from platform_assets.warehouse.schema import KINDS, Column, Kind, Table
from platform_assets.warehouse.session import Row, unsupported_type

if TYPE_CHECKING:
    import polars as pl

_UNITS = 2  # nvarchar(n) counts UTF-16 units, and a character may take two.
_MAX_CHARACTERS = 4000 // _UNITS
_KEY_BYTES = 900
_WIDEST_NUMBER_BYTES = 17

_KINDS: dict[str, Kind] = {
    SYNTAX.types[kind].partition("(")[0]: kind for kind in KINDS if kind not in ("decimal", "json")
}
_KINDS |= {"decimal": "decimal", "numeric": "decimal"}


def type_of(column: Column) -> str:
    if column.kind == "decimal":
        return SYNTAX.decimal_type(column.precision, column.scale)
    return f"nvarchar({column.length * _UNITS})" if column.length else SYNTAX.types[column.kind]


def column_of(table: str, described: Row) -> Column:
    name, type_, nullable, units, precision, scale, second_places, collation = described
    kind = _KINDS.get(type_)
    if not kind:
        raise unsupported_type(table, name, type_)
    if collation not in (None, EXACT_COLLATION):
        raise unsupported_type(table, name, f"text that ignores letter case, or is not {EXACT_COLLATION} ({collation})")
    if kind in ("time", "timestamp", "instant") and second_places < 6:  # It would round.
        raise unsupported_type(table, name, f"{type_}({second_places})")
    length = max(units // _UNITS, 1) if kind == "text" and units > 0 else None
    digits = (precision, scale) if kind == "decimal" else (0, 0)
    return Column(name, kind, nullable == "YES", length, *digits)


def fitted(table: Table) -> Table:
    texts = [column for column in table.keys.columns if column.kind in ("text", "json")]
    key_characters = (_KEY_BYTES - _WIDEST_NUMBER_BYTES * (len(table.key) - len(texts))) // (2 * _UNITS)
    columns = []
    for column in table.columns:
        length = column.length if (column.length or 0) <= _MAX_CHARACTERS else None
        if column in texts:
            length = min(length or key_characters, key_characters // len(texts))
        columns.append(replace(column, kind="text" if column.kind == "json" else column.kind, length=length))
    return replace(table, columns=tuple(columns))


def unfit(table: Table) -> Iterator[tuple["pl.Expr", str]]:
    import polars as pl

    for column in fitted(table).keys.columns:
        if column.length:
            name, text = column.name, pl.col(column.name)
            yield (
                text.str.len_chars() > column.length,
                f"{name} is over the {column.length} characters that its key column holds",
            )
            yield text.str.ends_with(" "), f"{name} ends in a space, which SQL Server ignores in a key"
    for column in table.columns:
        if column.kind == "float":
            tiny = pl.col(column.name).abs().is_between(0, sys.float_info.min, closed="none")
            yield tiny, f"{column.name} is nearer to zero than SQL Server can store"
