"""The `pull_databases` job, and a schedule for each source that has one."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus
from pydantic import Field

from platform_assets.defs import resources
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.assets import as_result, source_events
from platform_assets.defs.ingest.events import equals_origin
from platform_assets.defs.ingest.run_outcome import report_outcome
from platform_assets.defs.steps import asset_job, failure, open_step
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.pull import run

JOB, STEP = "pull_databases", "pull_rows"
_SOURCE_TAG = "platform_assets/pull"
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


class PullConfig(dg.Config):
    full: bool = Field(default=False, description="Compare every row, even if the source has a cursor.")


def pull_definitions(sources: Sequence[DatabaseSource], all_sources: Sequence[Source]) -> dg.Definitions:
    assets = _assets(sources, all_sources)
    job = asset_job(JOB, [assets], "Loads what has changed in the database sources.")
    schedules = [_schedule(source, job) for source in sources if source.schedule]
    return dg.Definitions(assets=[assets], jobs=[job], schedules=schedules)


def _assets(sources: Sequence[DatabaseSource], all_sources: Sequence[Source]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=STEP,
        specs=[spec for source in sources for spec in specs.asset_specs(source)],
        check_specs=[spec for source in sources for spec in specs.check_specs(source)],
        required_resource_keys=resources.KEYS,
        can_subset=True,
    )
    def pull_rows(context: dg.AssetExecutionContext, config: PullConfig) -> Iterator[Any]:
        selected = {key.path[1] for key in context.selected_asset_keys}
        only_checked = [key for key in context.selected_asset_check_keys if key.asset_key.path[1] not in selected]
        to_compare = {key.asset_key.path[1] for key in only_checked if key.name == specs.EQUALS_ORIGIN}
        with open_step(context) as step:
            chosen = [source for source in sources if source.table_name in selected]
            outcome = run.pull(step.project, all_sources, chosen, context.run.run_id, config.full)
            step.report(outcome)
            checks = {each.source: each.check for each in outcome.pulls if each.check}
            checks |= {s.table_name: run.check_copy(step.project, s) for s in sources if s.table_name in to_compare}
            if_none = "could not pull" if outcome.errors else "no row changed" if chosen else "checks only"
            report_outcome(context, step.project.console, outcome.loads, if_none)
            checked = {key.asset_key.path[1] for key in context.selected_asset_check_keys}
            affected = {load.source for load in outcome.loads} | checked
            events = source_events(step.project, [s for s in sources if s.table_name in affected], outcome.loads)
        for each in outcome.pulls:
            context.log.info(f"{each.source}: {each.message}")
        events += [equals_origin(name, check.passed, check.message) for name, check in checks.items()]
        for name in sorted(affected - checks.keys()):
            events += _unresolved_difference(context.instance, name)
        yield from (as_result(context, event) for event in events)
        if outcome.violations or outcome.errors:
            raise failure("\n\n".join(outcome.violations + outcome.errors))

    return pull_rows


def _unresolved_difference(instance: dg.DagsterInstance, source: str) -> list[dg.AssetCheckEvaluation]:
    """Repeats a failed comparison. A pull that compares nothing would otherwise show the check as skipped."""
    key = dg.AssetCheckKey(specs.table_key(source), specs.EQUALS_ORIGIN)
    evaluated = {AssetCheckExecutionRecordStatus.SUCCEEDED, AssetCheckExecutionRecordStatus.FAILED}
    records = instance.event_log_storage.get_asset_check_execution_history(key, limit=1, status=evaluated)
    last = records[0].evaluation if records else None
    if last is None or last.passed:
        return []
    description = "This run compared nothing, so the last result stands."
    return [equals_origin(source, False, str(last.metadata["result"].value), last.severity, description)]


def _schedule(source: DatabaseSource, job: Any) -> dg.ScheduleDefinition:
    tags = {_SOURCE_TAG: source.table_name}

    @dg.schedule(
        name=f"pull_{source.table_name}",
        cron_schedule=str(source.schedule),
        job=job,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def pull_on_time(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # One run may wait behind another. A single run that a crash left as started then stops nothing.
        if context.instance.get_runs_count(dg.RunsFilter(tags=tags, statuses=_UNFINISHED)) > 1:
            return dg.SkipReason("Two earlier pulls of this source have not finished.")
        return dg.RunRequest(
            asset_selection=specs.keys_of([source]), asset_check_keys=specs.check_keys_of([source]), tags=tags
        )

    return pull_on_time
