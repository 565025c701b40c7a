"""SQL Server 2016 or later, through mssql-python."""

from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl
import sqlalchemy as sa

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.batching import row_batches
from platform_assets.migration.connectors.connector import BATCH_ROWS, texts
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, ValueKind
from platform_assets.migration.connectors.sql import SQLConnector, grouped_keys
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.warehouse.dialects.sqlserver.read_only import require_query
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.sqlserver import SYNTAX, connect, connection_string

_KINDS: dict[str, ValueKind] = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), "integer"),
    **dict.fromkeys(("decimal", "numeric", "money", "smallmoney"), "decimal"),
    **dict.fromkeys(("datetime", "smalldatetime", "datetime2", "datetimeoffset"), "timestamp"),
    **dict.fromkeys(("binary", "varbinary", "image", "timestamp", "geography", "geometry", "hierarchyid"), "binary"),
    **dict.fromkeys(("char", "nchar"), "char"),
    "real": "real",
    "float": "float",
    "bit": "boolean",
    "date": "date",
    "time": "time",
    "uniqueidentifier": "uuid",
    "json": "json",
}
# The server renders each value as text, since the driver's datetime has six digits and datetime2 has seven.
# Left to itself it would show a float with six digits, money with two places and a datetime to the minute.
_AS_TEXT = {
    **dict.fromkeys(("real", "float"), "convert(varchar(40), cast({} as float), 3)"),
    **dict.fromkeys(("money", "smallmoney"), "convert(varchar(40), {}, 2)"),
    **dict.fromkeys(("date", "time", "datetime", "smalldatetime", "datetime2"), "convert(varchar(40), {}, 121)"),
    "datetimeoffset": "convert(varchar(40), cast(switchoffset({}, '+00:00') as datetime2), 121)",
}
# A sql_variant is rendered as the type that it holds. Cast straight to text, it would lose the same digits.
_VARIANT = (
    "case when sql_variant_property({0}, 'BaseType') in ('real', 'float') then convert(nvarchar(max), cast({0} as float), 3) "
    "when sql_variant_property({0}, 'BaseType') in ('money', 'smallmoney') then convert(nvarchar(max), cast({0} as money), 2) "
    "when sql_variant_property({0}, 'BaseType') in ('datetime', 'smalldatetime') "
    "then convert(nvarchar(max), cast({0} as datetime), 121) else cast({0} as nvarchar(max)) end"
)
_UNBOUNDED = ("text", "json", "binary")
_WIDE_ROWS_AT_ONCE = 16
_OBJECT = "(select object_id from sys.objects where name = ? and schema_id = schema_id(coalesce(?, schema_name())))"


class SQLServer(SQLConnector):
    dialect, extra, syntax = "tsql", "sqlserver", SYNTAX

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._connection = connect(_keywords(endpoint), autocommit=True)
        # Snapshot isolation is off by default outside Azure. A read then sees what is committed as it goes.
        if self._query("select snapshot_isolation_state from sys.databases where database_id = db_id()")[0][0] == 1:
            self._query("set transaction isolation level snapshot")
        self._query(f"set lock_timeout {LOCK_SECONDS * 1000}")
        self._connection.autocommit = False  # Nothing is ever committed.

    def _list_names(self, schema: str | None, type_: str) -> list[str]:
        where = f"type = '{type_}' and is_ms_shipped = 0 and schema_id = schema_id(coalesce(?, schema_name()))"
        return [row[0] for row in self._query(f"select name from sys.objects where {where} order by name", schema)]

    def tables(self, schema: str | None) -> list[str]:
        return self._list_names(schema, "U")

    def views(self, schema: str | None) -> list[str]:
        return self._list_names(schema, "V")

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        columns = self._query(
            "select name, type_name(case when system_type_id = 240 then user_type_id else system_type_id end) "
            f"from sys.columns where object_id = {_OBJECT} order by column_id",
            name,
            schema,
        )
        keys = self._query(
            "select i.index_id, col_name(i.object_id, c.column_id) from sys.indexes i join sys.index_columns c "
            f"on c.object_id = i.object_id and c.index_id = i.index_id where i.object_id = {_OBJECT} "
            "and i.is_unique = 1 and i.has_filter = 0 and i.is_disabled = 0 and c.key_ordinal > 0 "
            "order by i.is_primary_key desc, i.index_id, c.key_ordinal",
            name,
            schema,
        )
        described = tuple(ColumnMetadata(column, _KINDS.get(type_, "text"), type_) for column, type_ in columns)
        return TableMetadata(name, schema, described, grouped_keys(keys))

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        columns = self._query(
            "select name, type_name(system_type_id), error_message "
            "from sys.dm_exec_describe_first_result_set(?, null, 0) order by column_ordinal",
            query,
        )
        if columns[0][2]:
            raise ValueError(columns[0][2])
        return tuple(ColumnMetadata(column, _KINDS.get(type_, "text"), type_) for column, type_, _ in columns)

    def _value(self, column: ColumnMetadata) -> str:
        name = self.quote(column.name)
        if column.kind == "binary":
            return rf"'\x' + convert(varchar(max), cast({name} as varbinary(max)), 2)"
        if column.kind in ("text", "char", "json"):
            # The driver drops NULs from the end of each piece of text that it fetches, and leaves bytes alone.
            text = _VARIANT if column.type == "sql_variant" else "cast({} as nvarchar(max))"
            return f"cast({text.format(name)} as varbinary(max))"
        return _AS_TEXT.get(column.type, "cast({} as nvarchar(max))").format(name)

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        sql = f"select {', '.join(self._value(each.column) for each in readings)} from {rows}"
        require_query(sql)
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            size = _WIDE_ROWS_AT_ONCE if any(each.column.kind in _UNBOUNDED for each in readings) else BATCH_ROWS
            fetched = chain.from_iterable(iter(lambda: cursor.fetchmany(size), []))
            yield from map(texts, row_batches(list(map(_decoded, row)) for row in fetched))


def _decoded(value: str | bytes | None) -> str | None:
    """An nvarchar may hold half of a surrogate pair, which is shown as its bytes."""
    return value.decode("utf-16-le", "backslashreplace") if isinstance(value, bytes) else value


def _keywords(endpoint: Endpoint) -> str:
    if endpoint.url and "://" not in endpoint.url:
        return endpoint.url
    url = sa.make_url(endpoint.url or "mssql://").set(
        host=endpoint.host,
        port=endpoint.port,
        username=endpoint.user,
        password=endpoint.secret,
        database=endpoint.database,
    )
    options = {"TrustServerCertificate": "yes"} if endpoint.trust_server_certificate else {}
    if endpoint.ssl is not None:
        options["Encrypt"] = "yes" if endpoint.ssl else "no"
    if endpoint.windows_auth or not (url.username or "authentication" in map(str.lower, url.query)):
        url = sa.URL.create("mssql", None, None, url.host, url.port, url.database, url.query)
        options["Trusted_Connection"] = "yes"
    return connection_string(url.update_query_dict(options))
