"""The embedded warehouse: one DuckDB file, which only one process at a time may open for writing."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from platform_assets.core.errors import CouldNotRun, Unavailable
from platform_assets.core.queries import read_parquet
from platform_assets.warehouse.schema import Column, Kind, Table
from platform_assets.warehouse.session import Answer, QueryError, Row, Session

log = logging.getLogger(__name__)

# DuckDB spills to disk past this, so a load's memory does not follow the size of its file.
MEMORY_LIMIT = "400MB"
# Opening and closing the file costs more than loading a small file, so a writer keeps it this long.
KEEP_SECONDS = 3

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


class DuckDBSession(Session):
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._stages = count()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def ask(self, sql: str) -> Answer:
        def page() -> list[Row]:
            with _refusals():
                return result.fetchmany(10_000)

        with _refusals():
            if [statement.type for statement in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise QueryError("Only one query that reads can be run here, such as a SELECT.")
            result = self._connection.execute(sql)
        return Answer([column[0] for column in result.description], chain.from_iterable(iter(page, [])))

    def columns(self, table: str) -> list[Column]:
        ours = "database_name = current_database() and schema_name = current_schema()"
        if not self.count(f"duckdb_tables() where {ours} and lower(table_name) = lower(?)", [table]):
            return []
        described = self.execute(f"describe {self.quote(table)}")
        return [self._column(table, name, type_, nullable == "YES") for name, type_, nullable, *_ in described]

    def _column(self, table: str, name: str, type_: str, nullable: bool) -> Column:
        if decimal := re.fullmatch(r"DECIMAL\((\d+),\s*(\d+)\)", type_):
            return Column(name, "decimal", nullable, precision=int(decimal[1]), scale=int(decimal[2]))
        if type_ not in _KINDS:
            raise CouldNotRun(
                f"Column {name} of table {table} is {type_}, a type that no model field gives. "
                "Rename that table, or choose another table_name."
            )
        return Column(name, _KINDS[type_], nullable)

    def type_of(self, column: Column) -> str:
        return f"DECIMAL({column.precision},{column.scale})" if column.kind == "decimal" else _TYPES[column.kind]

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        name = f"_stage_{next(self._stages)}"
        self.execute(f"create temp view {name} as select {self.names(table.names)} from {read_parquet(files)}")
        yield name
        self.execute(f"drop view {name}")  # After an error, the rollback drops it.

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, same_key = self.quote(table.name), self.same_key(table, "t", "s")
        insert = f"insert into {target} ({self.names(table.names)}) select * from {stage} s"
        if not self.execute(f"select 1 from {target} limit 1"):
            return self.execute(insert)[0][0], 0
        updated = 0
        if values := [self.quote(name) for name in table.names if name not in table.key]:
            changes = ", ".join(f"{name} = s.{name}" for name in values)
            differs = " or ".join(f"t.{name} is distinct from s.{name}" for name in values)
            update = f"update {target} t set {changes} from {stage} s where {same_key} and ({differs})"
            updated = self.execute(update)[0][0]
        return self.execute(f"{insert} anti join {target} t on {same_key}")[0][0], updated


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise QueryError(str(error)) from None


class DuckDBWarehouse:
    def __init__(self, path: Path, wait_seconds: float) -> None:
        self._path, self._wait_seconds = path, wait_seconds
        self._threads = threading.RLock()
        self._processes = FileLock(path.parent / ".work" / "warehouse.lock", thread_local=False)
        self._kept: duckdb.DuckDBPyConnection | None = None
        self._kept_since = 0.0

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads:
            connection = self._kept or self._open_to_write()
            try:
                connection.begin()
                yield DuckDBSession(connection)
                connection.commit()
            except BaseException as error:
                self.release()
                if isinstance(error, duckdb.Error):
                    raise CouldNotRun(f"The warehouse {self._path} could not take the change: {error}") from error
                raise
            if time.monotonic() - self._kept_since > KEEP_SECONDS:
                self.release()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._threads:
            if self._kept:
                yield DuckDBSession(self._kept)
                return
            with self._connect(read_only=True) if self._path.exists() else duckdb.connect() as connection:
                connection.execute("set TimeZone = 'UTC'")
                yield DuckDBSession(connection)

    def release(self) -> None:
        with self._threads:
            if self._kept:
                connection, self._kept = self._kept, None
                try:
                    connection.close()
                finally:
                    self._processes.release()

    def _open_to_write(self) -> duckdb.DuckDBPyConnection:
        # Our own writers queue here for as long as it takes. The bounded wait is for other programs.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._processes.acquire(timeout=2)
        except Timeout:
            log.info("Waiting for another run to finish writing to the warehouse.")
            self._processes.acquire()
        try:
            self._kept = self._connect(read_only=False)
        except BaseException:
            self._processes.release()
            raise
        self._kept.execute(f"set TimeZone = 'UTC'; set memory_limit = '{MEMORY_LIMIT}'")
        self._kept_since = time.monotonic()
        return self._kept

    def _connect(self, read_only: bool) -> duckdb.DuckDBPyConnection:
        def attempt() -> duckdb.DuckDBPyConnection:
            try:
                return duckdb.connect(self._path, read_only=read_only)
            except duckdb.Error as error:
                if "lock" not in str(error) and not isinstance(error, duckdb.ConnectionException):
                    raise CouldNotRun(f"The warehouse {self._path} cannot be opened: {error}") from None
                holder = re.search(r"held in (.*?\(PID \d+\))", str(error))
                raise Unavailable(
                    f"{self._path} is open in {holder[1] if holder else 'another connection'}, and was still after "
                    f"{self._wait_seconds:g} s. Close that connection or let it finish, then try again."
                ) from None

        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=stop_after_delay(self._wait_seconds),
            wait=wait_exponential(multiplier=0.02, max=0.1),
            reraise=True,
        )(attempt)
