"""Whether the latest run of a config clears go-live."""

from pathlib import Path

from platform_assets.core.project import Project
from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RunStore
from platform_assets.migration.run.setup import config_of


def why_not_live(project: Project, run_store: RunStore, config: Path) -> tuple[Run | None, str | None]:
    """The latest run of a config, and why go-live must wait. It is read from what is stored, not from Dagster's run."""
    run_id = PreviousRuns.of(project, config).latest()
    if not run_id:
        return None, "No run has checked this migration yet."
    run = run_store.read(run_id)
    if run.not_cleared:
        return run, f"The latest run, {run_id}, does not clear go-live: {run.not_cleared}."
    current = config_of(project, run.request.model_copy(update={"config": str(config)}))
    if not current.has_fingerprint(run.config_fingerprint):
        return run, f"The config has changed since {run_id} cleared go-live. Run it again."
    return run, None
