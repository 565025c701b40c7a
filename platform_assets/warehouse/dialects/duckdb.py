"""The DuckDB dialect."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import duckdb

from platform_assets.core.queries import read_parquet, row_digest
from platform_assets.core.wording import quoted
from platform_assets.warehouse.dialects import duckdb_wide_rows
from platform_assets.warehouse.primitives.duckdb import SYNTAX
from platform_assets.warehouse.schema import KINDS, Column, Table
from platform_assets.warehouse.session import (
    NotAQuery,
    QueryError,
    QueryResult,
    Row,
    Session,
    ValueQueryError,
    unsupported_type,
)

_KINDS = {SYNTAX.types[kind]: kind for kind in KINDS if kind != "decimal"}

# Caches the columns of each table, by schema and name, until a statement runs that may change a table's definition.
Catalog = dict[tuple[str | None, str], list[Column]]
_NOT_DDL = re.compile(r"(select|describe|insert|update|delete|create temp view|drop view) ")


def duckdb_type(column: Column) -> str:
    if column.kind == "decimal":
        return SYNTAX.decimal_type(column.precision, column.scale)
    return SYNTAX.types[column.kind]


log = logging.getLogger(__name__)

# The types whose values Python cannot hold exactly.
_INEXACT = {"INTERVAL": "a month is given as 30 days", "TIMESTAMP_NS": "times are cut to microseconds"}


class DuckDBSession(Session):
    syntax = SYNTAX
    wide_vector_mb = 0  # Once this is set, the connection has settings that suit no other transaction.

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, in_transaction: bool = False, catalog: Catalog | None = None
    ) -> None:
        self._connection, self._in_transaction = connection, in_transaction
        self._stages, self._catalog = count(), {} if catalog is None else catalog

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        if not _NOT_DDL.match(sql):
            self._catalog.clear()
        return self._connection.execute(sql, parameters).fetchall()

    def query(self, sql: str) -> QueryResult:
        def page() -> list[Row]:
            with self._query_errors():
                return result.fetchmany(10_000)

        with self._query_errors():
            if [statement.type for statement in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise NotAQuery
            result = self._connection.execute(sql)
        for name, kind, *_ in result.description:
            for inexact, change in _INEXACT.items():
                if inexact in str(kind):
                    log.warning("In %s, %s. For the exact value, cast it to text.", quoted(name), change)
        return QueryResult([column[0] for column in result.description], chain.from_iterable(iter(page, [])))

    def qualified(self, table: str, schema: str | None = None) -> str:
        return f"{self._qualified_schema(schema)}.{self.quote(table)}" if schema else self.quote(table)

    def _qualified_schema(self, schema: str) -> str:
        """Includes the database, because DuckDB finds a schema ambiguous if a database has the same name."""
        ((database,),) = self.execute("select current_database()")
        return f"{self.quote(database)}.{self.quote(schema)}"

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        if (schema, table) not in self._catalog:
            self._catalog[schema, table] = self._describe(table, schema)
        return list(self._catalog[schema, table])

    def _describe(self, table: str, schema: str | None) -> list[Column]:
        in_schema = "database_name = current_database() and lower(schema_name) = lower(coalesce(?, current_schema()))"
        if not self.count(f"duckdb_tables() where {in_schema} and lower(table_name) = lower(?)", [schema, table]):
            return []
        described = self.execute(f"describe {self.qualified(table, schema)}")
        return [self._column(table, name, type_, nullable == "YES") for name, type_, nullable, *_ in described]

    def _column(self, table: str, name: str, type_: str, nullable: bool) -> Column:
        decimal = re.fullmatch(r"DECIMAL\((\d+),\s*(\d+)\)", type_)
        if decimal:
            return Column(name, "decimal", nullable, precision=int(decimal[1]), scale=int(decimal[2]))
        if type_ not in _KINDS:
            raise unsupported_type(table, name, type_)
        return Column(name, _KINDS[type_], nullable)

    def type_of(self, column: Column) -> str:
        return duckdb_type(column)

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        if self._in_transaction and (vector_mb := duckdb_wide_rows.wide_vector_mb(files)):
            self.wide_vector_mb = max(self.wide_vector_mb, vector_mb)
            self.execute(duckdb_wide_rows.SKIP_LOG)
        name = f"_stage_{next(self._stages)}"
        self.execute(f"create temp view {name} as select {self.names(table.names)} from {read_parquet(files)}")
        yield name
        self.execute(f"drop view if exists {name}")  # After an error, the rollback drops it.

    def create(self, table: Table) -> None:
        if table.schema:
            self.execute(f"create schema if not exists {self._qualified_schema(table.schema)}")
        # The table has no primary key, because DuckDB holds its index in memory, and building it more than doubles
        # the time of a merge. The grain check and the merge keep keys unique.
        self.execute(f"create table if not exists {self.name_of(table)} ({self.definitions(table)})")

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, same_key = self.name_of(table), self.same_key(table, "t", "s")
        if self.wide_vector_mb:
            self.execute(duckdb_wide_rows.room_to_merge(self.wide_vector_mb))
        updated = 0
        compared = [self.quote(column.name) for column in table.compared]
        if compared:
            values = [self.quote(name) for name in table.names if name not in table.key]
            changes = ", ".join(f"{name} = s.{name}" for name in values)
            differs = " or ".join(f"t.{name} is distinct from s.{name}" for name in compared)
            update = f"update {target} t set {changes} from {stage} s where {same_key} and ({differs})"
            updated = self.execute(update)[0][0]
        inserted = self.execute(f"{self._insert(table, stage)} anti join {target} t on {same_key}")[0][0]
        return inserted, updated

    def has_same_checksum(self, table: Table, stage: str) -> bool:
        """Unlike a join of whole rows, this takes little memory."""
        if not set(table.names) <= {column.name for column in self.columns(table.name, table.schema)}:
            return False
        checksum = f"select count(*), sum(cast({row_digest(table.names)} >> 64 as ubigint)) from"
        return self.execute(f"{checksum} {stage}") == self.execute(f"{checksum} {self.name_of(table)}")

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        with self.stage(table, files) as stage:
            self.execute(self._insert(table, stage))

    def _insert(self, table: Table, stage: str) -> str:
        return f"insert into {self.name_of(table)} ({self.names(table.names)}) select * from {stage} s"

    @contextmanager
    def _query_errors(self) -> Iterator[None]:
        try:
            yield
        except duckdb.DataError as error:
            if self._in_transaction:  # DuckDB has no savepoints. A load runs its audit before it writes any row.
                self._connection.rollback()
                self._catalog.clear()
                self._connection.begin()
            raise ValueQueryError(str(error)) from None
        except duckdb.Error as error:
            raise QueryError(str(error)) from None
