"""Opens the ledger of validations. It imports no Dagster, so commands that only read can use it."""

from platform_assets.core.project import Project
from platform_assets.migration.run.run_store import Ledger
from platform_assets.services.folders import lake_files


def open_ledger(project: Project) -> Ledger:
    """On several machines it lies in the lake, where each of them finds it."""
    is_shared = any(map(project.variables.is_set, ("STATE_DATABASE_URL", "CELERY_BROKER_URL")))
    return Ledger(project, lake_files(project) if is_shared else None)
