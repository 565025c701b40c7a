"""How MySQL and MariaDB store each kind of column, and which values they cannot store."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from platform_assets.warehouse.primitives.mysql import SYNTAX
from platform_assets.warehouse.schema import KINDS, Column, Kind, Table
from platform_assets.warehouse.session import Row, unsupported_type

if TYPE_CHECKING:
    import polars as pl

# These compare byte for byte. The usual collations, and even utf8mb4_bin, treat "a" and "a " as the same key.
MARIADB_COLLATION, MYSQL_COLLATION = "utf8mb4_nopad_bin", "utf8mb4_0900_bin"

_KEY_CHARACTERS = 720  # An InnoDB key holds 3,072 bytes, at four for each character. The rest is for other types.
_ROW_CHARACTERS = 15_000  # The varchars of a row may come to 65,535 bytes. Longer text is stored beside it.
_LONGEST_VARCHAR = 1000
_STORED_AS: dict[Kind, Kind] = {"instant": "timestamp", "json": "text"}
_KINDS: dict[str, Kind] = {SYNTAX.types[kind]: kind for kind in KINDS if kind not in ("decimal", *_STORED_AS)}
_KINDS |= {"varchar": "text", "decimal": "decimal"}


def type_of(column: Column) -> str:
    if column.kind == "decimal":
        return SYNTAX.decimal_type(column.precision, column.scale)
    return f"varchar({column.length})" if column.length else SYNTAX.types[column.kind]


def column_of(table: str, described: Row) -> Column:
    name, type_, full_type, nullable, length, precision, scale, collation = described
    if collation not in (None, MARIADB_COLLATION, MYSQL_COLLATION):
        raise unsupported_type(table, name, f"text that ignores letter case or trailing spaces ({collation})")
    kind = _KINDS.get(type_) or _KINDS.get(full_type)
    if not kind:
        raise unsupported_type(table, name, full_type)
    digits = (precision, scale) if kind == "decimal" else (0, 0)
    return Column(name, kind, nullable == "YES", length if type_ == "varchar" else None, *digits)


def fitted(table: Table) -> Table:
    key_texts = [column for column in table.keys.columns if column.kind in ("text", "json")]
    room = _ROW_CHARACTERS
    columns = []
    for column in table.columns:
        length = column.length
        if column in key_texts:
            length = min(length or 255, _KEY_CHARACTERS // len(key_texts))
        elif length and length > _LONGEST_VARCHAR:
            length = None
        elif length:
            room -= length
            if room < 0:
                length = None
        columns.append(replace(column, kind=_STORED_AS.get(column.kind, column.kind), length=length))
    return replace(table, columns=tuple(columns))


def unfit(table: Table) -> Iterator[tuple["pl.Expr", str]]:
    import polars as pl

    for column in fitted(table).keys.columns:
        if column.length:
            too_long = pl.col(column.name).str.len_chars() > column.length
            yield too_long, f"{column.name} is over the {column.length} characters that its key column holds"
