"""Any engine that has a SQLAlchemy dialect, such as Oracle or Snowflake.

Names are as the engine stores them, so ORDERS in Oracle. SQLAlchemy's reflection says `orders`: see `reflected_name`.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import polars as pl
import sqlalchemy as sa
import sqlglot

from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import sqlalchemy_types as types
from platform_assets.migration.connectors.batching import row_batches
from platform_assets.migration.connectors.connector import texts
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading

# sqlglot's name for an engine, where it is not SQLAlchemy's.
_SQLGLOT = {
    "postgresql": "postgres",
    "cockroachdb": "postgres",
    "mssql": "tsql",
    "mariadb": "mysql",
    "awsathena": "athena",
    "teradatasql": "teradata",
}
_PACKAGES = {
    "snowflake": "snowflake-sqlalchemy",
    "firebird": "sqlalchemy-firebird",
    "redshift": "sqlalchemy-redshift",
    "bigquery": "sqlalchemy-bigquery",
    "cockroachdb": "sqlalchemy-cockroachdb",
    "databricks": "databricks-sqlalchemy",
    "db2": "ibm-db-sa",
}
# The level at which an engine reads one snapshot. On others, these same levels would lock the rows against writers.
_SNAPSHOT_LEVELS = {
    **dict.fromkeys(("postgresql", "mysql", "mariadb"), "REPEATABLE READ"),
    **dict.fromkeys(("oracle", "cockroachdb", "redshift"), "SERIALIZABLE"),
    "firebird": None,  # That is its default.
    "mssql": None,  # It offers SNAPSHOT even where the database refuses it.
}
_HAS_READ_ONLY = ("oracle", "postgresql", "mysql", "mariadb")
_LIMITS = {
    **dict.fromkeys(("oracle", "firebird", "ibm_db_sa"), "fetch first {} rows only"),
    **dict.fromkeys(("snowflake", "postgresql", "redshift", "bigquery", "mysql", "mariadb", "sqlite"), "limit {}"),
}
# The rows that a driver is asked for at once. It is few, since their width is not known until they are here.
_FETCHED_ROWS = 100


class StandardSQL(sqlglot.Dialect):
    """Defining it registers it. sqlglot's default dialect writes `current_timestamp()`, which the standard does not."""

    class Generator(sqlglot.generator.Generator):
        def currenttimestamp_sql(self, expression: sqlglot.exp.CurrentTimestamp) -> str:
            return "CURRENT_TIMESTAMP"


