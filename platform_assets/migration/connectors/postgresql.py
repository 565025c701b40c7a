"""PostgreSQL, and Neon. Rows come by COPY."""

import re
import selectors
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.connector import BATCH_BYTES
from platform_assets.migration.connectors.csv_lines import csv_batches
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, ValueKind
from platform_assets.migration.connectors.sql import HashingConnector, grouped_keys
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.postgresql import SYNTAX, connect

_KINDS: dict[str, ValueKind] = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), "integer"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    **dict.fromkeys(("timestamp", "timestamptz"), "timestamp"),
    **dict.fromkeys(("json", "jsonb", "hstore"), "json"),
    "bpchar": "char",
    "float4": "real",
    "float8": "float",
    "bool": "boolean",
    "date": "date",
    "time": "time",
    "uuid": "uuid",
    "bytea": "binary",
}
_PORTABLE = {
    **dict.fromkeys(("smallint", "integer", "bigint", "numeric", "double precision", "date", "uuid"), "{}"),
    "boolean": "{}::int",
    "timestamp without time zone": "{}",
    "timestamp with time zone": "{} at time zone 'UTC'",
}
_FIELDS_PER_CALL = 50  # A function takes 100 arguments.
# With row_security off, a policy that would hide rows is an error instead.
_SETTINGS = f"""
    set transaction isolation level repeatable read, read only;
    set local timezone = 'UTC'; set local datestyle = 'ISO, YMD'; set local intervalstyle = 'postgres';
    set local extra_float_digits = 3; set local bytea_output = 'hex'; set local row_security = off;
    set local standard_conforming_strings = on; set local lock_timeout = '{LOCK_SECONDS}s'; set local jit = off
"""
# The quicker side waits in its snapshot for the other. Only PostgreSQL 17 and later have transaction_timeout.
_ALLOW_IDLING = """
    select set_config(name, '0', true) from pg_settings
    where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')
"""
_NOT_OF_AN_EXTENSION = """not exists (
    select from pg_depend where classid = 'pg_class'::regclass and objid = pg_class.oid and deptype = 'e'
)"""
_IS_TABLE = "relkind in ('r', 'p') and not relispartition"
_IN_SCHEMA = "relnamespace = (select oid from pg_namespace where nspname = coalesce(%s, current_schema()))"
# A domain is described by its base type. A type that is not built in is named with its schema, whatever the search path.
_COLUMNS = f"""
    with recursive typed as (
        select attnum, attname, atttypmod as modifier, atttypid as type_id
        from pg_attribute join pg_class on attrelid = pg_class.oid
        where relname = %s and {_IN_SCHEMA} and attnum > 0 and not attisdropped
        union all
        select attnum, attname, typtypmod, typbasetype from typed join pg_type on oid = type_id where typtype = 'd'
    )
    select
        attname,
        case
            when nspname <> 'pg_catalog' and pg_type_is_visible(case typcategory when 'A' then typelem else type_id end)
            then quote_ident(nspname) || '.' else ''
        end || format_type(type_id, modifier),
        typname,
        typcategory in ('A', 'C')
    from typed join pg_type on pg_type.oid = type_id join pg_namespace on pg_namespace.oid = typnamespace
    where typtype <> 'd' order by attnum
"""
_KEYS = f"""
    select indexrelid, attname
    from pg_index join pg_class on indrelid = pg_class.oid
    cross join unnest(indkey) with ordinality as part (number, place)
    left join pg_attribute on attrelid = indrelid and attnum = number
    where relname = %s and {_IN_SCHEMA} and indisunique and indisvalid and indpred is null and place <= indnkeyatts
    order by indisprimary desc, indexrelid, place
"""


