"""The `validate_<config>` job: the tables' checks, and the go-live behind its blocking checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from platform_assets.defs import resources
from platform_assets.defs.migration import events
from platform_assets.defs.migration.distributed import tables_in_steps
from platform_assets.defs.migration.launching import ValidateConfig, attempt_of
from platform_assets.defs.migration.skipped_checks import silence_missing_results, withdrawing_if_stopped
from platform_assets.defs.migration.specs import CLEARED, Migration
from platform_assets.defs.steps import failure, open_step
from platform_assets.services.migration.validate import finish, open_run_store, open_validation


def migration_definitions(migration: Migration, on_workers: bool = False) -> dg.Definitions:
    """With `on_workers`, the tables are checked in steps that can run on different workers."""
    silence_missing_results()
    assets = [tables_in_steps(migration) if on_workers else _tables(migration), _go_live(migration)]
    job = dg.define_asset_job(
        migration.job, assets, description="Compares the target with its source, and gates go-live."
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _tables(migration: Migration) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=migration.step,
        specs=migration.tables,
        check_specs=list(migration.checks.values()),
        can_subset=True,
        required_resource_keys=resources.KEYS,
    )
    def check_tables(context: dg.AssetExecutionContext, config: ValidateConfig) -> Iterator[Any]:
        op_context = context.op_execution_context
        with withdrawing_if_stopped(op_context, migration, bool(config.resume)), open_step(context) as step:
            validation = open_validation(step.project, migration.path, context.run.run_id)
            begun = attempt_of(validation, op_context, migration, config)
            run = finish(validation, begun, lambda run_id: step.report(events.Begun(run_id)))
            step.report(events.Validated(run.run_id))
        yield from events.end_of(op_context, migration, step.project, run)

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
        required_resource_keys=resources.KEYS,
        output_required=False,
    )
    def go_live(context: dg.AssetExecutionContext) -> Iterator[Any]:
        """Materializes only while the latest validation clears the switch to the target."""
        from platform_assets.migration.run.validation import why_not_live

        with open_step(context) as step:
            run, reason = why_not_live(step.project, open_run_store(step.project), migration.path)
        metadata = events.described(step.project, run) if run else {}
        if reason:
            metadata["bottom_line"] = reason
        else:
            yield dg.MaterializeResult(metadata=metadata)
        # A run that was asked for a part, and passed it, has done its work.
        partial = run and run.dagster_run_id == context.run.run_id and run.exit_code == 0
        severity = dg.AssetCheckSeverity.WARN if partial and reason else dg.AssetCheckSeverity.ERROR
        yield dg.AssetCheckResult(check_name=CLEARED, passed=not reason, severity=severity, metadata=metadata)
        if reason and not partial:
            raise failure(reason)

    return go_live
