"""PostgreSQL. DDL is part of the transaction, and rows go in by COPY."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from platform_assets.warehouse.schema import Column, Kind, Table
from platform_assets.warehouse.server_session import CONNECT_SECONDS, LOCK_SECONDS, CopyingSession
from platform_assets.warehouse.session import QueryError, QueryResult, Row, ValueQueryError, foreign_type

if TYPE_CHECKING:
    import polars as pl

_WRITERS_LOCK = 0x706C_6174_666F_726D  # Any number that no other program takes an advisory lock on.
_MAX_KEY_BYTES = 2000  # A B-tree entry holds about 2,700.

_TYPES: dict[Kind, str] = {
    "text": "text",
    "integer": "bigint",
    "float": "double precision",
    "boolean": "boolean",
    "date": "date",
    "time": "time without time zone",
    "timestamp": "timestamp without time zone",
    "instant": "timestamp with time zone",
    "json": "jsonb",
}
_KINDS: dict[str, Kind] = {name: kind for kind, name in _TYPES.items()} | {
    "character varying": "text",
    "numeric": "decimal",
}

_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


def _copy_text(rows: "pl.DataFrame") -> io.BytesIO:
    """COPY's text format, which the server takes in two thirds of the time of CSV."""
    import polars as pl

    needy = rows.select(pl.col(pl.String).str.contains(r"[\\\t\n\r]").any())
    rows = rows.with_columns(rows[each.name].str.replace_many(_ESCAPES) for each in needy if each.item())
    rows.write_csv(text := io.BytesIO(), include_header=False, separator="\t", quote_style="never", null_value=r"\N")
    return text


