"""Dagster's default storage, in the same SQLite files and tables, with pooled connections and a faster start.

Dagster makes a new engine for each statement, syncs the disk after each, and loads all of Alembic's scripts several times
for each file that it opens. None of that has a setting, so these classes override private methods. They
halve the CPU time of publishing a year of days, and save about a fifth of a small ingest's.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dagster import EventLogEntry
from dagster._core.storage.event_log import SqlEventLogStorageMetadata, SqliteEventLogStorage
from dagster._core.storage.runs import RunStorageSqlMetadata, SqliteRunStorage
from dagster._core.storage.schedules import ScheduleStorageSqlMetadata, SqliteScheduleStorage
from dagster._core.storage.sql import ALEMBIC_SCRIPTS_LOCATION
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

from platform_assets.core.errors import CouldNotRun
from platform_assets.defs.migration import check_events

_WAIT_SECONDS = 60
# The `user_version` of a file that has its tables but whose setup has not finished.
_SETUP_PENDING = 1


def _engine(file: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(file, timeout=_WAIT_SECONDS, check_same_thread=False)
        # With a write-ahead log, a power cut can then lose the last events but cannot damage the file.
        # A killed process loses no events.
        connection.execute("pragma synchronous = normal")
        return connection

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool)
    sa.event.listen(engine, "handle_error", lambda context: _raise_if_disk_error(file, context.original_exception))
    return engine


def _raise_if_disk_error(file: Path, error: BaseException) -> None:
    """SQLite reports a full disk as such only when it cannot add a page. For a new file it uses the other codes."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if primary_code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        raise CouldNotRun(
            f"Dagster cannot write to {file}: {error}. Check whether its disk is full. "
            "What was committed is safe, and the next run does the rest."
        )


@cache
def _alembic_scripts() -> ScriptDirectory:
    config = Config()
    config.set_main_option("script_location", ALEMBIC_SCRIPTS_LOCATION)
    return ScriptDirectory.from_config(config)


@contextmanager
def _creating(file: Path, tables: sa.MetaData) -> Iterator[bool]:
    """Creates a file's tables in one transaction. Existing tables are left for Dagster's own commands to upgrade.

    It yields whether the file is new. A file counts as new, even after a crash, until the block has once succeeded.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    engine = _engine(file)
    try:
        with engine.begin() as connection:
            if not sa.inspect(connection).get_table_names():
                connection.exec_driver_sql("pragma journal_mode = wal")
                connection.exec_driver_sql("begin immediate")
                tables.create_all(connection)
                MigrationContext.configure(connection).stamp(_alembic_scripts(), "head")
                connection.exec_driver_sql(f"pragma user_version = {_SETUP_PENDING}")
            is_new = connection.exec_driver_sql("pragma user_version").scalar() == _SETUP_PENDING
        yield is_new
        if is_new:
            with engine.begin() as connection:
                connection.exec_driver_sql("pragma user_version = 0")
    finally:
        engine.dispose()


class _Pooled:
    """Replaces Dagster's engine for each statement with one engine for the life of the storage."""

    def __init__(self, file: Path) -> None:
        super().__init__(create_db_conn_string(str(file.parent), file.stem))  # type: ignore[call-arg]
        self._engine = _engine(file)

    def connect(self) -> AbstractContextManager[sa.Connection]:
        return self._engine.begin()

    def dispose(self) -> None:
        self._engine.dispose()


class _RunStorage(_Pooled, SqliteRunStorage):  # type: ignore[misc]
    pass


class _ScheduleStorage(_Pooled, SqliteScheduleStorage):  # type: ignore[misc]
    pass


class _EventLogStorage(SqliteEventLogStorage):
    """Each run's events have a file of their own, called a shard, beside the index."""

    def __init__(self, index: Path) -> None:
        self._engines = {index.stem: _engine(index)}
        self._tables: set[str] = set()
        self._asset_columns: set[str] = set()
        self._waiting: list[EventLogEntry] = []
        self._waiting_lock = threading.RLock()
        super().__init__(str(index.parent))

    def store_event(self, event: EventLogEntry) -> None:
        if not check_events.can_wait(event):
            super().store_event(event)
            return
        with self._waiting_lock:
            self._waiting.append(event)
            if len(self._waiting) >= check_events.BATCH_EVENTS:
                self._store_waiting()

    def _store_waiting(self) -> None:
        """It comes before any other read or write, so events keep their order and this process misses none."""
        with self._waiting_lock:
            events, self._waiting = self._waiting, []
            for _, batch in groupby(events, lambda event: (event.run_id, event.dagster_event_type)):
                check_events.store(self, list(batch))

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sa.Connection]:
        self._store_waiting()
        with self._db_lock:
            if shard not in self._engines:
                file = Path(self.path_for_shard(shard))
                try:
                    self._create_shard(file)
                except sqlite3.Error as error:
                    _raise_if_disk_error(file, error)
                    raise
                self._engines[shard] = _engine(file)
            with self._engines[shard].begin() as connection:
                yield connection

    def _create_shard(self, file: Path) -> None:
        """A shard has the index's tables and revision, which are quicker to copy than to get from SQLAlchemy and Alembic."""
        with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS)) as shard, self._engines["index"].begin() as index:
            shard.executescript("pragma synchronous = normal; pragma journal_mode = wal; begin immediate")
            if shard.execute("select 1 from sqlite_master").fetchone():
                return
            for (statement,) in index.exec_driver_sql("select sql from sqlite_master where name not like 'sqlite_%'"):
                shard.execute(statement)
            revisions = index.exec_driver_sql("select version_num from alembic_version")
            shard.executemany("insert into alembic_version values (?)", map(tuple, revisions))
            shard.commit()

    # Dagster calls these two for each event. A table or a column that exists is never dropped, so a yes is cached.

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables:
            self._tables = set(sa.inspect(self._engines["index"]).get_table_names())
        return table_name in self._tables

    def _has_asset_key_col_on_connection(self, conn: sa.Connection, column_name: str) -> bool:
        if column_name not in self._asset_columns and super()._has_asset_key_col_on_connection(conn, column_name):
            self._asset_columns.add(column_name)
        return column_name in self._asset_columns

    def dispose(self) -> None:
        self._store_waiting()
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


class PooledSqliteStorage(DagsterSqliteStorage):
    """The run, event and schedule storage together, as Dagster's `storage: custom:` setting loads it."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self.base_dir, self._inst_data = base_dir, inst_data
        runs = Path(base_dir, "history", "runs.db")
        index = Path(base_dir, "history", "runs", "index.db")
        schedules = Path(base_dir, "schedules", "schedules.db")
        self._run_storage = _RunStorage(runs)
        self._schedule_storage = _ScheduleStorage(schedules)
        # As Dagster does, mark a new file as needing none of the data migrations.
        for storage, file, tables in (
            (self._run_storage, runs, RunStorageSqlMetadata),
            (self._schedule_storage, schedules, ScheduleStorageSqlMetadata),
        ):
            with _creating(file, tables) as is_new:
                if is_new:
                    storage.migrate()
                    storage.optimize()
        with _creating(index, SqlEventLogStorageMetadata) as is_new:
            self._event_log_storage = _EventLogStorage(index)
            if is_new:
                self._event_log_storage.reindex_events()
                self._event_log_storage.reindex_assets()
        super(DagsterSqliteStorage, self).__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)
