"""Opens the project's Dagster instance for a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import dagster as dg
import sqlalchemy as sa
import yaml
from dagster._core.storage.event_log import SqliteEventLogStorage

from platform_assets.core.project import Project
from platform_assets.starter.scaffold import prepare_instance
from platform_assets.storage.locks import turn


class KeptOpenEventLog(SqliteEventLogStorage):
    """Dagster's own event log, in the same files, but with its connections kept.

    Dagster makes a new engine for every statement, which is most of the time of a year's backfill.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._engines: dict[str, sa.Engine] = {}
        super().__init__(*args, **kwargs)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sa.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # Creates the shard's tables.
                arguments = {"timeout": 60, "check_same_thread": False}
                self._engines[shard] = sa.create_engine(self.conn_string_for_shard(shard), connect_args=arguments)
        with self._db_lock, self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def open_instance(project: Project) -> dg.DagsterInstance:
    # Two processes that both create the instance's tables would trip over each other.
    with turn(project.work, "dagster"):
        home = prepare_instance(project)
        settings = home / "dagster.yaml"
        chosen = set((yaml.safe_load(settings.read_bytes()) if settings.exists() else None) or ())
        overrides = {}
        if not chosen & {"storage", "event_log_storage", "local_artifact_storage"}:
            config = {"base_dir": str(home / "history" / "runs")}
            overrides["event_log_storage"] = {"module": __name__, "class": KeptOpenEventLog.__name__, "config": config}
        return dg.DagsterInstance.local_temp(str(home), overrides=overrides)