class SQLAlchemyURL(SQLConnector):
    dialect = "standardsql"  # An instance has its engine's, if sqlglot knows it.

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.dialect = self.dialect_for(endpoint)
        with _driver_errors():
            self.connection: sa.Connection = _engine(endpoint).connect()
        self._engine_name = self.connection.dialect.name
        try:
            self._begin()
        except BaseException:
            self.close()
            raise

    @classmethod
    def dialect_for(cls, endpoint: Endpoint) -> str:
        name = _SQLGLOT.get(endpoint.engine, endpoint.engine)
        return name if name in {each.value for each in sqlglot.Dialects} else "standardsql"

    def _begin(self) -> None:
        dialect, driver = self.connection.dialect, self.connection.connection.dbapi_connection
        level = _SNAPSHOT_LEVELS.get(self._engine_name, "SNAPSHOT")
        with _driver_errors(), suppress(NotImplementedError):
            if level and driver and level in (dialect.get_isolation_level_values(driver) or ()):
                self.connection.execution_options(isolation_level=level)
        if self._engine_name == "oracle":
            types.fetch_oracle_numbers_exactly(driver, dialect.loaded_dbapi.DB_TYPE_NUMBER)
        if self._engine_name in _HAS_READ_ONLY:
            with _driver_errors():
                self.connection.exec_driver_sql("set transaction read only")
        self._inspector = sa.inspect(self.connection)
        self.has_schemas = getattr(dialect, "supports_schemas", True) and self._engine_name != "sqlite"

    def close(self) -> None:
        self.connection.close()  # This rolls back.

    def quote(self, name: str) -> str:
        preparer = self.connection.dialect.identifier_preparer
        quoted = preparer.quote_identifier(name)
        # The preparer doubles % for a driver that has parameters to fill in, and these statements have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def qualified(self, table: TableMetadata) -> str:
        return ".".join(self.quote(part) for part in (table.schema, table.name) if part)

    def stored_name(self, reflected: str) -> str:
        dialect = self.connection.dialect
        return str(dialect.denormalize_name(reflected) if dialect.requires_name_normalize else reflected)

    def reflected_name(self, stored: str) -> str:
        """The name by which SQLAlchemy's inspector knows a table, a column or a schema."""
        dialect = self.connection.dialect
        return dialect.normalize_name(stored) if dialect.requires_name_normalize else stored

    def _reflected_schema(self, schema: str | None) -> str | None:
        """A config may write `hr` for HR, as SQL does."""
        if not schema or not self.has_schemas:
            return None
        names = {self.stored_name(each): each for each in self._inspector.get_schema_names()}
        return names.get(schema) or names.get(self.stored_name(schema)) or schema

    def tables(self, schema: str | None) -> list[str]:
        with _driver_errors():
            return sorted(map(self.stored_name, self._inspector.get_table_names(self._reflected_schema(schema))))

    def views(self, schema: str | None) -> list[str]:
        with _driver_errors(), suppress(NotImplementedError):
            return sorted(map(self.stored_name, self._inspector.get_view_names(self._reflected_schema(schema))))
        return []

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        with _driver_errors():
            table, owner = self.reflected_name(name), self._reflected_schema(schema)
            columns = tuple(
                types.column_of(self.stored_name(each["name"]), each["type"], self.connection.dialect)
                for each in self._inspector.get_columns(table, owner)
            )
            keys = self._unique_keys(table, owner)
        return TableMetadata(name, self.stored_name(owner) if owner else None, columns, keys)

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        with self._executed(f"select * from ({query}) described where 1 = 0") as result:
            return tuple(ColumnMetadata(self.stored_name(name), "unknown") for name in list(result.keys()))

    def _unique_keys(self, table: str, schema: str | None) -> tuple[tuple[str, ...], ...]:
        keys = []
        with suppress(NotImplementedError):
            keys.append(self._inspector.get_pk_constraint(table, schema)["constrained_columns"])
            keys += [each["column_names"] for each in self._inspector.get_unique_constraints(table, schema)]
        return tuple(tuple(map(self.stored_name, key)) for key in keys if key)

    @contextmanager
    def _executed(self, sql: str, parameters: tuple[object, ...] = ()) -> Iterator[sa.CursorResult[Any]]:
        options = {"no_parameters": not parameters, "stream_results": True, "max_row_buffer": _FETCHED_ROWS}
        # In PostgreSQL, a rule that fails would otherwise end the snapshot for the rules after it.
        savepoint = self.connection.begin_nested() if self._engine_name == "postgresql" else None
        try:
            with _driver_errors(), closing(self.connection.exec_driver_sql(sql, parameters, options)) as result:
                yield result
        finally:
            if savepoint:
                savepoint.rollback()

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._executed(sql, parameters) as result:
            return [tuple(row) for row in result] if result.returns_rows else []

    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        columns, engine = [each.column for each in readings], self._engine_name
        values = ", ".join(types.selected(self.quote(each.name), each, engine) for each in columns)
        engines = [engine] * len(columns)
        with self._executed(f"select {values} from {rows}") as result:
            yield from map(texts, row_batches(list(map(types.text_of, row, columns, engines)) for row in result))

    def first_rows(
        self, table: TableMetadata, readings: Sequence[ColumnReading], order: Sequence[ColumnMetadata], limit: int
    ) -> Iterator[Sequence[pl.Series]]:
        by = f"order by {', '.join(f't.{self.quote(column.name)}' for column in order)}" if order else ""
        clause = _LIMITS.get(self._engine_name, "").format(limit)
        for batch in self._select(readings, f"{self.qualified(table)} t {by} {clause}"):
            yield [values.head(limit) for values in batch]
            limit -= len(batch[0])
            if limit <= 0:
                return


def _engine(endpoint: Endpoint) -> sa.Engine:
    url = sa.make_url(endpoint.url or "").set(
        host=endpoint.host,
        port=endpoint.port,
        username=endpoint.user,
        password=endpoint.secret,
        database=endpoint.database,
    )
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError:
        package = _PACKAGES.get(endpoint.engine)
        raise ConfigError(
            f"SQLAlchemy has no dialect {url.drivername}, which {endpoint.label} needs. Correct the URL's scheme, "
            f"or install {f'the package {package}' if package else 'the package that provides it'}."
        ) from None
    except ImportError as error:
        raise ConfigError(
            f"The driver {error.name or url.get_driver_name()}, which {endpoint.label} needs, is not installed. "
            f"Install it, or name another in the URL, as in {endpoint.engine}+driver://."
        ) from None


@contextmanager
def _driver_errors() -> Iterator[None]:
    """Raises the driver's own message on one line. Firebird's has its cause on later lines, and SQLAlchemy's adds the SQL."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        message = str(error.orig).replace("\n-", ": ")
        raise RuntimeError(message) from None
