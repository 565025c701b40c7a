"""What the database servers have in common: a connection per transaction, one writer at a time, temporary stages."""

import re
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import sqlalchemy as sa

from platform_assets.core.errors import CouldNotRun, Dropped, MissingExtra
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Row, Session

if TYPE_CHECKING:
    import polars as pl

CONNECT_SECONDS = 15
# How long to wait for someone else's lock on a table. Every other loader waits meanwhile.
LOCK_SECONDS = 30

Purpose = Literal["read", "stage", "write"]


class ServerSession(Session):
    """Over a DB-API connection whose parameters are written `%s`."""

    driver: ClassVar[str]  # As SQLAlchemy names it.
    extra: ClassVar[str]  # The extra that installs it.
    connect_args: ClassVar[dict[str, Any]]

    def __init__(self, connection: Any, batch_size: int, purpose: Purpose) -> None:
        self._connection, self._batch_size, self._stages = connection, batch_size, count()
        self._purpose, self._changed = purpose, 0

    @abstractmethod
    def begin(self) -> None:
        """A writer waits here until no other loader writes to this database. That also keeps load ids in order."""

    @staticmethod
    @abstractmethod
    def is_transient(error: Exception) -> bool: ...

    @abstractmethod
    def _copy(self, name: str, table: Table, batches: Iterator["pl.DataFrame"]) -> None:
        """The bulk path into an existing table."""

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._connection.cursor() as cursor:
            # No server stores NUL in text. One can reach a message through a validator's own words.
            plain = [each.replace("\0", "\\0") if isinstance(each, str) else each for each in parameters]
            cursor.execute(sql.replace("?", "%s") if plain else sql, plain or None)
            self._changed = int(cursor.rowcount)
            return list(cursor.fetchall()) if cursor.description else []

    def _change(self, sql: str) -> int:
        self.execute(sql)
        return self._changed

    def _batches(self, table: Table, files: Sequence[Path]) -> Iterator["pl.DataFrame"]:
        import polars as pl
        import pyarrow.parquet as pq

        for path in files:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(self._batch_size, columns=table.names):
                    yield pl.DataFrame(batch).select(table.names)

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        # Temporary, so the server drops it when the connection ends, however that comes about.
        name = f"_stage_{next(self._stages)}"
        self.execute(self._stage_ddl(name, self.fitted(table)))
        self._copy(name, table, self._batches(table, files))
        yield name

    @abstractmethod
    def _stage_ddl(self, name: str, table: Table) -> str: ...

    @abstractmethod
    def _unique_keys(self, table: str) -> list[Row]:
        """Each unique index's name with each of its columns. Nothing, for a table that cannot roll back."""

    def has_key(self, table: Table) -> bool:
        found = self._unique_keys(table.name)
        keys = [{str(column).lower() for index, column in found if index == each} for each, _ in found]
        return {name.lower() for name in table.key} in keys

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        self._copy(self.quote(table.name), table, self._batches(table, files))

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, names = self.quote(table.name), self.names(table.names)
        values = [self.quote(name) for name in table.names if name not in table.key]
        updated = self._change(self._update(table, stage, values)) if values else 0
        inserted = self._change(
            f"insert into {target} ({names}) select {self.names(table.names, 's.')} from {stage} s "
            f"left join {target} t on {self.same_key(table, 't', 's')} where t.{self.quote(table.key[0])} is null"
        )
        return inserted, updated

    @abstractmethod
    def _update(self, table: Table, stage: str, values: Sequence[str]) -> str:
        """A statement that rewrites just the rows in which one of these quoted columns differs."""


class ServerWarehouse:
    def __init__(self, url: sa.URL, dialect: type[ServerSession], batch_size: int) -> None:
        self._url, self._dialect, self._batch_size = url, dialect, batch_size
        self._threads = threading.Lock()  # Our own writers wait here, and not on a connection each.
        try:
            self._engine = sa.create_engine(
                url.set(drivername=dialect.driver), poolclass=sa.NullPool, connect_args=dialect.connect_args
            )
        except ImportError:
            raise MissingExtra("DATABASE_URL", dialect.extra) from None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads, self._session("write") as session:
            yield session

    def reading(self, stages: bool = False) -> AbstractContextManager[Session]:
        return self._session("stage" if stages else "read")

    def release(self) -> None:
        """No connection is kept."""

    @contextmanager
    def _session(self, purpose: Purpose) -> Iterator[Session]:
        errors = self._engine.dialect.loaded_dbapi.Error
        try:
            pooled = self._engine.raw_connection()
            connection: Any = pooled.driver_connection
            pooled.detach()
            try:
                session = self._dialect(connection, self._batch_size, purpose)
                session.begin()
                yield session
                if purpose == "write":
                    connection.commit()
            finally:
                with suppress(errors):
                    connection.close()  # The server rolls back what is open, and frees the writer's lock.
        except errors as error:
            cause = str(error).partition("\n")[0].strip().rstrip(".")  # The lines after the first may quote rows.
            for secret in filter(None, [self._url.password, *self._url.normalized_query.get("password", ())]):
                cause = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", cause)
            place = (
                f"{self._url.host or 'localhost'}{f':{self._url.port}' if self._url.port else ''}/{self._url.database}"
            )
            if self._dialect.is_transient(error):
                raise Dropped(
                    f"The warehouse {place} is busy or not answering: {cause}. Check it, and DATABASE_URL."
                ) from None
            raise CouldNotRun(f"The warehouse {place} refused: {cause}.") from None
