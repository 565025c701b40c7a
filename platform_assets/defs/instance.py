"""Opens the project's Dagster instance for a command."""

from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from platform_assets.core.project import Project
from platform_assets.starter.scaffold import prepare_instance
from platform_assets.storage.locks import local_lock

_STORAGE_SETTINGS = {"storage", "run_storage", "event_log_storage", "schedule_storage", "local_artifact_storage"}


def open_instance(project: Project) -> dg.DagsterInstance:
    # Two processes that both create the instance's tables would conflict.
    with local_lock(project.work, "dagster"):
        home = prepare_instance(project)
        overrides = storage_override(home, "platform_assets.defs.sqlite_storage", "PooledSqliteStorage")
        return dg.DagsterInstance.local_temp(str(home), overrides=overrides)


def storage_override(home: Path, module: str, class_name: str) -> dict[str, Any]:
    """Puts this class in place of Dagster's default, unless the project's dagster.yaml configures a storage."""
    settings = home / "dagster.yaml"
    configured = yaml.safe_load(settings.read_bytes()) if settings.exists() else None
    if not _STORAGE_SETTINGS.isdisjoint(configured or ()):
        return {}
    return {"storage": {"custom": {"module": module, "class": class_name, "config": {"base_dir": str(home)}}}}
