"""What a connection reaches: which database it is, its schemas, and whether the account sees all that is there."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.connectors.connector import Connector, existing
from platform_assets.migration.connectors.duckdb import DuckDB
from platform_assets.migration.connectors.metadata import closest
from platform_assets.migration.connectors.mongodb import MongoDB
from platform_assets.migration.connectors.mysql import MySQL
from platform_assets.migration.connectors.parquet import Parquet
from platform_assets.migration.connectors.postgresql import PostgreSQL
from platform_assets.migration.connectors.sqlalchemy_url import SQLAlchemyURL
from platform_assets.migration.connectors.sqlite import SQLite
from platform_assets.migration.connectors.sqlserver import SQLServer

_HIDDEN_TABLES = "any table that the source's account has no grant on"


class Reach:
    """This class serves any connector, and the subclasses know more about their engines."""

    spans_schemas: ClassVar[bool] = False  # Whether one database has several schemas that can be listed.

    def __init__(self, connector: Connector) -> None:
        self.connector: Any = connector
        self.is_known_engine = type(self) is not Reach

    @cached_property
    def identity(self) -> Hashable:
        """Equal for two connections in which a schema and a name mean the same table, however each was addressed."""
        endpoint = self.connector.endpoint
        return endpoint.label, endpoint.url, endpoint.user

    @cached_property
    def default_schema(self) -> str | None:
        return None

    @cached_property
    def database_name(self) -> str | None:
        return None

    @cached_property
    def schemas(self) -> list[str]:
        """All but the system's."""
        return []

    def hidden(self, tables: list[TableName]) -> list[str]:
        """What the account may not see, among these tables' columns or beside them."""
        return []

    def resolve(self, schema: str | None) -> str | None:
        """The schema that the connector reads when it is given this one, as the catalog names it."""
        if not self.connector.has_schemas:
            return None
        given = schema or self.connector.endpoint.schema_name
        return (closest(given, self.schemas) or given) if given else self.default_schema

    def tables(self, only_schema: str | None = None) -> list[TableName]:
        schemas = self.schemas if self.spans_schemas and not only_schema else [self.resolve(only_schema)]
        return [TableName(schema, name) for schema in schemas for name in self.connector.tables(schema)]

    def table_identity(self, table: TableName) -> Hashable:
        return self.identity, table

    def _row(self, sql: str) -> tuple[Any, ...]:
        return tuple(self.connector._query(sql)[0])

    def _column(self, sql: str) -> list[str]:
        return [row[0] for row in self.connector._query(sql)]


class _PostgreSQL(Reach):
    """Its catalog lists every table and column to any account, and reading one without a grant is an error."""

    spans_schemas = True

    @cached_property
    def identity(self) -> Hashable:
        return self._row("select pg_postmaster_start_time(), current_database()")

    @cached_property
    def default_schema(self) -> str | None:
        return self._row("select current_schema()")[0] or None

    @cached_property
    def database_name(self) -> str:
        return str(self._row("select current_database()")[0])

    @cached_property
    def schemas(self) -> list[str]:
        return self._column("select nspname from pg_namespace where nspname !~ '^(pg_|information_schema$)' order by 1")


class _MySQL(Reach):
    """Its schemas are databases, so only the URL's is looked at. Its catalog omits what an account has no grant on."""

    _NO_SUCH_TABLE, _TABLE_DENIED, _COLUMN_DENIED = 1146, 1142, 1143

    @cached_property
    def identity(self) -> Hashable:
        # The high bits of uuid_short() are the server's id and start time, which tell two like containers apart.
        return self._row("select @@hostname, @@port, @@datadir, uuid_short() >> 24")

    @cached_property
    def default_schema(self) -> str | None:
        return self._row("select database()")[0] or None

    @cached_property
    def database_name(self) -> str | None:
        return self.resolve(None)

    @cached_property
    def schemas(self) -> list[str]:
        return self._column("select schema_name from information_schema.schemata")

    def hidden(self, tables: list[TableName]) -> list[str]:
        # Only an account with a grant on the whole database is told that a table does not exist.
        absent = TableName(self.resolve(None), "platform_assets_no_such_table")
        hidden = [_HIDDEN_TABLES] if self._is_denied(absent) else []
        for table in filter(self._is_denied, tables):
            hidden.append(f"any column of {table.name} that the source's account has no grant on")
        return hidden

    def _is_denied(self, table: TableName) -> bool:
        import pymysql

        try:
            self.connector._query(f"select * from {self.connector.syntax.qualified(table.name, table.schema)} limit 0")
        except pymysql.MySQLError as error:
            if error.args[0] not in (self._NO_SUCH_TABLE, self._TABLE_DENIED, self._COLUMN_DENIED):
                raise
            return bool(error.args[0] != self._NO_SUCH_TABLE)
        return False