class PostgreSQLSession(CopyingSession):
    driver, extra = "postgresql+psycopg", "postgres"
    connect_args: ClassVar[dict[str, Any]] = {
        "connect_timeout": CONNECT_SECONDS,
        "client_encoding": "utf8",
        "keepalives_idle": 30,
        "prepare_threshold": None,  # A prepared plan breaks when its table changes, and behind some poolers.
    }
    reusable = True

    def begin(self) -> None:
        self.execute("set transaction isolation level read committed; set timezone = 'UTC'")
        if self._purpose == "write":
            # Or a machine that vanished would keep the writers' lock for over two hours.
            self.execute("set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3")
            self.execute(f"discard temp; select pg_advisory_xact_lock({_WRITERS_LOCK})")
            # There is one writer at a time. With the defaults, its join and its index spill to disk early.
            self.execute("set local work_mem = '64MB'; set local maintenance_work_mem = '256MB'; set local jit = off")
        self.execute(f"set local lock_timeout = '{LOCK_SECONDS}s'")

    @staticmethod
    def is_transient(error: Exception) -> bool:
        import psycopg

        # Class 08 is a broken connection, 57P a server going down, 40 a deadlock. A failure to connect has no code.
        state = getattr(error, "sqlstate", None)
        lost = isinstance(error, psycopg.OperationalError) and not state and "FATAL" not in str(error)
        return (
            lost
            or "database system is" in str(error)
            or (state or "").startswith(("08", "57P", "40", "53300", "55P03"))
        )

    def query(self, sql: str) -> QueryResult:
        # A named cursor streams, and the server takes nothing but one query for it.
        def rows() -> Iterator[Row]:
            with self._refusals():
                yield from cursor

        from psycopg.types.string import TextLoader

        cursor = self._connection.cursor(name=f"asked_{next(self._stages)}")
        cursor.itersize = 10_000
        for kind in ("json", "jsonb"):
            cursor.adapters.register_loader(kind, TextLoader)  # Or its numbers would pass through floats.
        self.execute("savepoint asked; set local transaction_read_only = on")
        with self._refusals():
            cursor.execute(sql)
        answer = QueryResult([column.name for column in cursor.description], rows())
        if self._purpose != "read":
            answer = QueryResult(answer.columns, iter(list(islice(answer.rows, 100))))
            cursor.close()
            self.execute("rollback to savepoint asked")
        return answer

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        import psycopg

        try:
            yield
        except psycopg.Error as error:
            if self.is_transient(error):
                raise
            self.execute("rollback to savepoint asked")
            said = error.diag.message_primary or str(error)
            raise (ValueQueryError if isinstance(error, psycopg.DataError) else QueryError)(said) from None

    def columns(self, table: str) -> list[Column]:
        found = self.execute(
            "select column_name, data_type, is_nullable, character_maximum_length, numeric_precision, numeric_scale, "
            "coalesce((select bool_and(collisdeterministic) from pg_collation where collname = collation_name), true) "
            "from information_schema.columns where table_schema = current_schema() and table_name = ? "
            "order by ordinal_position",
            [table],
        )
        columns = []
        for name, type_, nullable, length, precision, scale, tells_case in found:
            if type_ not in _KINDS or not tells_case or (type_ == "numeric" and not precision):
                raise foreign_type(table, name, type_ if tells_case else "text that ignores letter case")
            digits = (precision, scale) if type_ == "numeric" else (0, 0)
            columns.append(Column(name, _KINDS[type_], nullable == "YES", length, *digits))
        return columns

    def type_of(self, column: Column) -> str:
        if column.kind == "decimal":
            return f"numeric({column.precision},{column.scale})"
        return f"varchar({column.length})" if column.length else _TYPES[column.kind]

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        import polars as pl

        for column in table.columns:
            if column.kind in ("text", "json"):
                nul = "\x00" if column.kind == "text" else r"(^|[^\\])(\\\\)*\\u0000"
                yield (
                    pl.col(column.name).str.contains(nul),
                    f"{column.name} holds a NUL character, which PostgreSQL cannot store",
                )
        if texts := [pl.col(column.name).str.len_bytes() for column in table.keys.columns if column.kind == "text"]:
            yield (
                pl.sum_horizontal(texts) > _MAX_KEY_BYTES,
                f"the grain is over the {_MAX_KEY_BYTES:,} bytes that a key may have",
            )

    def create(self, table: Table) -> None:
        if not self.columns(table.name):
            name = self.quote(table.name)
            key = f", primary key ({self.names(table.key)})" if table.key else ""
            self.execute(f"create table {name} ({self.definitions(table)}{key})")
            for index in table.indexes:
                self.execute(f"create index on {name} ({self.names(index)})")

    def _unique_keys(self, table: str) -> list[Row]:
        return self.execute(
            "select indexrelid, attname from pg_index left join pg_attribute on attrelid = indrelid and attnum = any(indkey) "
            "where indrelid = ?::regclass and indisunique and indpred is null",
            [self.quote(table)],
        )

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        if not table.key:
            super().fill(table, files)
            return
        # Building the index once, after the rows, is several times quicker than keeping it up for each.
        name = self.quote(table.name)
        ((key,),) = self.execute(
            "select conname from pg_constraint where conrelid = ?::regclass and contype = 'p'", [name]
        )
        self.execute(f"alter table {name} drop constraint {self.quote(key)}")
        super().fill(table, files)
        self.execute(f"alter table {name} add primary key ({self.names(table.key)})")

    def _stage_ddl(self, name: str, table: Table) -> str:
        return f"create temporary table {name} ({', '.join(f'{self.quote(c.name)} {self.type_of(c)}' for c in table.columns)})"

    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        def next_text() -> io.BytesIO | None:
            return None if (batch := next(batches, None)) is None else _copy_text(batch)

        with (
            self._connection.cursor() as cursor,
            cursor.copy(f"copy {name} ({self.names(table.names)}) from stdin") as copy,
            ThreadPoolExecutor(1) as thread,
        ):
            coming = thread.submit(next_text)
            while text := coming.result():
                coming = thread.submit(next_text)  # While the server works on this one.
                copy.write(text.getbuffer())
        if name.startswith("_stage"):
            # Autovacuum cannot see a temporary table.
            self.execute(f"analyze {name} ({self.names(table.key or table.names[:1])})")

    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        changes = ", ".join(f"{name} = s.{name}" for name in values)
        compared = [self.quote(column.name) for column in table.compared]
        differs = " or ".join(f"t.{name} is distinct from s.{name}" for name in compared)
        return f"update {self.quote(table.name)} t set {changes} from {stage} s where {self.same_key(table, 't', 's')} and ({differs})"
