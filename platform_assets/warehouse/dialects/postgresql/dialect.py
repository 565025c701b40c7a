"""The PostgreSQL dialect. DDL is part of the transaction, and rows go in by COPY."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from platform_assets.warehouse.dialects.postgresql import types
from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.postgresql import SYNTAX, connect
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.server_session import CopyingSession, Driver, sqlalchemy_driver
from platform_assets.warehouse.session import QueryError, QueryResult, Row, ValueQueryError

if TYPE_CHECKING:
    import polars as pl

_WRITERS_LOCK = 0x706C_6174_666F_726D  # Any number that no other program takes an advisory lock on.


class PostgreSQLSession(CopyingSession):
    syntax, extra = SYNTAX, "postgres"
    reusable = True
    nul_error = types.NUL_ERROR
    stage_options = "on commit drop"

    @classmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        return sqlalchemy_driver(url.set(drivername="postgresql+psycopg"), connect)

    def begin(self) -> None:
        # Nothing may outlive the transaction, since a pooler then hands the server's connection to another client.
        self.execute("set transaction isolation level read committed; set local timezone = 'UTC'")
        if self._purpose == "write":
            # Without keepalives, a machine that vanished would keep the writers' lock for over two hours.
            self.execute(
                "set local tcp_keepalives_idle = 30; set local tcp_keepalives_interval = 10; "
                "set local tcp_keepalives_count = 3"
            )
            self.execute(f"discard temp; select pg_advisory_xact_lock({_WRITERS_LOCK})")
            # There is one writer at a time. With the defaults, its join and its index spill to disk early.
            self.execute("set local work_mem = '64MB'; set local maintenance_work_mem = '256MB'; set local jit = off")
            # The default suits spinning disks, and has a few thousand keys found by scanning millions of rows.
            self.execute("set local random_page_cost = 1.1")
        self.execute(f"set local lock_timeout = '{LOCK_SECONDS}s'")

    @staticmethod
    def is_transient(error: Exception) -> bool:
        from platform_assets.core.connections.postgresql import is_unavailable

        # Class 40 is a deadlock, and 55P03 a lock that was waited for in vain.
        return is_unavailable(error) or (getattr(error, "sqlstate", None) or "").startswith(("40", "55P03"))

    def query(self, sql: str) -> QueryResult:
        # A named cursor streams, and the server takes nothing but one query for it.
        def rows() -> Iterator[Row]:
            with self._query_errors():
                yield from cursor

        from psycopg.types.string import TextLoader

        cursor = self._connection.cursor(name=f"query_{next(self._stages)}")
        cursor.itersize = 10_000
        for kind in ("json", "jsonb"):
            cursor.adapters.register_loader(kind, TextLoader)  # Otherwise its numbers would pass through floats.
        self.execute("savepoint user_query; set local transaction_read_only = on")
        with self._query_errors():
            cursor.execute(sql)
        result = QueryResult([column.name for column in cursor.description], rows())
        if self._purpose != "read":
            result = QueryResult(result.columns, iter(list(islice(result.rows, 100))))
            cursor.close()
            self.execute("rollback to savepoint user_query")
        return result

    @contextmanager
    def _query_errors(self) -> Iterator[None]:
        import psycopg

        try:
            yield
        except psycopg.Error as error:
            if self.is_transient(error):
                raise
            self.execute("rollback to savepoint user_query")
            message = error.diag.message_primary or str(error)
            raise (ValueQueryError if isinstance(error, psycopg.DataError) else QueryError)(message) from None

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        found = self.execute(
            "select column_name, data_type, is_nullable, character_maximum_length, numeric_precision, numeric_scale, "
            "coalesce((select bool_and(collisdeterministic) from pg_collation where collname = collation_name), true) "
            "from information_schema.columns where table_schema = coalesce(?, current_schema()) and table_name = ? "
            "order by ordinal_position",
            [schema, table],
        )
        return [types.column_of(table, described) for described in found]

    def type_of(self, column: Column) -> str:
        return types.type_of(column)

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        return types.unfit(table)

    def create(self, table: Table) -> None:
        if self.columns(table.name, table.schema):
            return
        # `if not exists` would need the right to create a schema even when the schema is there.
        if table.schema and not self.count("pg_namespace where nspname = ?", [table.schema]):
            self.execute(f"create schema {self.quote(table.schema)}")
        name = self.name_of(table)
        key = f", primary key ({self.names(table.key)})" if table.key else ""
        self.execute(f"create table {name} ({self.definitions(table)}{key})")
        for index in table.indexes:
            self.execute(f"create index on {name} ({self.names(index)})")

    def dependents(self, table: Table, column: str | None = None) -> list[str]:
        # A view depends on a table through its rule. A table's own triggers and policies are dropped with it.
        blocks_drop = "d.deptype = 'n' and r.ev_class <> d.refobjid"
        blocks_change = (
            "a.attname = ? and d.classid in ('pg_rewrite'::regclass, 'pg_trigger'::regclass, 'pg_policy'::regclass)"
        )
        found = self.execute(
            "select distinct case when r.rulename = '_RETURN' then pg_describe_object('pg_class'::regclass, r.ev_class, 0) "
            "else pg_describe_object(d.classid, d.objid, 0) end from pg_depend d "
            "left join pg_rewrite r on d.classid = 'pg_rewrite'::regclass and r.oid = d.objid "
            "left join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid "
            "where d.refclassid = 'pg_class'::regclass and d.refobjid = ?::regclass "
            f"and {blocks_change if column else blocks_drop} order by 1",
            [self.name_of(table), column] if column else [self.name_of(table)],
        )
        return [description for (description,) in found]

    def _unique_keys(self, table: Table) -> list[Row]:
        return self.execute(
            "select indexrelid, attname from pg_index left join pg_attribute on attrelid = indrelid and attnum = any(indkey) "
            "where indrelid = ?::regclass and indisunique and indpred is null",
            [self.name_of(table)],
        )

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        if not table.key:
            super().fill(table, files)
            return
        # Building the index once, after the rows, is several times quicker than updating it for each row.
        name = self.name_of(table)
        ((key,),) = self.execute(
            "select conname from pg_constraint where conrelid = ?::regclass and contype = 'p'", [name]
        )
        self.execute(f"alter table {name} drop constraint {self.quote(key)}")
        super().fill(table, files)
        self.execute(f"alter table {name} add primary key ({self.names(table.key)})")

    def already_stored(self, table: Table, file: Path) -> "pl.Series | None":
        from platform_assets.warehouse.dialects.postgresql import stored_rows

        return stored_rows.find(self, table, self._batches(table, [file]))

    def _stage_ddl(self, name: str, table: Table) -> str:
        columns = ", ".join(f"{self.quote(column.name)} {self.type_of(column)}" for column in table.columns)
        return f"create temporary table {name} ({columns}) {self.stage_options}"

    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        from platform_assets.warehouse.dialects.postgresql.copy_format import copy_text

        def next_text() -> io.BytesIO | None:
            batch = next(batches, None)
            return None if batch is None else copy_text(batch)

        with (
            self._connection.cursor() as cursor,
            cursor.copy(f"copy {name} ({self.names(table.names)}) from stdin") as copy,
            ThreadPoolExecutor(1) as thread,
        ):
            pending = thread.submit(next_text)
            while text := pending.result():
                pending = thread.submit(next_text)  # The next batch is rendered while the server loads this one.
                copy.write(text.getbuffer())
        if name.startswith("_stage"):
            # Autovacuum cannot see a temporary table.
            self.execute(f"analyze {name} ({self.names(table.key or table.names[:1])})")

    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        changes = ", ".join(f"{name} = s.{name}" for name in values)
        compared = [self.quote(column.name) for column in table.compared]
        differs = " or ".join(f"t.{name} is distinct from s.{name}" for name in compared)
        return f"update {self.name_of(table)} t set {changes} from {stage} s where {self.same_key(table, 't', 's')} and ({differs})"
