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

_ROWS_READ_AT_ONCE = 100_000

Purpose = Literal["read", "stage", "write"]


@dataclass(frozen=True)
class Driver:
    connect: Callable[[], Any]  # Each call opens a DB-API connection, outside any pool.
    error: type[Exception]


def label_of(url: sa.URL) -> str:
    """Which warehouse this is, with nothing secret."""
    port = f":{url.port}" if url.port else ""
    return f"warehouse {url.host or 'localhost'}{port}/{url.database}"


def sqlalchemy_driver(url: sa.URL, connect: Callable[..., Any], **options: Any) -> Driver:
    """Has SQLAlchemy translate the URL into the driver's options, and passes those to `connect` with `options`."""
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)
    server = f"the {label_of(url)}"
    sa.event.listen(engine, "do_connect", lambda dialect, record, args, kwargs: connect(server, *args, **kwargs))

    def open_connection() -> Any:
        pooled = engine.raw_connection()
        connection = pooled.driver_connection
        pooled.detach()
        return connection

    return Driver(open_connection, engine.dialect.loaded_dbapi.Error)


class ServerSession(Session):
    """A session on a DB-API connection."""

    placeholder: ClassVar[str] = "%s"  # How the driver writes a parameter.
    extra: ClassVar[str]  # The extra that installs the driver.
    reusable: ClassVar[bool] = False  # Whether a commit frees the writer's lock, and `begin` clears earlier stages.

    def __init__(self, driver: Driver, connection: Any, batch_size: int, purpose: Purpose) -> None:
        self._connection, self._batch_size, self._stages = connection, batch_size, count()
        self._driver, self._purpose = driver, purpose

    @classmethod
    @abstractmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        """Raises ImportError if the driver is not installed."""

    @abstractmethod
    def begin(self) -> None:
        """A writer waits here until no other loader writes to this database. That also keeps load ids in order."""

    @staticmethod
    @abstractmethod
    def is_transient(error: Exception) -> bool: ...

    @contextmanager
    def _executed(self, sql: str, parameters: Sequence[object]) -> Iterator[Any]:
        with self._connection.cursor() as cursor:
            # No server stores NUL in text. A user's validator can put one into an error message.
            plain = [each.replace("\0", "\\0") if isinstance(each, str) else each for each in parameters]
            if plain:
                cursor.execute(sql.replace("?", self.placeholder), plain)
            else:
                cursor.execute(sql)
            yield cursor

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._executed(sql, parameters) as cursor:
            return list(map(tuple, cursor.fetchall())) if cursor.description else []

    def _change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """How many rows the statement wrote."""
        with self._executed(sql, parameters) as cursor:
            return int(cursor.rowcount)

    @abstractmethod
    def _unique_keys(self, table: Table) -> list[Row]:
        """Each unique index's name with each of its columns. It is empty for a table that cannot roll back."""

    def has_key(self, table: Table) -> bool:
        indexes: dict[object, set[str]] = {}
        for index, column in self._unique_keys(table):
            indexes.setdefault(index, set()).add(str(column).lower())
        if not table.key:
            return not indexes
        return {name.lower() for name in table.key} in indexes.values()

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, names = self.name_of(table), self.names(table.names)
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
    """For a server whose bulk load is part of the transaction, and so can fill any table."""

    @abstractmethod
    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        """Bulk loads the batches into an existing table."""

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
        # The table is temporary, so the server drops it, even after a crash.
        name = f"_stage_{next(self._stages)}"
        self.execute(self._stage_ddl(name, self.fitted(table)))
        self._copy(name, table, self._batches(table, files))
        yield name

    @abstractmethod
    def _stage_ddl(self, name: str, table: Table) -> str: ...

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        self._copy(self.name_of(table), table, self._batches(table, files))
