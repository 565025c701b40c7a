"""The DuckDB dialect."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import duckdb

from platform_assets.core.queries import read_parquet
from platform_assets.warehouse.schema import Column, Kind, Table
from platform_assets.warehouse.session import (
    NotAQuery,
    QueryError,
    QueryResult,
    Row,
    Session,
    ValueQueryError,
    foreign_type,
)

_TYPES: dict[Kind, str] = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "float": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "json": "JSON",
}
_KINDS = {name: kind for kind, name in _TYPES.items()}

# The columns of the tables that have been asked about, until a statement that may change one.
Catalog = dict[str, list[Column]]
_KEEPS_TABLES = re.compile(r"(select|describe|insert|update|delete|create temp view|drop view) ")


def duckdb_type(column: Column) -> str:
    return f"DECIMAL({column.precision},{column.scale})" if column.kind == "decimal" else _TYPES[column.kind]


class DuckDBSession(Session):
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, in_transaction: bool = False, catalog: Catalog | None = None
    ) -> None:
        self._connection, self._in_transaction = connection, in_transaction
        self._stages, self._catalog = count(), {} if catalog is None else catalog

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        if not _KEEPS_TABLES.match(sql):
            self._catalog.clear()
        return self._connection.execute(sql, parameters).fetchall()

    def query(self, sql: str) -> QueryResult:
        def page() -> list[Row]:
            with self._refusals():
                return result.fetchmany(10_000)

        with self._refusals():
            if [statement.type for statement in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise NotAQuery
            result = self._connection.execute(sql)
        return QueryResult([column[0] for column in result.description], chain.from_iterable(iter(page, [])))

    def columns(self, table: str) -> list[Column]:
        if table not in self._catalog:
            self._catalog[table] = self._describe(table)
        return list(self._catalog[table])

    def _describe(self, table: str) -> list[Column]:
        ours = "database_name = current_database() and schema_name = current_schema()"
        if not self.count(f"duckdb_tables() where {ours} and lower(table_name) = lower(?)", [table]):
            return []
        described = self.execute(f"describe {self.quote(table)}")
        return [self._column(table, name, type_, nullable == "YES") for name, type_, nullable, *_ in described]

    def _column(self, table: str, name: str, type_: str, nullable: bool) -> Column:
        if decimal := re.fullmatch(r"DECIMAL\((\d+),\s*(\d+)\)", type_):
            return Column(name, "decimal", nullable, precision=int(decimal[1]), scale=int(decimal[2]))
        if type_ not in _KINDS:
            raise foreign_type(table, name, type_)
        return Column(name, _KINDS[type_], nullable)

    def type_of(self, column: Column) -> str:
        return duckdb_type(column)

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        name = f"_stage_{next(self._stages)}"
        self.execute(f"create temp view {name} as select {self.names(table.names)} from {read_parquet(files)}")
        yield name
        self.execute(f"drop view if exists {name}")  # After an error, the rollback drops it.

    def create(self, table: Table) -> None:
        # No primary key: DuckDB holds its index in memory, and building it more than doubles the time of a merge.
        # The grain check and the merge keep keys unique.
        self.execute(f"create table if not exists {self.quote(table.name)} ({self.definitions(table)})")

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, same_key = self.quote(table.name), self.same_key(table, "t", "s")
        updated = 0
        if compared := [self.quote(column.name) for column in table.compared]:
            values = [self.quote(name) for name in table.names if name not in table.key]
            changes = ", ".join(f"{name} = s.{name}" for name in values)
            differs = " or ".join(f"t.{name} is distinct from s.{name}" for name in compared)
            update = f"update {target} t set {changes} from {stage} s where {same_key} and ({differs})"
            updated = self.execute(update)[0][0]
        return self.execute(f"{self._insert(table, stage)} anti join {target} t on {same_key}")[0][0], updated

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        with self.stage(table, files) as stage:
            self.execute(self._insert(table, stage))

    def _insert(self, table: Table, stage: str) -> str:
        return f"insert into {self.quote(table.name)} ({self.names(table.names)}) select * from {stage} s"

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except duckdb.DataError as error:
            if self._in_transaction:  # DuckDB has no savepoints. A load asks before it writes any row.
                self._connection.rollback()
                self._catalog.clear()
                self._connection.begin()
            raise ValueQueryError(str(error)) from None
        except duckdb.Error as error:
            raise QueryError(str(error)) from None
