"""The `prune_old_records` job and its schedule."""

import dagster as dg
from pydantic import Field

from platform_assets.core.project import Project
from platform_assets.core.retention import Pruned, cutoff
from platform_assets.defs import resources
from platform_assets.defs.retention import old_runs
from platform_assets.defs.runs import LOCATION, LOCATION_NAME
from platform_assets.defs.steps import open_step
from platform_assets.services.retention import Pruning, prune_files

JOB, STEP = "prune_old_records", "prune"


class PruneConfig(dg.Config):
    dry_run: bool = Field(default=False, description="Only count what would be deleted.")


def _prune_dagster(instance: dg.DagsterInstance, project: Project, days: int, dry_run: bool) -> Pruned:
    """An instance that is stored outside the project may have other code locations, whose records are not ours to delete."""
    is_own = old_runs.is_stored_in(instance, project.root)
    tags = {} if is_own else LOCATION
    if not dry_run:
        old_runs.prune_ticks(instance, None if is_own else LOCATION_NAME, cutoff(days))
    return old_runs.prune_runs(instance, tags, cutoff(days), dry_run)


@dg.op(name=STEP, required_resource_keys=resources.KEYS)
def _prune(context: dg.OpExecutionContext, config: PruneConfig) -> None:
    with open_step(context) as step:
        pruned, days = {}, step.project.settings.retention.dagster_days
        if days:
            pruned["dagster_days"] = _prune_dagster(context.instance, step.project, days, config.dry_run)
        pruned |= prune_files(step.project, config.dry_run)
        step.report(Pruning(pruned))
    action = "would delete" if config.dry_run else "deleted"
    for setting, each in pruned.items():
        context.log.info(f"retention.{setting}: {action} {each.removed:,}. {each.describe_kept()}")


@dg.job(name=JOB, description="Deletes the runs, archived files and reports that are older than `retention` allows.")
def _prune_job() -> None:
    _prune()


def retention_definitions() -> dg.Definitions:
    schedule = dg.ScheduleDefinition(
        name="prune_daily",
        job=_prune_job,
        cron_schedule="30 3 * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(jobs=[_prune_job], schedules=[schedule])
