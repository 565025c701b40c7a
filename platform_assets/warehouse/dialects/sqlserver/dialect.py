"""The SQL Server dialect. DDL is part of the transaction, and rows go in by bulk copy."""

import logging
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from platform_assets.warehouse.dialects.sqlserver import driver, types
from platform_assets.warehouse.dialects.sqlserver.read_only import require_query
from platform_assets.warehouse.parquet import plain_batches
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.sqlserver import EXACT_COLLATION, SYNTAX
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.server_session import ServerSession
from platform_assets.warehouse.session import QueryError, QueryResult, Row, ValueQueryError

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

_INDEXED = (
    "select i.name, c.name from sys.indexes i "
    "join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id "
    "join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id "
    "where i.object_id = object_id(?) and k.key_ordinal > 0 and {} order by k.key_ordinal"
)


class SQLServerSession(ServerSession):
    syntax, placeholder, extra = SYNTAX, "?", "sqlserver"
    driver_for = staticmethod(driver.driver_for)
    is_transient = staticmethod(driver.is_transient)

    def begin(self) -> None:
        # A server can be set to count no rows, and by default a transaction carries on after some errors.
        self.execute(f"set nocount off; set xact_abort on; set lock_timeout {LOCK_SECONDS * 1000}")
        # The lock belongs to the connection, so it outlasts the rollback that follows a failed audit.
        while self._purpose == "write":
            self.execute("exec sp_getapplock 'platform_assets', 'Exclusive', 'Session', 60000")
            if self.execute("select applock_mode('public', 'platform_assets', 'Session')") == [("Exclusive",)]:
                break
            log.info("Waiting for another loader to finish writing to the warehouse.")

    def query(self, sql: str) -> QueryResult:
        def page(size: int = 10_000) -> list[Row]:
            with self._query_errors():
                return list(map(tuple, cursor.fetchmany(size)))

        require_query(sql)
        cursor = self._connection.cursor()
        with self._query_errors():
            cursor.execute(sql)
        columns = [column[0] for column in cursor.description]
        if self._purpose == "read":
            return QueryResult(columns, chain.from_iterable(iter(page, [])))
        with cursor:  # The connection is needed again, and is busy while rows are streaming.
            return QueryResult(columns, iter(page(100)))

    @contextmanager
    def _query_errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver.error as error:
            if self.is_transient(error):
                raise
            self._connection.rollback()  # The server may have already. A load runs its audit before it writes any row.
            raise (ValueQueryError if driver.is_data_error(error) else QueryError)(str(error)) from None

    def type_of(self, column: Column) -> str:
        return types.type_of(column)

    def fitted(self, table: Table) -> Table:
        return types.fitted(table)

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        return types.unfit(table)

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        found = self.execute(  # In capitals, for a database whose names are case-sensitive.
            "select COLUMN_NAME, DATA_TYPE, IS_NULLABLE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, "
            "DATETIME_PRECISION, COLLATION_NAME from INFORMATION_SCHEMA.COLUMNS "
            "where TABLE_SCHEMA = coalesce(?, schema_name()) and TABLE_NAME = ? order by ORDINAL_POSITION",
            [schema, table],
        )
        return [types.column_of(table, described) for described in found]

    def definition(self, column: Column) -> str:
        collation = f" collate {EXACT_COLLATION}" if column.kind == "text" else ""
        return (
            f"{self.quote(column.name)} {self.type_of(column)}{collation} {'null' if column.nullable else 'not null'}"
        )

    def create(self, table: Table) -> None:
        if self.columns(table.name, table.schema):
            return
        if table.schema and not self.count("sys.schemas where name = ?", [table.schema]):
            self.execute(f"create schema {self.quote(table.schema)}")
        name, columns = self.name_of(table), self.definitions(self.fitted(table))
        key = f", primary key ({self.names(table.key)})" if table.key else ""
        self.execute(f"create table {name} ({columns}{key})")
        for index in table.indexes:
            self.execute(f"create index {self.quote('_'.join(('by', *index)))} on {name} ({self.names(index)})")

    def _unique_keys(self, table: Table) -> list[Row]:
        enforced = "i.is_unique = 1 and i.has_filter = 0 and i.is_disabled = 0 and i.ignore_dup_key = 0"
        return self.execute(_INDEXED.format(enforced), [self.name_of(table)])

    def alter(self, table: str, before: Column | None, after: Column, schema: str | None = None) -> None:
        alter = f"alter table {self.qualified(table, schema)}"
        if before is None:
            self.execute(f"{alter} add {self.definition(after)}")
            return
        key = self.execute(_INDEXED.format("i.is_primary_key = 1"), [self.qualified(table, schema)])
        steps = [f"alter column {self.definition(after)}"]
        names = [name for _, name in key]
        if before.name in names:  # A column cannot change while it is in the key.
            constraint = f"constraint {self.quote(key[0][0])}"
            steps = [f"drop {constraint}", *steps, f"add {constraint} primary key ({self.names(names)})"]
        for step in steps:
            self.execute(f"{alter} {step}")

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        # Bulk copy sees only a committed ##table, so a second connection makes one. The server drops it when that
        # connection ends, even after a crash.
        name, columns = f"##stage_{uuid.uuid4().hex}", self.fitted(table).columns
        if len(columns) == len(table.key):  # These may be the keys of bad rows, which can have any length.
            columns = tuple(replace(column, length=None) for column in columns)
        definitions = ", ".join(self.definition(replace(column, nullable=True)) for column in columns)
        with closing(self._driver.connect()) as owner:
            owner.autocommit = True
            with owner.cursor() as cursor:
                cursor.execute(f"create table {name} ({definitions})")
            driver.bulk_copy(owner, name, plain_batches(table, files, self._batch_size), self._batch_size)
            yield name

    def same_key(self, table: Table, left: str, right: str) -> str:
        texts = [self.quote(column.name) for column in table.keys.columns if column.kind in ("text", "json")]
        lengths = [f"datalength({left}.{name}) = datalength({right}.{name})" for name in texts]
        return " and ".join([super().same_key(table, left, right), *lengths])

    def exact_grouping(self, column: Column) -> str:
        name = self.quote(column.name)
        return f"{name}, datalength({name})" if column.kind == "text" else name

    def differs(self, was: str, now: str, column: Column) -> str:
        # `is distinct from` is new in SQL Server 2022. Only the length distinguishes "a " from "a".
        was = f"cast({was} as {self.type_of(replace(column, length=None))})"
        padded = f" or datalength({was}) <> datalength({now})" if column.kind == "text" else ""
        return f"({was} <> {now}{padded} or ({was} is null and {now} is not null) or ({was} is not null and {now} is null))"

    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        compared = {self.quote(column.name): column for column in self.fitted(table).compared}
        changes = ", ".join(f"{name} = s.{name}" for name in values)
        differs = " or ".join(self.differs(f"t.{name}", f"s.{name}", column) for name, column in compared.items())
        joined = f"{self.name_of(table)} t join {stage} s on {self.same_key(table, 't', 's')}"
        return f"update t set {changes} from {joined} where {differs}"
