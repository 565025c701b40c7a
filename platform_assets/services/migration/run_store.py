"""Opens the run store of validations. It imports no Dagster, so commands that only read can use it."""

from platform_assets.core.project import Project
from platform_assets.migration.run.run_store import RunStore
from platform_assets.services.folders import lake_files


def open_run_store(project: Project) -> RunStore:
    """On several machines it lies in the lake, where each of them finds it."""
    is_shared = any(map(project.variables.is_set, ("STATE_DATABASE_URL", "CELERY_BROKER_URL")))
    return RunStore(project, lake_files(project) if is_shared else None)
