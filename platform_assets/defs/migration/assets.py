"""The `validate_<config>` job: the tables' checks, and the go-live behind its blocking checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from platform_assets.defs.migration import events
from platform_assets.defs.migration.distributed import tables_in_steps
from platform_assets.defs.migration.launching import ValidateConfig, attempt_of, validation_in
from platform_assets.defs.migration.specs import CLEARED, Migration
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, plain_failures
from platform_assets.services.migration import slack
from platform_assets.services.migration.run_store import open_run_store


def definitions_of(migration: Migration, spread: bool = False) -> dg.Definitions:
    """With `spread`, the tables are checked in steps that can run on different workers."""
    assets = [tables_in_steps(migration) if spread else _tables(migration), _go_live(migration)]
    job = dg.define_asset_job(
        migration.job, assets, description="Compares the target with its source, and gates go-live."
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _tables(migration: Migration) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=migration.step, specs=migration.tables, check_specs=list(migration.checks.values()), can_subset=True
    )
    def check_tables(
        context: dg.AssetExecutionContext,
        config: ValidateConfig,
        project: ProjectResource,
        outcomes: dg.ResourceParam[Outcomes],
    ) -> Iterator[Any]:
        with plain_failures(outcomes, context, project):
            validation = validation_in(step := context.op_execution_context, migration, opened := project.open())
            with attempt_of(validation, step, migration, config) as (attempt, scratch):
                run = validation.finish(attempt, scratch)
            slack.notify(opened, run)
        yield from events.end_of(step, migration, opened, run, outcomes)

    return check_tables


def _go_live(migration: Migration) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(
        CLEARED,
        asset=migration.go_live,
        description="Passes only if the latest run checked everything and found nothing that blocks.",
    )

    @dg.asset(
        key=migration.go_live,
        deps=migration.keys.values(),
        check_specs=[check],
        group_name=migration.group,
        output_required=False,
    )
    def go_live(
        context: dg.AssetExecutionContext, project: ProjectResource, outcomes: dg.ResourceParam[Outcomes]
    ) -> Iterator[Any]:
        """Materializes only while the latest validation clears the switch to the target."""
        from platform_assets.migration.run.validation import why_not_live

        with plain_failures(outcomes, context, project):
            run, reason = why_not_live(opened := project.open(), open_run_store(opened), migration.path)
        said = (events.described(opened, run) if run else {}) | ({"bottom_line": reason} if reason else {})
        if not reason:
            yield dg.MaterializeResult(metadata=said)
        # A run that was asked for a part, and passed it, has done its work.
        partial = run and run.dagster_run_id == context.run.run_id and run.exit_code == 0
        severity = dg.AssetCheckSeverity.WARN if partial and reason else dg.AssetCheckSeverity.ERROR
        yield dg.AssetCheckResult(check_name=CLEARED, passed=not reason, severity=severity, metadata=said)
        if reason and not partial:
            raise failure(reason)

    return go_live
