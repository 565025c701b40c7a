"""What the dialects of database servers have in common: one writer at a time, temporary stages, the merge."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import sqlalchemy as sa

from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Row, Session

if TYPE_CHECKING:
    import polars as pl

CONNECT_SECONDS = 15
# How long to wait for someone else's lock on a table. Every other loader waits meanwhile.
LOCK_SECONDS = 30
_ROWS_READ_AT_ONCE = 100_000

Purpose = Literal["read", "stage", "write"]


@dataclass(frozen=True)
class Driver:
    connect: Callable[[], Any]  # Each call opens a DB-API connection, outside any pool.
    error: type[Exception]


class ServerSession(Session):
    """Over a DB-API connection."""

    mark: ClassVar[str] = "%s"  # How the driver writes a parameter.
    driver: ClassVar[str]  # As SQLAlchemy names it.
    extra: ClassVar[str]  # The extra that installs it.
    connect_args: ClassVar[dict[str, Any]]
    reusable: ClassVar[bool] = False  # Whether a commit frees the writer's lock, and `begin` clears earlier stages.

    def __init__(self, driver: Driver, connection: Any, batch_size: int, purpose: Purpose) -> None:
        self._connection, self._batch_size, self._stages = connection, batch_size, count()
        self._driver, self._purpose = driver, purpose

    @classmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        """Raises ImportError if the driver is not installed."""
        engine = sa.create_engine(url.set(drivername=cls.driver), poolclass=sa.NullPool, connect_args=cls.connect_args)

        def connect() -> Any:
            pooled = engine.raw_connection()
            connection = pooled.driver_connection
            pooled.detach()
            return connection

        return Driver(connect, engine.dialect.loaded_dbapi.Error)

    @abstractmethod
    def begin(self) -> None:
        """A writer waits here until no other loader writes to this database. That also keeps load ids in order."""

    @staticmethod
    @abstractmethod
    def is_transient(error: Exception) -> bool: ...

    @contextmanager
    def _ran(self, sql: str, parameters: Sequence[object]) -> Iterator[Any]:
        with self._connection.cursor() as cursor:
            # No server stores NUL in text. One can reach a message through a validator's own words.
            plain = [each.replace("\0", "\\0") if isinstance(each, str) else each for each in parameters]
            if plain:
                cursor.execute(sql.replace("?", self.mark), plain)
            else:
                cursor.execute(sql)
            yield cursor

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._ran(sql, parameters) as cursor:
            return list(map(tuple, cursor.fetchall())) if cursor.description else []

    def _change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """How many rows the statement wrote."""
        with self._ran(sql, parameters) as cursor:
            return int(cursor.rowcount)

    @abstractmethod
    def _unique_keys(self, table: str) -> list[Row]:
        """Each unique index's name with each of its columns. Nothing, for a table that cannot roll back."""

    def has_key(self, table: Table) -> bool:
        found = self._unique_keys(table.name)
        keys = [{str(column).lower() for index, column in found if index == each} for each, _ in found]
        return {name.lower() for name in table.key} in keys if table.key else not keys

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, names = self.quote(table.name), self.names(table.names)
        values = [self.quote(name) for name in table.names if name not in table.key]
        updated = self._change(self._update(table, stage, values)) if table.compared else 0
        inserted = self._change(
            f"insert into {target} ({names}) select {self.names(table.names, 's.')} from {stage} s "
            f"left join {target} t on {self.same_key(table, 't', 's')} where t.{self.quote(table.key[0])} is null"
        )
        return inserted, updated

    @abstractmethod
    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        """A statement that rewrites these quoted columns, in just the rows where one of `table.compared` differs."""


class CopyingSession(ServerSession):
    """For a server whose bulk path is part of the transaction, and so can fill any table."""

    @abstractmethod
    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        """The bulk path into an existing table."""

    def _batches(self, table: Table, files: Sequence[Path]) -> Iterator["pl.DataFrame"]:
        import polars as pl

        from platform_assets.storage.parquet import scan

        for rows in map(scan, files):
            # A slice reads whole row groups, so it is never much smaller than one.
            total, step = rows.select(pl.len()).collect().item(), max(self._batch_size, _ROWS_READ_AT_ONCE)
            for start in range(0, total, step):
                yield from rows.slice(start, step).select(table.names).collect().iter_slices(self._batch_size)

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        # Temporary, so the server drops it when the connection ends, however that comes about.
        name = f"_stage_{next(self._stages)}"
        self.execute(self._stage_ddl(name, self.fitted(table)))
        self._copy(name, table, self._batches(table, files))
        yield name

    @abstractmethod
    def _stage_ddl(self, name: str, table: Table) -> str: ...

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        self._copy(self.quote(table.name), table, self._batches(table, files))
