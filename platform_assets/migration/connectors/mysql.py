"""MySQL and MariaDB. The server joins each row into one CSV line, since the driver is slow for each value."""

import re
import ssl
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.csv_lines import csv_batches
from platform_assets.migration.connectors.metadata import NUMBERS, ColumnMetadata, TableMetadata, ValueKind
from platform_assets.migration.connectors.sql import HashingConnector, grouped_keys
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.mysql import SYNTAX, connect

_BYTES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector")
_SHAPES = ("geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")
_KINDS: dict[str, ValueKind] = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit"), "integer"),
    **dict.fromkeys(("datetime", "timestamp"), "timestamp"),
    **dict.fromkeys((*_BYTES, *_SHAPES, "geometrycollection", "geomcollection"), "binary"),
    "char": "char",
    "decimal": "decimal",
    "float": "real",
    "double": "float",
    "date": "date",
    "time": "time",
    "uuid": "uuid",
    "json": "json",
}
_LONGEST_WAIT = 2_147_483  # In seconds, the most that a server on Windows takes.
_OF_TABLE = "table_schema = coalesce(%s, database()) and table_name = %s and binary table_name = %s"
_PROTOCOL_TYPES = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13), "bigint"),
    **dict.fromkeys((0, 246), "decimal"),
    **{4: "float", 5: "double", 7: "timestamp", 10: "date", 11: "time", 12: "datetime", 16: "bit", 245: "json"},
}
_BINARY_CHARSET = 63


