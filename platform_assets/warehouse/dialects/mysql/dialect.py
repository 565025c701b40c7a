"""The dialect of MySQL and MariaDB, where a schema is a database. Rows go in by LOAD DATA.

DDL commits by itself here. A load does all of its DDL before it writes a row, so its rows are still all or nothing.
"""

import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.warehouse.dialects.mysql import types
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.mysql import SYNTAX, connect
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.server_session import CopyingSession, Driver, sqlalchemy_driver
from platform_assets.warehouse.session import NotAQuery, QueryError, QueryResult, Row, ValueQueryError

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

# Lock timeout, deadlock, killed, idle for too long, and the client's codes for a lost connection.
_TRANSIENT = {1205, 1213, 1927, 4031, 2002, 2003, 2006, 2013}
# A named lock is global to the server, and its name has at most 64 characters. MySQL has no md5() from 9.6 on.
_WRITERS_LOCK = "concat('platform_assets ', left(sha2(database(), 256), 32))"
_LOCAL_FILES_OFF = {1148, 3948, 4166}
_ONE_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n|#[^\n]*\n|/\*[^!].*?\*/)*+(select|with|show|describe)\b", re.I | re.S)
# Comments that the server runs, and a query that writes a file.
_HIDDEN_WRITE = re.compile(r"/\*M?!|\binto\s+(out|dump)file\b", re.I)
_OF_TABLE = "table_schema = coalesce(?, database()) and table_name = ?"
# The key of a table that has none of its own, where the server demands one. `select *` does not show it.
_SURROGATE_KEY = "_platform_assets_row bigint unsigned not null auto_increment invisible primary key"
# This also matches `my_row_id`, which MySQL adds by itself under sql_generate_invisible_primary_key.
_IS_SURROGATE = "lower(extra) regexp 'auto_increment.*invisible'"


