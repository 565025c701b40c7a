"""Opens the project's Dagster instance for a command."""

import dagster as dg
import yaml

from platform_assets.core.project import Project
from platform_assets.starter.scaffold import prepare_instance
from platform_assets.storage.locks import local_lock

_STORAGE_SETTINGS = {"storage", "run_storage", "event_log_storage", "schedule_storage", "local_artifact_storage"}
_KEPT_OPEN = {"module": "platform_assets.defs.sqlite_storage", "class": "KeptOpenStorage"}


def open_instance(project: Project) -> dg.DagsterInstance:
    # Two processes that both create the instance's tables would trip over each other.
    with local_lock(project.work, "dagster"):
        home = prepare_instance(project)
        settings = home / "dagster.yaml"
        chosen = set((yaml.safe_load(settings.read_bytes()) if settings.exists() else None) or ())
        overrides = {}
        if not chosen & _STORAGE_SETTINGS:
            overrides["storage"] = {"custom": {**_KEPT_OPEN, "config": {"base_dir": str(home)}}}
        return dg.DagsterInstance.local_temp(str(home), overrides=overrides)
