"""Opens the project's Dagster instance for a command."""

import dagster as dg
import yaml

from platform_assets.core.project import Project
from platform_assets.starter.scaffold import prepare_instance
from platform_assets.storage.locks import local_lock

_STORAGE_SETTINGS = {"storage", "run_storage", "event_log_storage", "schedule_storage", "local_artifact_storage"}
_POOLED_STORAGE = {"module": "platform_assets.defs.sqlite_storage", "class": "PooledSqliteStorage"}


def open_instance(project: Project) -> dg.DagsterInstance:
    """Uses the pooled SQLite storage, unless the project's dagster.yaml configures a storage of its own."""
    # Two processes that both create the instance's tables would conflict.
    with local_lock(project.work, "dagster"):
        home = prepare_instance(project)
        settings = home / "dagster.yaml"
        configured = yaml.safe_load(settings.read_bytes()) if settings.exists() else None
        overrides = {}
        if _STORAGE_SETTINGS.isdisjoint(configured or ()):
            overrides["storage"] = {"custom": {**_POOLED_STORAGE, "config": {"base_dir": str(home)}}}
        return dg.DagsterInstance.local_temp(str(home), overrides=overrides)
