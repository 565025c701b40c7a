"""How each engine spells what a repair needs."""

import re
from dataclasses import dataclass

from platform_assets.core.queries import identifier, literal
from platform_assets.migration.connectors.metadata import NUMBERS, ColumnMetadata, ValueKind

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_KINDS: tuple[ValueKind, ...] = ("text", "integer", "float", "boolean", "timestamp", "uuid", "binary", "json")


@dataclass(frozen=True)
class Dialect:
    opening: str
    types: tuple[str, ...]  # For each of _KINDS.
    key_text: str  # A text type that can be in a key.
    bytes_: str
    same_text: str  # A test that holds whatever the collation.
    delete_some: str
    widen: str | None
    add: str = "add column"
    quotes: str = '""'
    # For text with a backslash or a control character, which a server or its client could misread: a form, and its encoding.
    odd_text: tuple[str, str] | None = None
    text_prefix: str = ""
    array: str | None = None  # An array of a declared type, from a JSON object that has it under "v".

    def name(self, name: str) -> str:
        return (
            identifier(name)
            if self.quotes == '""'
            else self.quotes[0] + name.replace(self.quotes[1], self.quotes[1] * 2) + self.quotes[1]
        )

    def type_for(self, kind: ValueKind, places: int, in_key: bool = False) -> str:
        if kind == "decimal":
            return f"decimal(38, {places})"
        if kind in ("date", "time"):
            return kind + "(6)" * (kind == "time" and self.quotes == "``")
        known = dict(zip(_KINDS, self.types, strict=True))
        return (
            known["float"]
            if kind == "real"
            else known.get(kind, "")
            if kind in _KINDS[1:]
            else self.key_text
            if in_key
            else known["text"]
        )

    def value(self, text: str | None, column: ColumnMetadata) -> str:
        """`text` is in the canonical spelling."""
        if text is None:
            return "null"
        if column.kind == "boolean" and text in ("true", "false", "1", "0"):
            return ("1" if text in ("true", "1") else "0") if self.text_prefix else str(text in ("true", "1")).lower()
        if column.kind == "real" and _NUMBER.fullmatch(text):  # Or it would be compared as a double, and differ.
            return f"cast({text} as {'float' if self.quotes == '``' else 'real'})"
        if column.kind in NUMBERS and _NUMBER.fullmatch(text):
            return text
        if column.kind == "binary" and re.fullmatch(r"[0-9a-f]*", digits := text.removeprefix("\\x").replace("-", "")):
            return self.bytes_.format(digits)
        if self.odd_text and re.search(r"[\x00-\x1f\\]|\$\(", text):
            return self.odd_text[0].format(text.encode(self.odd_text[1]).hex())
        if self.array and column.type.endswith("[]"):
            return self.array.format(literal(f'{{"v":{text}}}'), column.type)
        return self.text_prefix + literal(text)


_BY_ROW_ID = "delete from {{table}} where {0} in (select {0} from {{table}} where {{where}} limit {{copies}})"

DIALECTS = {
    "postgres": Dialect(
        "set client_encoding = 'UTF8';\nset standard_conforming_strings = on;\nset time zone 'UTC';",
        ("text", "bigint", "double precision", "boolean", "timestamp", "uuid", "bytea", "jsonb"),
        key_text="text",
        bytes_="decode('{}', 'hex')",
        same_text='{column}::text collate "C" = {value}',
        delete_some="delete from {table} where (tableoid, ctid) in (select tableoid, ctid from {table} where {where} limit {copies})",
        widen="alter table {table} alter column {column} type {type}",
        array="(select v from jsonb_to_record({}) as given (v {}))",
    ),
    "mysql": Dialect(
        "set names utf8mb4;\nset time_zone = '+00:00';",
        (
            "longtext character set utf8mb4",
            "bigint",
            "double",
            "boolean",
            "datetime(6)",
            "char(36)",
            "longblob",
            "json",
        ),
        key_text="varchar(255) character set utf8mb4 collate utf8mb4_bin",
        bytes_="x'{}'",
        same_text="cast(convert({column} using utf8mb4) as binary) = cast({value} as binary)",
        delete_some="delete from {table} where {where} limit {copies}",
        widen="alter table {table} modify {column} {type} /* add its NOT NULL and DEFAULT again, if it has them */",
        quotes="``",
        odd_text=("_utf8mb4 x'{}'", "utf-8"),
    ),
    "tsql": Dialect(
        "set xact_abort on;\nset dateformat ymd;",
        ("nvarchar(max)", "bigint", "float", "bit", "datetime2", "uniqueidentifier", "varbinary(max)", "nvarchar(max)"),
        key_text="nvarchar(450) collate Latin1_General_100_BIN2",
        bytes_="0x{}",
        same_text="cast(cast({column} as nvarchar(max)) as varbinary(max)) = cast({value} as varbinary(max))",
        delete_some="delete top ({copies}) from {table} where {where}",
        widen="alter table {table} alter column {column} {type} /* add its NOT NULL again, if it has one */",
        add="add",
        quotes="[]",
        odd_text=("cast(0x{} as nvarchar(max))", "utf-16-le"),
        text_prefix="N",
    ),
    "sqlite": Dialect(
        "",
        ("text", "integer", "real", "boolean", "datetime", "uuid", "blob", "json"),
        key_text="text",
        bytes_="x'{}'",
        same_text="{column} = {value} collate binary",
        delete_some=_BY_ROW_ID.format("rowid"),
        widen=None,  # Its types limit nothing.
        odd_text=("cast(x'{}' as text)", "utf-8"),
    ),
    "duckdb": Dialect(
        "set TimeZone = 'UTC';",
        ("varchar", "bigint", "double", "boolean", "timestamp", "uuid", "blob", "json"),
        key_text="varchar",
        bytes_="unhex('{}')",
        same_text="encode({column}::varchar) = encode({value})",
        delete_some=_BY_ROW_ID.format("rowid"),
        widen="alter table {table} alter column {column} type {type}",
        odd_text=("decode(unhex('{}'))", "utf-8"),
    ),
}