class PostgreSQL(HashingConnector):
    dialect, extra, syntax = "postgres", "postgres", SYNTAX

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        url = re.sub(r"^(postgres(ql)?)\+\w+://", r"\1://", endpoint.url or "")
        encrypted = endpoint.type == "neon" if endpoint.ssl is None else endpoint.ssl
        self._connection = connect(
            endpoint.label,
            url,
            host=endpoint.host,
            port=endpoint.port,
            user=endpoint.user,
            password=endpoint.secret,
            dbname=endpoint.database,
            sslmode="require" if encrypted and "sslmode" not in url else None,
            application_name="platform-assets",
        )
        self.begin_snapshot()

    def begin_snapshot(self) -> None:
        self._query(_SETTINGS)
        self._query(_ALLOW_IDLING)

    def end_snapshot(self) -> None:
        self._connection.rollback()

    def _list_names(self, schema: str | None, condition: str) -> list[str]:
        listed = (
            f"select relname from pg_class where {_IN_SCHEMA} and {condition} and {_NOT_OF_AN_EXTENSION} order by 1"
        )
        return [name for (name,) in self._query(listed, schema)]

    def tables(self, schema: str | None) -> list[str]:
        return self._list_names(schema, _IS_TABLE)

    def views(self, schema: str | None) -> list[str]:
        return self._list_names(schema, "relkind in ('v', 'm', 'f')")

    def locate(self, name: str, schema: str | None) -> tuple[str, str | None] | None:
        """A table of that very name is found without listing the schema, which would take longer with each table in it."""
        own = schema or self.endpoint.schema_name
        is_named = (
            f"select 1 from pg_class where relname = %s and relname::text = %s::text and {_IN_SCHEMA} and {_IS_TABLE}"
        )
        if self._query(f"{is_named} and {_NOT_OF_AN_EXTENSION}", name, name, own):
            return name, own
        return super().locate(name, schema)

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        columns = tuple(
            ColumnMetadata(column, "json" if nested else _KINDS.get(base, "text"), shown)
            for column, shown, base, nested in self._query(_COLUMNS, name, schema)
        )
        return TableMetadata(name, schema, columns, grouped_keys(self._query(_KEYS, name, schema)))

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        typed = "select format_type(oid, null), typname, typcategory in ('A', 'C') from pg_type where oid = %s"
        columns = []
        for column in self._connection.execute(f"select * from ({query}) described limit 0").description:
            ((shown, base, nested),) = self._query(typed, column.type_code)
            columns.append(ColumnMetadata(column.name, "json" if nested else _KINDS.get(base, "text"), shown))
        return tuple(columns)

    def _value(self, column: ColumnMetadata) -> str:
        name = self.quote(column.name)
        if column.kind == "json" and column.type not in ("json", "jsonb"):
            return f"to_jsonb({name})"
        return f"{name}::numeric" if column.type == "money" else name

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        values = ", ".join(self._value(reading.column) for reading in readings)
        self._query("savepoint reading")
        try:
            with self._connection.cursor().copy(f"copy (select 0, {values} from {rows}) to stdout (format csv)"):
                yield from csv_batches(_copied_blocks(self._connection), len(readings))
        except Exception:
            with suppress(Exception):  # A rule that fails must not abort the snapshot's transaction.
                self._query("rollback to savepoint reading")
            raise

    def _text(self, columns: Sequence[ColumnMetadata]) -> str:
        return f"row({', '.join(map(self._value, columns))})::text"

    def bucket_of(self, key: Sequence[ColumnMetadata], buckets: int) -> str:
        if len(key) == 1 and key[0].kind == "integer":
            return f"(hashint8({self.quote(key[0].name)}::int8) & {buckets - 1})"
        return f'(hashtext({self._text(key)} collate "C") & {buckets - 1})'

    def row_hash(self, columns: Sequence[ColumnMetadata], algorithm: str) -> str:
        # `hash_record` would not do: it follows collations, and gives 1 and 2^32 the same hash.
        text = self._text(columns)
        return f'hashtextextended({_digest(text, algorithm)} collate "C", 0)'

    def portable_fields(self, column: ColumnMetadata) -> list[str]:
        name, declared = self.quote(column.name), re.sub(r"\([\d,]+\)", "", column.type)
        if declared in ("text", "character varying", "character"):
            is_utf8 = self._connection.info.parameter_status("server_encoding") == "UTF8"
            return [f"octet_length({name}::text)", f"{name}::text"] if is_utf8 else []
        return [_PORTABLE[declared].format(name)] if declared in _PORTABLE else []

    def portable_hash(self, fields: Sequence[str], algorithm: str, digits: int) -> str:
        parts = ", ',', ".join
        line = " || ',' || ".join(
            f"concat({parts(fields[at : at + _FIELDS_PER_CALL])})" for at in range(0, len(fields), _FIELDS_PER_CALL)
        )
        return f"('x' || left({_digest(line, algorithm)}, {digits}))::bit({digits * 4})::int8"


def _copied_blocks(watched: Any) -> Iterator[bytearray]:
    """The whole lines of a COPY that has begun. psycopg's own iterator takes four times as long for each."""
    from psycopg import errors, generators, pq

    connection = watched.pgconn
    block, next_line = bytearray(), connection.get_copy_data
    with selectors.DefaultSelector() as selector:
        selector.register(connection.socket, selectors.EVENT_READ)
        while True:
            size, line = next_line(1)  # Waiting here, not in libpq, lets a signal through.
            if size > 0:
                block += line
                if len(block) > BATCH_BYTES:
                    yield block
                    block = bytearray()
            elif size == 0:
                with watched.watching():
                    selector.select()
                    connection.consume_input()
            else:
                break
    # libpq's own wait for a result would hold the GIL, and so stop the watchdog.
    for result in watched.wait(generators.fetch_many(connection)):
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
    yield block


def _digest(text: str, algorithm: str) -> str:
    return f"md5({text})" if algorithm == "md5" else f"encode(sha256(convert_to({text}, 'UTF8')), 'hex')"
