"""`check_<config>` as a graph, for workers: `begin`, then a step for each table or group of tables, then `gates`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import dagster as dg

from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.defs import resources
from platform_assets.defs.migration import events
from platform_assets.defs.migration.launching import ValidateConfig, attempt_of
from platform_assets.defs.migration.skipped_checks import withdrawing_if_stopped
from platform_assets.defs.migration.specs import Migration
from platform_assets.defs.steps import open_step
from platform_assets.services.migration import slack
from platform_assets.services.migration.validate import open_validation
from platform_assets.storage.locks import local_lock

if TYPE_CHECKING:
    from platform_assets.migration.run.distributed import DistributedValidation

# Each step loads the definitions again, which takes longer than checking a small table.
MOST_STEPS = 16
_AFTER = {"after": dg.In(dg.Nothing)}


def _distributed(context: dg.OpExecutionContext, migration: Migration, project: Project) -> "DistributedValidation":
    from platform_assets.migration.run.distributed import DistributedValidation

    # By the first run's id, so that a run repeated from its failure keeps the tables that were done.
    key = f"{context.run.root_run_id or context.run.run_id}-{migration.name}"
    return DistributedValidation(open_validation(project, migration.path, context.run.run_id), migration.path, key)


def _begin(migration: Migration) -> dg.OpDefinition:
    @dg.op(name=f"{migration.step}_begin", out=dg.Out(dg.Nothing), required_resource_keys=resources.KEYS)
    def begin(context: dg.OpExecutionContext, config: ValidateConfig) -> None:
        """Opens the run, or takes the decision on it."""
        with withdrawing_if_stopped(context, migration, bool(config.resume)), open_step(context) as step:
            distributed = _distributed(context, migration, step.project)
            launch = context.instance.get_run_record_by_id(context.run.run_id)
            if launch and not config.run_id:
                config = config.model_copy(update={"run_id": distributed.new_id(launch.create_timestamp)})
            with attempt_of(distributed.validation, context, migration, config) as (attempt, _):
                distributed.dispatch(attempt)

    return begin


def _groups(migration: Migration) -> dict[str, Callable[[str], bool]]:
    """By step, whether a table is its own. The first also takes the whole database, and any that the outline lacks."""
    tables = list(migration.table_keys)
    if len(tables) <= MOST_STEPS:
        names = [f"table_{key.path[-1].replace('-', '_')}" for key in migration.table_keys.values()]
    else:
        names = [f"tables_{number + 1}" for number in range(MOST_STEPS)]
    step_of = {table: names[number % len(names)] for number, table in enumerate(tables)}

    def of(step: str) -> Callable[[str], bool]:
        return lambda table: step_of.get(table, names[0]) == step

    return {step: of(step) for step in names}


def _tables(migration: Migration) -> dg.OpDefinition:
    groups = _groups(migration)

    @dg.op(name=f"{migration.step}_tables", ins=_AFTER, out=dg.Out(dg.Nothing), required_resource_keys=resources.KEYS)
    def tables(context: dg.OpExecutionContext) -> None:
        """Runs the rules of its tables, on one snapshot of each."""
        name = context.op.name
        with withdrawing_if_stopped(context, migration, is_resumed=False), open_step(context) as step:
            distributed = _distributed(context, migration, step.project)
            with local_lock(step.project.work, f"{migration.step}-{name}"[:200]) as scratch:
                checked = distributed.check(name, groups[name], scratch)
        context.log.info("Checked %s.", listed(checked, 50) or "no table")

    return tables


def _gates(migration: Migration, outputs: list[str]) -> dg.OpDefinition:
    outs = {name: dg.Out(dg.Nothing, is_required=False) for name in outputs}

    @dg.op(name=f"{migration.step}_gates", ins=_AFTER, out=outs, required_resource_keys=resources.KEYS)
    def gates(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Applies the gates to what the tables' steps found, and writes the reports."""
        with open_step(context) as step:
            distributed = _distributed(context, migration, step.project)
            run = distributed.gather(partial(slack.notify, step.project))
            step.report(events.Validated(run.run_id))
        try:
            yield from events.end_of(context, migration, step.project, run)
        finally:
            distributed.clear()

    return gates


def tables_in_steps(migration: Migration) -> dg.AssetsDefinition:
    keys = {f"table_{number}": key for number, key in enumerate(migration.keys.values())}
    checks = {spec.get_python_identifier(): spec for spec in migration.checks.values()}
    begin, tables, gates = _begin(migration), _tables(migration), _gates(migration, [*keys, *checks])

    @dg.config_mapping
    def to_the_first_step(config: ValidateConfig) -> dict[str, Any]:
        return {"begin": {"config": config.model_dump()}}

    # Wired by hand: `graph_multi_asset` builds a named tuple with a field for every check.
    after_begin: dict[str, Any] = {"after": dg.DependencyDefinition("begin")}
    steps = list(_groups(migration))
    graph = dg.GraphDefinition(
        name=migration.step,
        node_defs=[begin, tables, gates],
        dependencies={
            dg.NodeInvocation(begin.name, "begin"): {},
            **{dg.NodeInvocation(tables.name, step): after_begin for step in steps},
            dg.NodeInvocation(gates.name, "gates"): {
                "after": dg.MultiDependencyDefinition([dg.DependencyDefinition(step) for step in steps])
            },
        },
        output_mappings=[dg.OutputMapping(name, "gates", name) for name in (*keys, *checks)],
        config=to_the_first_step,
    )
    return dg.AssetsDefinition(
        node_def=graph,
        specs=migration.tables,
        keys_by_output_name=keys,
        keys_by_input_name={},
        check_specs_by_output_name=checks,
        can_subset=True,
    )
