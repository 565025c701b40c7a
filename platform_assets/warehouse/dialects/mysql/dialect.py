"""MySQL and MariaDB. Rows go in by LOAD DATA.

DDL commits by itself here. A load does all of its DDL before it writes a row, so its rows are still all or nothing.
"""

import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.warehouse.schema import Column, Kind, Table
from platform_assets.warehouse.server_session import CONNECT_SECONDS, LOCK_SECONDS, CopyingSession, Driver
from platform_assets.warehouse.session import NotAQuery, QueryError, QueryResult, Row, ValueQueryError, foreign_type

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

_KEY_CHARACTERS = 720  # An InnoDB key holds 3,072 bytes, at four for each character. The rest is for other types.
_ROW_CHARACTERS = 15_000  # The varchars of a row may come to 65,535 bytes. Longer text is stored beside it.
# Too many connections, shutdown, lock timeout, deadlock, killed, and the client's codes for a lost connection.
_TRANSIENT = {1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013}
# A lock is the whole server's, and its name has at most 64 characters. MySQL has no md5() from 9.6 on.
_WRITERS_LOCK = "concat('platform_assets ', left(sha2(database(), 256), 32))"
_LOCAL_FILES_OFF = {1148, 3948, 4166}
# They compare byte for byte. The usual ones, and even utf8mb4_bin, take "a" and "a " for the same key.
_EXACT = ("utf8mb4_nopad_bin", "utf8mb4_0900_bin")
_ONE_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n|#[^\n]*\n|/\*[^!].*?\*/)*+(select|with|show|describe)\b", re.I | re.S)
# Comments that the server runs, and a query that writes a file.
_HIDDEN_WRITE = re.compile(r"/\*M?!|\binto\s+(out|dump)file\b", re.I)

_TYPES: dict[Kind, str] = {
    "text": "longtext",
    "integer": "bigint",
    "float": "double",
    "boolean": "tinyint",
    "date": "date",
    "time": "time(6)",
    "timestamp": "datetime(6)",
}
_KINDS: dict[str, Kind] = {name: kind for kind, name in _TYPES.items()} | {"varchar": "text", "decimal": "decimal"}
_STORED_AS: dict[Kind, Kind] = {"instant": "timestamp", "json": "text"}