class MySQLSession(CopyingSession):
    syntax, extra = SYNTAX, "mysql"

    @classmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        return sqlalchemy_driver(url.set(drivername="mysql+pymysql"), connect, local_infile=True)

    def begin(self) -> None:
        writes = self._purpose == "write"
        self.execute("set time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_notes = 1")
        self.execute(f"set lock_wait_timeout = {LOCK_SECONDS}")
        # The lock belongs to the connection, so it outlasts the commits that DDL makes.
        while writes and self.execute(f"select get_lock({_WRITERS_LOCK}, 60)")[0][0] != 1:
            log.info("Waiting for another loader to finish writing to the warehouse.")
        if self._purpose == "read":
            self.execute("set session transaction read only")

    @staticmethod
    def is_transient(error: Exception) -> bool:
        from platform_assets.core.connections.mysql import BUSY

        return bool(error.args) and (error.args[0] in _TRANSIENT | BUSY or type(error).__name__ == "InterfaceError")

    def query(self, sql: str) -> QueryResult:
        from pymysql.cursors import SSCursor

        def rows() -> Iterator[Row]:
            with self._query_errors(), cursor:
                yield from cursor

        cursor = self._connection.cursor(SSCursor)
        self.execute("start transaction" if self._purpose == "read" else "savepoint user_query")
        with self._query_errors():
            if _ONE_QUERY.match(sql) and not _HIDDEN_WRITE.search(sql):
                cursor.execute(sql)
        if not cursor.description:
            raise NotAQuery
        columns, found = [column[0] for column in cursor.description], rows()
        if self._purpose != "read":  # The connection is needed again, and is busy while rows are streaming.
            first = list(islice(found, 100))
            found.close()  # type: ignore[attr-defined]
            self.execute("rollback to savepoint user_query")  # A function that it called may have written.
            return QueryResult(columns, iter(first))
        return QueryResult(columns, found)

    @contextmanager
    def _query_errors(self) -> Iterator[None]:
        import pymysql

        try:
            yield
        except pymysql.Error as error:
            if self.is_transient(error):
                raise
            is_data_error = isinstance(error, pymysql.DataError) or error.args[0] == 1690  # Out of range.
            raise (ValueQueryError if is_data_error else QueryError)(error.args[-1]) from None

    def type_of(self, column: Column) -> str:
        return types.type_of(column)

    def fitted(self, table: Table) -> Table:
        return types.fitted(table)

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        return types.unfit(table)

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        found = self.execute(
            "select column_name, data_type, column_type, is_nullable, character_maximum_length, numeric_precision, "
            f"numeric_scale, collation_name from information_schema.columns where {_OF_TABLE} "
            f"and not ({_IS_SURROGATE}) order by ordinal_position",
            [schema, table],
        )
        return [types.column_of(table, described) for described in found]

    @property
    def _options(self) -> str:
        is_mariadb = "MariaDB" in self._connection.get_server_info()
        collation = types.MARIADB_COLLATION if is_mariadb else types.MYSQL_COLLATION
        return f"engine = InnoDB default character set utf8mb4 collate {collation}"

    @cached_property
    def _requires_keys(self) -> bool:
        """Managed servers often do, since replication is slow without them."""
        names = "'sql_require_primary_key', 'innodb_force_primary_key'"
        return bool(self.execute(f"show variables where variable_name in ({names}) and value = 'ON'"))

    def create(self, table: Table) -> None:
        if self.columns(table.name, table.schema):
            return
        # `if not exists` would need the right to create a database even when the database is there.
        if table.schema and not self.count("information_schema.schemata where schema_name = ?", [table.schema]):
            self.execute(f"create database if not exists {self.quote(table.schema)}")
        parts = [self.definitions(self.fitted(table))]
        if table.key:
            parts.append(f"primary key ({self.names(table.key)})")
        elif self._requires_keys:
            parts.append(_SURROGATE_KEY)
        parts += [f"index ({self.names(index)})" for index in table.indexes]
        self.execute(f"create table {self.name_of(table)} ({', '.join(parts)}) {self._options}")

    def has_key(self, table: Table) -> bool:
        if table.key:
            return super().has_key(table)
        rolls_back = f"information_schema.tables where {_OF_TABLE} and engine = 'InnoDB'"
        return super().has_key(table) and self.count(rolls_back, [table.schema, table.name]) > 0

    def _unique_keys(self, table: Table) -> list[Row]:
        return self.execute(
            "select index_name, column_name from information_schema.statistics "
            f"where {_OF_TABLE} and non_unique = 0 and sub_part is null "
            f"and (select engine from information_schema.tables where {_OF_TABLE}) = 'InnoDB' "
            "and coalesce(column_name, '') not in "
            f"(select column_name from information_schema.columns where {_OF_TABLE} and {_IS_SURROGATE})",
            [table.schema, table.name] * 3,
        )

    def alter(self, table: str, before: Column | None, after: Column, schema: str | None = None) -> None:
        action = "modify" if before else "add"
        self.execute(f"alter table {self.qualified(table, schema)} {action} column {self.definition(after)}")

    def _stage_ddl(self, name: str, table: Table) -> str:
        columns = ", ".join(f"{self.quote(column.name)} {self.type_of(column)}" for column in table.columns)
        # Without the index, a delete that looks for absent keys scans the stage once for each row.
        index = f", index ({self.names(table.key)})" if table.key else ""
        key = f", {_SURROGATE_KEY}" if self._requires_keys else ""  # A stage's own keys may repeat.
        return f"create temporary table {name} ({columns}{key}{index}) {self._options}"

    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        import polars as pl
        import pymysql

        for batch in batches:
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                # Quotes distinguish the text "NULL" from NULL.
                batch.with_columns(pl.col(pl.Boolean).cast(pl.Int8)).write_csv(
                    file.name,
                    include_header=False,
                    quote_style="non_numeric",
                    null_value="NULL",
                    datetime_format="%Y-%m-%d %H:%M:%S%.6f",
                    time_format="%H:%M:%S%.6f",
                )
                try:
                    # With a parameter, a % or a ? in a column's name would be taken for another.
                    loaded = self._change(
                        f"load data local infile {self._connection.escape(file.name)} into table {name} "
                        "character set utf8mb4 fields terminated by ',' "
                        f"optionally enclosed by '\"' escaped by '' lines terminated by '\\n' ({self.names(table.names)})"
                    )
                except pymysql.Error as error:
                    if error.args[0] in _LOCAL_FILES_OFF:
                        raise ConfigError(
                            "The server does not allow LOAD DATA LOCAL. Set local_infile = ON there."
                        ) from None
                    raise
            # With LOCAL, a value that does not fit is cut to fit, and is only a warning.
            warnings = self.execute("show warnings limit 1")
            if warnings or loaded != len(batch):
                cause = warnings[0][2] if warnings else f"it took {loaded:,} of {len(batch):,} rows"
                raise CouldNotRun(
                    f"The warehouse would have changed a value of {table.name}, so nothing was loaded: {cause}."
                )

    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        changes = ", ".join(f"t.{name} = s.{name}" for name in values)
        compared = [self.quote(column.name) for column in table.compared]
        same = " and ".join(f"t.{name} <=> s.{name}" for name in compared)
        return f"update {self.name_of(table)} t join {stage} s on {self.same_key(table, 't', 's')} set {changes} where not ({same})"

    def exact_grouping(self, column: Column) -> str:
        # A sort looks only at the start of a long text.
        name = self.quote(column.name)
        return f"sha2({name}, 256)" if column.kind == "text" else name

    def differs(self, was: str, now: str, column: Column) -> str:
        return f"not ({was} <=> {now})"
