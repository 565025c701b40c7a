"""Dagster's default storage, in the same SQLite files, with one pool of connections for each file and process.

Dagster opens its storage for each tick of a sensor, which loads all of Alembic's scripts, and makes a new engine for each
statement. That is most of what an idle `dagster dev` costs.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

_existing: set[tuple[str, str]] = set()


@cache
def _engine(url: str) -> sa.Engine:
    return sa.create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)


class _RunStorage(SqliteRunStorage):
    def connect(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return _engine(self._conn_string).begin()


class _ScheduleStorage(SqliteScheduleStorage):
    def connect(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return _engine(self._conn_string).begin()

    # Dagster asks these two several times for each tick. Neither a table nor an index is ever dropped, so a yes is cached.

    def has_instigators_table(self) -> bool:
        return self._once_true("instigators", super().has_instigators_table)

    def has_built_index(self, migration_name: str) -> bool:
        return self._once_true(migration_name, partial(super().has_built_index, migration_name))

    def _once_true(self, name: str, exists: Callable[[], bool]) -> bool:
        if (self._conn_string, name) not in _existing and exists():
            _existing.add((self._conn_string, name))
        return (self._conn_string, name) in _existing


class _EventLogStorage(SqliteEventLogStorage):
    """A run's own file is not pooled. The UI follows a run by that file's changes, which come when it is closed."""

    def index_connection(self) -> AbstractContextManager[sa.Connection]:
        return _engine(self.conn_string_for_shard("index")).begin()


class SharedSqliteStorage(DagsterSqliteStorage):
    """The files must have their tables already."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self.base_dir, self._inst_data = base_dir, inst_data
        history, schedules = Path(base_dir, "history"), Path(base_dir, "schedules")
        self._run_storage = _RunStorage(create_db_conn_string(str(history), "runs"))
        self._schedule_storage = _ScheduleStorage(create_db_conn_string(str(schedules), "schedules"))
        self._event_log_storage = _EventLogStorage(str(history / "runs"))
        super(DagsterSqliteStorage, self).__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)
