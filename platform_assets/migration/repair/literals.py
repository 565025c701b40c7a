"""Writes a value in canonical form back as a literal of the target's column, so that the repaired cell validates."""

import json
import re
from contextlib import suppress

from platform_assets.migration.connectors.metadata import NUMBERS, TEMPORAL, ColumnMetadata
from platform_assets.migration.snapshot.types import arrays, geometry
from platform_assets.warehouse.primitives import duckdb, mysql, postgresql, sqlite
from platform_assets.warehouse.primitives.syntax import Syntax

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_HEX = re.compile(r"[0-9a-f]*")
_BITS = re.compile(r"0b([01]+)")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def literal(syntax: Syntax, text: str | None, column: ColumnMetadata) -> str:
    """`text` is the value in canonical form."""
    if text is None:
        return "null"
    if column.kind == "boolean" and text in _TRUTH:
        return syntax.boolean_literal(_TRUTH[text])
    if column.kind == "real" and syntax in (postgresql.SYNTAX, duckdb.SYNTAX):
        return syntax.text_literal(text)  # It takes the column's type, also where the script has just widened that.
    if column.kind in NUMBERS and _NUMBER.fullmatch(text):
        return syntax.real_literal(text) if column.kind == "real" else text
    if column.kind == "integer" and _BITS.fullmatch(text):
        return str(int(text, 2))
    if column.kind == "binary":
        digits = text.removeprefix("\\x").replace("-", "")
        if _HEX.fullmatch(digits):
            return syntax.binary_literal(digits)
    if column.subtype == "bit string":
        return syntax.text_literal(_bit_string(text, column))
    of_the_engine = _BY_ENGINE.get(type(syntax))
    return (of_the_engine and of_the_engine(text, column)) or syntax.text_literal(text)


def is_storable(syntax: Syntax, text: str | None, column: ColumnMetadata) -> bool:
    """False for a value that its column's type has no place for, such as a zero date in PostgreSQL."""
    if text is None or syntax is sqlite.SYNTAX:
        return True
    if column.kind == "boolean":
        return text in _TRUTH
    if column.subtype == "geometric" and text[:1].isalpha():
        return geometry.to_postgresql(text, column.type) is not None
    if syntax is mysql.SYNTAX:
        return not (column.kind in NUMBERS | TEMPORAL and text.lower().lstrip("-") in ("nan", "infinity"))
    if column.kind in TEMPORAL:
        return not re.match(r"0000-|\d{4}-(00|\d\d-00)", text)
    return column.kind != "time" or text == "24:00:00" or bool(re.match(r"([01]\d|2[0-3]):", text))


def _bit_string(text: str, column: ColumnMetadata) -> str:
    if text in ("true", "false"):
        return "1" if _TRUTH[text] else "0"
    bits = _BITS.fullmatch(text)
    if bits and column.type.startswith("bit("):
        return bits[1].lstrip("0").zfill(column.sizes[0])
    return bits[1] if bits else text


def _postgresql(text: str, column: ColumnMetadata) -> str | None:
    syntax = postgresql.SYNTAX
    if column.subtype == "geometric":
        return syntax.text_literal(geometry.to_postgresql(text, column.type) or text)
    if column.subtype == "interval" and text.startswith("-"):
        # Under intervalstyle sql_standard, the first sign would spread to the fields that have none.
        return syntax.text_literal(re.sub(r" (?=\d)", " +", text))
    if column.kind != "json" or column.type in ("json", "jsonb"):
        return None
    if column.type.rpartition(".")[2] == "hstore":
        return syntax.text_literal(_hstore(text))
    return syntax.array_literal(text, column.type)  # A composite value is read from JSON in the same way.


def _hstore(text: str) -> str:
    def quoted(value: str | None) -> str:
        return "NULL" if value is None else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'

    with suppress(ValueError, AttributeError, TypeError):  # The server then refuses what is not an object of strings.
        return ", ".join(f"{quoted(key)}=>{quoted(value)}" for key, value in json.loads(text).items())
    return text


def _mysql(text: str, column: ColumnMetadata) -> str | None:
    if column.subtype == "spatial":
        return f"st_geomfromtext({mysql.SYNTAX.text_literal(text)})"
    # Beside a text column a set is compared as it is written, and a member could look like JSON.
    if column.subtype == "set" and f"'{text}'" not in column.type:
        members = arrays.strings_in(text)
        return None if members is None else mysql.SYNTAX.text_literal(",".join(members))
    return None


def _duckdb(text: str, column: ColumnMetadata) -> str | None:
    if column.kind == "json" and column.type != "JSON":  # A cast from text would not read JSON's escapes.
        return f"cast(cast({duckdb.SYNTAX.text_literal(text)} as json) as {column.type})"
    if column.kind in TEMPORAL and text.endswith(" BC"):
        return duckdb.SYNTAX.text_literal(re.sub(r"^(\S+)(.*) BC$", r"\1 (BC)\2", text))
    return None


def _sqlite(text: str, column: ColumnMetadata) -> str | None:
    # SQLite has no name for infinity, and reads a number that is too large as that.
    return {"Infinity": "9e999", "-Infinity": "-9e999"}.get(text) if column.kind in NUMBERS else None


_BY_ENGINE = {
    type(postgresql.SYNTAX): _postgresql,
    type(mysql.SYNTAX): _mysql,
    type(duckdb.SYNTAX): _duckdb,
    type(sqlite.SYNTAX): _sqlite,
}
