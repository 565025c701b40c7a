"""How PostgreSQL stores each kind of column, and which values it cannot store."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from platform_assets.warehouse.primitives.postgresql import SYNTAX
from platform_assets.warehouse.schema import KINDS, Column, Kind, Table
from platform_assets.warehouse.session import Row, unsupported_type

if TYPE_CHECKING:
    import polars as pl

NUL_ERROR = "holds a NUL character, which PostgreSQL cannot store"
_MAX_KEY_BYTES = 2000  # A B-tree entry holds about 2,700.
_KINDS: dict[str, Kind] = {SYNTAX.types[kind]: kind for kind in KINDS if kind != "decimal"}
_KINDS |= {"character varying": "text", "numeric": "decimal"}


def type_of(column: Column) -> str:
    if column.kind == "decimal":
        return SYNTAX.decimal_type(column.precision, column.scale)
    return f"varchar({column.length})" if column.length else SYNTAX.types[column.kind]


def column_of(table: str, described: Row) -> Column:
    name, type_, nullable, length, precision, scale, is_case_sensitive = described
    if not is_case_sensitive:
        raise unsupported_type(table, name, "text that ignores letter case")
    if type_ not in _KINDS or (type_ == "numeric" and not precision):
        raise unsupported_type(table, name, type_)
    digits = (precision, scale) if type_ == "numeric" else (0, 0)
    return Column(name, _KINDS[type_], nullable == "YES", length, *digits)


def unfit(table: Table) -> Iterator[tuple["pl.Expr", str]]:
    import polars as pl

    for column in table.columns:
        if column.kind == "json":
            yield pl.col(column.name).str.contains(r"(^|[^\\])(\\\\)*\\u0000"), f"{column.name} {NUL_ERROR}"
    key_bytes = [pl.col(column.name).str.len_bytes() for column in table.keys.columns if column.kind == "text"]
    if key_bytes:
        too_long = pl.sum_horizontal(key_bytes) > _MAX_KEY_BYTES
        yield too_long, f"the grain is over the {_MAX_KEY_BYTES:,} bytes that a key may have"