class MySQLSession(CopyingSession):
    driver, extra = "mysql+pymysql", "mysql"
    connect_args: ClassVar[dict[str, Any]] = {
        "connect_timeout": CONNECT_SECONDS,
        "charset": "utf8mb4",
        "local_infile": True,
    }

    @classmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        # PyMySQL encodes a password as Latin-1, and the server has it as UTF-8.
        return super().driver_for(url.set(password=url.password and url.password.encode().decode("latin-1")))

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
        return bool(error.args) and (error.args[0] in _TRANSIENT or type(error).__name__ == "InterfaceError")

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def query(self, sql: str) -> QueryResult:
        from pymysql.cursors import SSCursor

        def rows() -> Iterator[Row]:
            with self._refusals(), cursor:
                yield from cursor

        cursor = self._connection.cursor(SSCursor)
        self.execute("start transaction" if self._purpose == "read" else "savepoint asked")
        with self._refusals():
            if _ONE_QUERY.match(sql) and not _HIDDEN_WRITE.search(sql):
                cursor.execute(sql)
        if not cursor.description:
            raise NotAQuery
        columns, found = [column[0] for column in cursor.description], rows()
        if self._purpose != "read":  # The connection is needed again, which it cannot be while rows are on their way.
            first = list(islice(found, 100))
            found.close()  # type: ignore[attr-defined]
            self.execute("rollback to savepoint asked")  # A function that it called may have written.
            return QueryResult(columns, iter(first))
        return QueryResult(columns, found)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        import pymysql

        try:
            yield
        except pymysql.Error as error:
            if self.is_transient(error):
                raise
            of_a_value = isinstance(error, pymysql.DataError) or error.args[0] == 1690  # Out of range.
            raise (ValueQueryError if of_a_value else QueryError)(error.args[-1]) from None

    def fitted(self, table: Table) -> Table:
        texts = [column for column in table.keys.columns if column.kind in ("text", "json")]
        room, columns = _ROW_CHARACTERS, []
        for column in table.columns:
            length = column.length
            if column in texts:
                length = min(length or 255, _KEY_CHARACTERS // len(texts))
            elif length and (length > 1000 or (room := room - length) < 0):
                length = None
            columns.append(replace(column, kind=_STORED_AS.get(column.kind, column.kind), length=length))
        return replace(table, columns=tuple(columns))

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        import polars as pl

        for column in self.fitted(table).keys.columns:
            if column.length:
                too_long = pl.col(column.name).str.len_chars() > column.length
                yield too_long, f"{column.name} is over the {column.length} characters that its key column holds"

    def columns(self, table: str) -> list[Column]:
        found = self.execute(
            "select column_name, data_type, column_type, is_nullable, character_maximum_length, numeric_precision, "
            "numeric_scale, collation_name from information_schema.columns "
            "where table_schema = database() and table_name = ? order by ordinal_position",
            [table],
        )
        columns = []
        for name, type_, whole_type, nullable, length, precision, scale, collation in found:
            if collation not in (None, *_EXACT):
                raise foreign_type(table, name, f"text that ignores letter case or trailing spaces ({collation})")
            if not (kind := _KINDS.get(type_) or _KINDS.get(whole_type)):
                raise foreign_type(table, name, whole_type)
            digits = (precision, scale) if kind == "decimal" else (0, 0)
            columns.append(Column(name, kind, nullable == "YES", length if type_ == "varchar" else None, *digits))
        return columns

    def type_of(self, column: Column) -> str:
        if column.kind == "decimal":
            return f"decimal({column.precision},{column.scale})"
        return f"varchar({column.length})" if column.length else _TYPES[column.kind]

    @property
    def _options(self) -> str:
        collation = _EXACT[0] if "MariaDB" in self._connection.get_server_info() else _EXACT[1]
        return f"engine = InnoDB default character set utf8mb4 collate {collation}"

    def create(self, table: Table) -> None:
        if not self.columns(table.name):
            parts = [self.definitions(self.fitted(table))]
            if table.key:
                parts.append(f"primary key ({self.names(table.key)})")
            parts += [f"index ({self.names(index)})" for index in table.indexes]
            self.execute(f"create table {self.quote(table.name)} ({', '.join(parts)}) {self._options}")

    def has_key(self, table: Table) -> bool:
        if table.key:
            return super().has_key(table)
        rolls_back = (
            "information_schema.tables where table_schema = database() and table_name = ? and engine = 'InnoDB'"
        )
        return super().has_key(table) and self.count(rolls_back, [table.name]) > 0

    def _unique_keys(self, table: str) -> list[Row]:
        return self.execute(
            "select index_name, column_name from information_schema.statistics "
            "where table_schema = database() and table_name = ? and non_unique = 0 and sub_part is null and "
            "(select engine from information_schema.tables where table_schema = database() and table_name = ?) = 'InnoDB'",
            [table, table],
        )

    def alter(self, table: str, before: Column | None, after: Column) -> None:
        self.execute(f"alter table {self.quote(table)} {'modify' if before else 'add'} column {self.definition(after)}")

    def _stage_ddl(self, name: str, table: Table) -> str:
        columns = ", ".join(f"{self.quote(column.name)} {self.type_of(column)}" for column in table.columns)
        # Without the index, a delete that looks for absent keys scans the stage once for each row.
        index = f", index ({self.names(table.key)})" if table.key else ""
        return f"create temporary table {name} ({columns}{index}) {self._options}"

    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        import polars as pl
        import pymysql

        for batch in batches:
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                # Quotes tell the text "NULL" from NULL.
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
                        f"load data local infile {self._connection.escape(file.name)} into table {name} character set utf8mb4 fields terminated by ',' "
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
                said = warnings[0][2] if warnings else f"it took {loaded:,} of {len(batch):,} rows"
                raise CouldNotRun(
                    f"The warehouse would have changed a value of {table.name}, so nothing was loaded: {said}."
                )

    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        changes = ", ".join(f"t.{name} = s.{name}" for name in values)
        compared = [self.quote(column.name) for column in table.compared]
        same = " and ".join(f"t.{name} <=> s.{name}" for name in compared)
        return f"update {self.quote(table.name)} t join {stage} s on {self.same_key(table, 't', 's')} set {changes} where not ({same})"

    def exact_grouping(self, column: Column) -> str:
        # A sort looks only at the start of a long text.
        name = self.quote(column.name)
        return f"sha2({name}, 256)" if column.kind == "text" else name

    def differs(self, was: str, now: str, column: Column) -> str:
        return f"not ({was} <=> {now})"