class MySQL(HashingConnector):
    dialect, extra, syntax = "mysql", "mysql", SYNTAX

    def __init__(self, endpoint: Endpoint) -> None:
        import pymysql

        super().__init__(endpoint)
        url = sa.make_url(endpoint.url or "mysql://")
        if url.query.keys() - {"charset"}:
            raise ConfigError("A MySQL connection_string takes no options. For TLS, set `ssl: true` beside it.")
        self._connection = connect(
            endpoint.label,
            host=endpoint.host or url.host,
            port=endpoint.port or url.port or 3306,
            user=endpoint.user or url.username,
            password=endpoint.secret or url.password or "",
            database=endpoint.database or url.database,
            ssl=ssl.create_default_context() if endpoint.ssl and not endpoint.trust_server_certificate else None,
        )
        if endpoint.ssl and not self._query("show session status like 'Ssl_cipher'")[0][1]:
            self.close()
            raise CouldNotRun(f"{endpoint.label} offers no TLS, and the config has `ssl: true`.")
        try:
            self._has_md5 = bool(self._query("select md5('')"))
        except pymysql.OperationalError:  # From MySQL 9.6 on, it is in a component that few servers have.
            self._has_md5 = False
        self._query(
            f"set time_zone = '+00:00', sql_mode = '', lock_wait_timeout = {LOCK_SECONDS}, net_write_timeout = 3600"
        )
        self._allow_idling()
        self._query("set session transaction isolation level repeatable read, read only")
        self.begin_snapshot()

    def begin_snapshot(self) -> None:
        self._query("start transaction with consistent snapshot")

    def end_snapshot(self) -> None:
        self._connection.rollback()

    def _allow_idling(self) -> None:
        """The quicker side waits in its snapshot for the other. Only MariaDB has the limits on idle transactions."""
        limits = self._query("show session variables like 'idle%transaction_timeout'")
        self._query(", ".join([f"set wait_timeout = {_LONGEST_WAIT}", *(f"{name} = 0" for name, _ in limits)]))

    def _list_names(self, schema: str | None, test: str) -> list[str]:
        where = f"table_schema = coalesce(%s, database()) and table_type {test} order by 1"
        return [
            name for (name,) in self._query(f"select table_name from information_schema.tables where {where}", schema)
        ]

    def tables(self, schema: str | None) -> list[str]:
        return self._list_names(schema, "in ('BASE TABLE', 'SYSTEM VERSIONED')")

    def views(self, schema: str | None) -> list[str]:
        return self._list_names(schema, "= 'VIEW'")

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        def listed(what: str, rest: str) -> list[Any]:
            return self._query(f"select {what} where {_OF_TABLE} {rest}", schema, name, name)

        columns = listed(
            "column_name, data_type, column_type, character_set_name from information_schema.columns",
            "order by ordinal_position",
        )
        keys = listed(
            "index_name, column_name from information_schema.statistics",
            "and non_unique = 0 order by index_name <> 'PRIMARY', index_name, seq_in_index",
        )
        described = tuple(
            ColumnMetadata(column, _KINDS.get(base, "text"), shown, encoding=encoding)
            for column, base, shown, encoding in columns
        )
        return TableMetadata(name, schema, described, grouped_keys(keys))

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        with self._connection.cursor() as cursor:
            cursor.execute(f"select * from ({query}) described limit 0")
            fields = cursor._result.fields  # `description` lacks the character set, which tells bytes from text.
        columns = []
        for field in fields:
            type_ = _PROTOCOL_TYPES.get(field.type_code, "blob" if field.charsetnr == _BINARY_CHARSET else "text")
            columns.append(ColumnMetadata(field.name, _KINDS.get(type_, "text"), type_))
        return tuple(columns)

    def _field(self, column: ColumnMetadata) -> str:
        name = self.quote(column.name)
        # MySQL rounds a computed double to fit 22 characters, and computes with 1.1400000000000001 for a double(9,2).
        if column.kind == "float":
            return name
        if column.kind in NUMBERS:  # By itself a FLOAT shows six digits, a ZEROFILL its zeros and a BIT its bytes.
            return f"{name} + {'0e0' if column.kind == 'real' else '0'}"
        if column.kind == "binary":
            return rf"concat('\\x', hex({name}))"
        if column.kind in ("date", "time", "timestamp"):
            return f"cast({name} as char)"
        return f"""concat('"', replace(convert({name} using utf8mb4) collate utf8mb4_bin, '"', '""'), '"')"""

    def _line(self, columns: Sequence[ColumnMetadata]) -> str:
        # `ifnull` would not do: text that is too long to send becomes NULL too, and must not pass for a real NULL.
        fields = (f"if({self.quote(column.name)} is null, '', {self._field(column)})" for column in columns)
        return "concat('0,', " + ", ',', ".join(fields) + r", '\n')"

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        from pymysql.cursors import SSCursor

        with self._connection.cursor(SSCursor) as cursor:
            cursor.execute(f"select cast({self._line([each.column for each in readings])} as binary) from {rows}")
            yield from csv_batches(map(_line_of, iter(cursor.read_next, None)), len(readings))

    def bucket_of(self, key: Sequence[ColumnMetadata], buckets: int) -> str:
        return f"(crc32({self._line(key)}) & {buckets - 1})"

    def row_hash(self, columns: Sequence[ColumnMetadata], algorithm: str) -> str:
        # If the other server hashes by md5, every bucket differs and is compared by value.
        return _hashed(self._line(columns), algorithm if self._has_md5 else "sha256", 15)

    def portable_fields(self, column: ColumnMetadata) -> list[str]:
        if not self._has_md5:  # Both engines must put a key in the same bucket, and that may need md5.
            return []
        name = self.quote(column.name)
        if re.match(r"(var)?char\(|(tiny|medium|long)?text\b", column.type):
            if column.encoding == "utf8mb4":
                return [f"ifnull(length({name}), '')", f"ifnull({name}, '')"]
            text = f"convert({name} using utf8mb4)"
            # Text that is too long to convert is NULL too, and must not pass for one.
            return [f"ifnull(length({text}), if({name} is null, '', '?'))", f"ifnull({text}, '')"]
        if column.kind in ("integer", "decimal", "float"):
            is_plain = re.match(r"\w*int\b|decimal", column.type) and "zerofill" not in column.type
            return [f"ifnull({name if is_plain else self._field(column)}, '')"]
        if column.kind not in ("date", "timestamp", "uuid"):
            return []
        text = f"cast({name} as char)" if column.kind == "uuid" else name
        if re.search(r"\([1-6]\)", column.type):
            text = f"trim(trailing '.' from trim(trailing '0' from {text}))"
        return [f"ifnull({text}, '')"]

    def portable_hash(self, fields: Sequence[str], algorithm: str, digits: int) -> str:
        # Without a collation of its own, columns of two collations could not be joined.
        return _hashed(f"concat_ws(',' collate utf8mb4_bin, {', '.join(fields)})", algorithm, digits)


def _hashed(line: str, algorithm: str, digits: int) -> str:
    digest = f"md5({line})" if algorithm == "md5" else f"sha2({line}, 256)"
    # A row that is too long to hash gets a value of its own, so its bucket is read, and the read reports the error.
    return f"cast(conv(left(ifnull({digest}, sha2(uuid(), 256)), {digits}), 16, 10) as unsigned)"


def _line_of(row: tuple[bytes | None]) -> bytes:
    if row[0] is None:
        raise CouldNotRun("a row is longer, as text, than the server's max_allowed_packet. Raise that")
    return row[0]
