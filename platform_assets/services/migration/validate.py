"""Runs a validation for a project, and reads a stored one's differences."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.migration.run.run_store import RunStore
from platform_assets.services.folders import lake_files

if TYPE_CHECKING:
    from platform_assets.migration.run.attempts import Attempt
    from platform_assets.migration.run.record import Run
    from platform_assets.migration.run.validation import Validation

DIFFERENCE_COLUMNS = ("table", "kind", "key", "column", "source_value", "target_value")


def open_run_store(project: Project) -> RunStore:
    """On several machines it lies in the lake, where each of them finds it."""
    is_shared = any(map(project.variables.is_set, ("STATE_DATABASE_URL", "CELERY_BROKER_URL")))
    return RunStore(project, lake_files(project) if is_shared else None)


def open_validation(project: Project, config: Path, dagster_run_id: str | None = None) -> "Validation":
    from platform_assets.migration.run.validation import Validation
    from platform_assets.starter import example_migration

    example_migration.prepare(project, config)
    return Validation(project, open_run_store(project), dagster_run_id)


def finish(
    validation: "Validation",
    begun: AbstractContextManager[tuple["Attempt", Path]],
    on_begun: Callable[[str], None] = lambda run_id: None,
) -> "Run":
    """`begun` is a run that the validation starts or resumes. Its end is posted to Slack, if its config asks."""
    from platform_assets.services.migration import slack

    with begun as (attempt, scratch):
        on_begun(attempt.run.run_id)
        run = validation.finish(attempt, scratch)
    slack.notify(validation.project, run)
    return run


def differences(
    store: RunStore, run: "Run", only_table: str | None = None, only: str | None = None
) -> Iterator[tuple[str | None, ...]]:
    """Rows with `DIFFERENCE_COLUMNS`, read as they are asked for. `only` is "lag" or "loss"."""
    from platform_assets.migration.reports.lag import read

    if only_table and only_table not in run.plan.tables:
        raise ConfigError(f"That run has no table {only_table}. It has {listed(run.plan.tables, 30)}.")
    names = [name for name in run.plan.tables if name in run.tables and only_table in (None, name)]
    files = {name: run.tables[name].file for name in names}
    return ((name, *row) for name, file in files.items() if file for row in read(store.file(run.run_id, file), only))
