"""The statements of a repair that differ between engines. Quoting, literals and types come from the engine's syntax."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from platform_assets.migration.connectors.metadata import NUMBERS, ColumnMetadata, ValueKind
from platform_assets.warehouse.primitives import duckdb, mysql, postgresql, sqlite, sqlserver
from platform_assets.warehouse.primitives.syntax import Syntax

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_HEX = re.compile(r"[0-9a-f]*")
_CREATED_AS: dict[ValueKind, ValueKind] = {"real": "float", "char": "text", "mixed": "text", "unknown": "text"}


@dataclass(frozen=True, kw_only=True)
class Dialect:
    syntax: Syntax
    preamble: str  # The session settings that the script starts with.
    exact_match: str  # A comparison of text that is exact whatever the collation.
    delete_copies: str  # Deletes some of several equal rows.
    alter_type: str | None  # None if the engine's types limit nothing.
    add_column: str = "add column"
    begin: str = "begin"
    batch_separator: str | None = None  # For an engine that compiles a whole batch before it adds a column.
    type_overrides: Mapping[ValueKind, str] = field(default_factory=dict)
    key_text_type: str | None = None  # For an engine whose usual text type cannot be in a key.
    default_second_digits: int = 6  # The fraction that a `datetime` or `timestamp` holds if it declares none.
    array_literal: Callable[[str, str], str] | None = None  # It takes a JSON array and the column's type.

    def quote(self, name: str) -> str:
        return self.syntax.quote(name)

    def type_for(self, kind: ValueKind, places: int, in_key: bool = False) -> str:
        """The type of a new or widened column. `places` is the scale of a decimal."""
        if kind == "decimal":
            return f"decimal(38, {places})"
        kind = _CREATED_AS.get(kind, kind)
        if kind == "text" and in_key and self.key_text_type:
            return self.key_text_type
        return self.type_overrides.get(kind) or self.syntax.types[kind].lower()

    def literal(self, text: str | None, column: ColumnMetadata) -> str:
        """`text` is the value in canonical form."""
        if text is None:
            return "null"
        if column.kind == "boolean" and text in ("true", "false", "1", "0"):
            return self.syntax.boolean_literal(text in ("true", "1"))
        if column.kind in NUMBERS and _NUMBER.fullmatch(text):
            return self.syntax.real_literal(text) if column.kind == "real" else text
        if column.kind == "binary":
            digits = text.removeprefix("\\x").replace("-", "")
            if _HEX.fullmatch(digits):
                return self.syntax.binary_literal(digits)
        if self.array_literal and column.type.endswith("[]"):
            return self.array_literal(text, column.type)
        return self.syntax.text_literal(text)


_DELETE_BY_ROWID = "delete from {table} where rowid in (select rowid from {table} where {where} limit {copies})"

# By sqlglot's name for the dialect, which is what a connector declares.
DIALECTS = {
    "postgres": Dialect(
        syntax=postgresql.SYNTAX,
        preamble="set client_encoding = 'UTF8';\nset standard_conforming_strings = on;\nset time zone 'UTC';",
        exact_match='{column}::text collate "C" = {value}',
        delete_copies=(
            "delete from {table} where (tableoid, ctid) in "
            "(select tableoid, ctid from {table} where {where} limit {copies})"
        ),
        alter_type="alter table {table} alter column {column} type {type}",
        type_overrides={"time": "time", "timestamp": "timestamp"},  # The same types, by their short names.
        array_literal=postgresql.SYNTAX.array_literal,
    ),
    "mysql": Dialect(
        syntax=mysql.SYNTAX,
        preamble="set names utf8mb4;\nset time_zone = '+00:00';",
        exact_match="cast(convert({column} using utf8mb4) as binary) = cast({value} as binary)",
        delete_copies="delete from {table} where {where} limit {copies}",
        alter_type="alter table {table} modify {column} {type} /* add its NOT NULL and DEFAULT again, if it has them */",
        # The target's default character set is not ours to rely on.
        type_overrides={"text": f"{mysql.SYNTAX.types['text']} character set utf8mb4", "boolean": "boolean"},
        key_text_type="varchar(255) character set utf8mb4 collate utf8mb4_bin",
        default_second_digits=0,
    ),
    "tsql": Dialect(
        syntax=sqlserver.SYNTAX,
        preamble="set xact_abort on;\nset dateformat ymd;",
        exact_match="cast(cast({column} as nvarchar(max)) as varbinary(max)) = cast({value} as varbinary(max))",
        delete_copies="delete top ({copies}) from {table} where {where}",
        alter_type="alter table {table} alter column {column} {type} /* add its NOT NULL again, if it has one */",
        add_column="add",
        begin="begin transaction",
        batch_separator="go",
        type_overrides={"time": "time", "timestamp": "datetime2"},  # These hold seven digits, as a source may.
        key_text_type=f"nvarchar(450) collate {sqlserver.EXACT_COLLATION}",
        default_second_digits=0,
    ),
    "sqlite": Dialect(
        syntax=sqlite.SYNTAX,
        preamble="",
        exact_match="{column} = {value} collate binary",
        delete_copies=_DELETE_BY_ROWID,
        alter_type=None,
    ),
    "duckdb": Dialect(
        syntax=duckdb.SYNTAX,
        preamble="set TimeZone = 'UTC';",
        exact_match="encode({column}::varchar) = encode({value})",
        delete_copies=_DELETE_BY_ROWID,
        alter_type="alter table {table} alter column {column} type {type}",
    ),
}
