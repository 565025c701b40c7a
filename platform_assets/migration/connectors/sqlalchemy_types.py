"""Classifies SQLAlchemy's reflected types, and gets their values out of a driver with every digit."""

from contextlib import closing
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.metadata import ColumnMetadata, ValueKind

# The first that fits. A float counts as 64 bits unless `_OWN_KINDS` knows better, as 32 could hide a difference.
_KINDS: dict[type[Any], ValueKind] = {
    sa.Boolean: "boolean",
    sa.Float: "float",
    sa.Numeric: "decimal",
    sa.Integer: "integer",
    sa.DateTime: "timestamp",
    sa.Date: "date",
    sa.Time: "time",
    sa.Uuid: "uuid",
    sa.JSON: "json",
    sa.ARRAY: "json",
}
# By engine, and by its name for the type.
_OWN_KINDS: dict[str, dict[str, ValueKind]] = {
    "firebird": {"float": "real", "real": "real"},
    "oracle": {"binary_float": "real", "float": "decimal", "double precision": "decimal", "real": "decimal"},
    "postgresql": {"real": "real"},
    "snowflake": dict.fromkeys(("variant", "object", "array", "map"), "json"),
    "sqlite": {"char": "text", "nchar": "text"},  # It does not pad them.
}
_NANOSECONDS = "'YYYY-MM-DD HH24:MI:SS.FF9'"
# The server renders what its driver would cut to microseconds, strip of its zone, or parse into floats.
_AS_TEXT = {
    "oracle": {
        "timestamp": f"to_char({{}}, {_NANOSECONDS})",
        "timestamp with time zone": f"to_char(sys_extract_utc({{}}), {_NANOSECONDS})",
        "timestamp with local time zone": f"to_char(sys_extract_utc({{}}), {_NANOSECONDS})",
        "json": "json_serialize({} returning clob)",
    },
    "snowflake": {
        **dict.fromkeys(("timestamp_ntz", "timestamp", "datetime"), f"to_varchar({{}}, {_NANOSECONDS})"),
        **dict.fromkeys(
            ("timestamp_tz", "timestamp_ltz"), f"to_varchar(convert_timezone('UTC', {{}}), {_NANOSECONDS})"
        ),
        "time": "to_varchar({}, 'HH24:MI:SS.FF9')",
    },
    "postgresql": dict.fromkeys(("json", "jsonb", "interval"), "cast({} as text)"),
    "mssql": dict.fromkeys(("datetime2", "datetimeoffset", "time"), "convert(varchar(40), {}, 121)"),
    **{engine: {"time": "cast({} as char)", "float": "{} + 0e0"} for engine in ("mysql", "mariadb")},
}


def column_of(name: str, type_: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> ColumnMetadata:
    try:
        declared = type_.compile(dialect).lower()
    except sa.exc.CompileError:  # The dialect does not know the type, so its values are compared as text.
        return ColumnMetadata(name, "text")
    own = _OWN_KINDS.get(dialect.name, {}).get(_bare(declared))
    return ColumnMetadata(name, own or _kind_of(type_, declared), declared)


def _kind_of(type_: sa.types.TypeEngine[Any], declared: str) -> ValueKind:
    known = next((kind for family, kind in _KINDS.items() if isinstance(type_, family)), None)
    if known:
        return known
    if isinstance(type_, sa.types._Binary) or "character set octets" in declared:
        return "binary"
    if declared.startswith("timestamp"):
        return "timestamp"
    return "char" if _bare(declared) in ("char", "nchar") else "text"


def _bare(declared: str) -> str:
    """A type's name without its size or character set."""
    name, _, rest = declared.partition("(")
    return (name + rest.partition(")")[2]).partition(" character set")[0].partition(" collate")[0].strip()


def selected(quoted_name: str, column: ColumnMetadata, engine: str) -> str:
    return _AS_TEXT.get(engine, {}).get(_bare(column.type), "{}").format(quoted_name)


def text_of(value: Any, column: ColumnMetadata, engine: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if hasattr(value, "read"):  # A large object. Firebird's must be closed, and Oracle's must not.
        if engine != "firebird":
            return text_of(value.read(), column, engine)
        with closing(value):
            return text_of(value.read(), column, engine)
    if isinstance(value, bytearray | memoryview):
        value = bytes(value)
    # SQLite stores a decimal as a float, so nothing was lost on the way.
    is_rounded = isinstance(value, float) and column.kind in ("decimal", "integer") and engine != "sqlite"
    has_no_text = str(value) == object.__repr__(value)
    if is_rounded or has_no_text:
        raise CouldNotRun(
            f"the driver gives {column.name} ({column.type}) as {type(value).__name__}, which cannot be compared "
            "exactly. Compare a view that casts it to text, or put it in skip_columns"
        )
    return normalization.plain(value)


def fetch_oracle_numbers_exactly(connection: Any, number_type: object) -> None:
    """SQLAlchemy's own handler makes a float of a FLOAT, which is a decimal of 38 digits in Oracle."""
    otherwise = connection.outputtypehandler

    def handler(cursor: Any, name: str, type_: object, size: int, precision: int, scale: int) -> Any:
        if type_ == number_type:
            return cursor.var(Decimal, arraysize=cursor.arraysize)
        return otherwise(cursor, name, type_, size, precision, scale) if otherwise else None

    connection.outputtypehandler = handler