class _SQLServer(Reach):
    spans_schemas = True

    @cached_property
    def identity(self) -> Hashable:
        return self._row(
            "select cast(serverproperty('ServerName') as nvarchar(128)), name, convert(varchar(40), create_date, 121) "
            "from sys.databases where name = db_name()"
        )

    @cached_property
    def default_schema(self) -> str | None:
        return self._row("select schema_name()")[0] or None

    @cached_property
    def database_name(self) -> str:
        return str(self._row("select db_name()")[0])

    @cached_property
    def schemas(self) -> list[str]:
        return self._column(
            "select distinct schema_name(schema_id) from sys.objects where type = 'U' and is_ms_shipped = 0 order by 1"
        )

    def hidden(self, tables: list[TableName]) -> list[str]:
        granted = "has_perms_by_name(quotename(db_name()), 'DATABASE', '{}')"
        permissions = self._row(f"select {granted.format('SELECT')}, {granted.format('VIEW DEFINITION')}")
        return [] if any(permissions) else [_HIDDEN_TABLES]


class _MongoDB(Reach):
    _UNAUTHORIZED = 13

    @cached_property
    def identity(self) -> Hashable:
        hello = self.connector._client.admin.command("isMaster")  # `hello` under the name that every version knows.
        process = hello.get("topologyVersion", {}).get("processId")
        return process or self.connector._client.nodes, self.database_name

    @cached_property
    def database_name(self) -> str:
        return str(self.connector._database.name)

    def hidden(self, tables: list[TableName]) -> list[str]:
        from pymongo.errors import OperationFailure

        try:
            self.connector._database.list_collections(nameOnly=True).close()
        except OperationFailure as error:
            if error.code != self._UNAUTHORIZED:
                raise
            return ["any collection that the source's account has no privilege on"]
        return []


class _File(Reach):
    @cached_property
    def identity(self) -> Hashable:
        return _inode(existing(self.connector.endpoint))

    @cached_property
    def database_name(self) -> str:
        return existing(self.connector.endpoint).stem


class _DuckDB(_File):
    spans_schemas = True

    @cached_property
    def default_schema(self) -> str:
        return "main"

    @cached_property
    def schemas(self) -> list[str]:
        return self._column(
            "select schema_name from duckdb_schemas() where database_name = current_database() order by 1"
        )


class _Parquet(_File):
    def table_identity(self, table: TableName) -> Hashable:
        """Two folders may hold links to one file."""
        return _inode(self.connector._tables[table.name])


class _AnyURL(Reach):
    """The URL may lead to an engine that we know, and so to a table that the other side reads with its own connector."""

    def __init__(self, connector: Connector) -> None:
        super().__init__(connector)
        self.is_known_engine = False

    @cached_property
    def identity(self) -> Hashable:
        engine = self.connector.connection.engine
        if engine.name == "sqlite":
            return _inode(Path(self._row("pragma database_list")[2]))
        known = {"postgresql": _PostgreSQL, "mysql": _MySQL, "mariadb": _MySQL}.get(engine.name)
        return known(self.connector).identity if known else self.connector.endpoint.label

    @cached_property
    def default_schema(self) -> str | None:
        name = self.connector.connection.dialect.default_schema_name
        return self.connector.stored_name(name) if name and self.connector.has_schemas else None


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


_BY_CONNECTOR: dict[type[Connector], type[Reach]] = {
    PostgreSQL: _PostgreSQL,
    SQLAlchemyURL: _AnyURL,
    MySQL: _MySQL,
    SQLServer: _SQLServer,
    MongoDB: _MongoDB,
    SQLite: _File,
    DuckDB: _DuckDB,
    Parquet: _Parquet,
}


def reach_of(connector: Connector) -> Reach:
    return next((reach for kind, reach in _BY_CONNECTOR.items() if isinstance(connector, kind)), Reach)(connector)
