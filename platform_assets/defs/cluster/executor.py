"""Where a job's steps run: in the run's own process, or on the workers."""

import warnings
from importlib.util import find_spec
from typing import Any

import dagster as dg

from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.project import Project
from platform_assets.defs.liveness import hold_until_exit
from platform_assets.services import broker


class _NothingPassed(dg.IOManager):
    """Dagster takes `mem_io_manager` as a sign that steps need each other's memory."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """A step has stored its own work by the time it ends."""

    def load_input(self, context: dg.InputContext) -> None:
        """A step reads the lake and the warehouse itself."""


def execution_of(project: Project) -> dg.Definitions:
    """Assets are stored in the lake and the warehouse. Nothing passes from step to step."""
    if not project.variables.is_set(broker.VARIABLE):
        # A process per step would add seconds to each.
        return dg.Definitions(resources={"io_manager": dg.mem_io_manager}, executor=dg.in_process_executor)
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise MissingExtra(broker.VARIABLE, "cluster")
    broker.require_all_shared(project)

    # The broker is no part of its config, which Dagster stores and shows.
    @dg.executor(name="celery", requirements=list(dg.multiple_process_executor_requirements()))
    def on_workers(context: dg.InitExecutorContext) -> dg.Executor:
        from dagster._core.storage.runs import SqliteRunStorage

        if isinstance(context.instance.run_storage, SqliteRunStorage):
            raise ConfigError(
                f"{broker.VARIABLE} is set, but Dagster keeps its runs on this machine, where no worker finds them. "
                f"Set storage: postgres in {context.instance.root_directory}/dagster.yaml, as deploy/dagster.yaml does."
            )
        executor: dg.Executor = celery_executor(project)
        return executor

    return dg.Definitions(resources={"io_manager": _NothingPassed()}, executor=on_workers)


def celery_executor(project: Project) -> Any:
    from dagster._core.execution.retries import RetryMode
    from dagster_celery.executor import CeleryExecutor

    class LockingExecutor(CeleryExecutor):
        def execute(self, plan_context: Any, execution_plan: Any) -> Any:
            """It is this process that a run dies with. The step of a worker that dies goes to another."""
            hold_until_exit(project, plan_context.instance, plan_context.run_id)
            return super().execute(plan_context, execution_plan)  # type: ignore[no-untyped-call]

    # dagster-celery declares its one task again for each step that it sends.
    warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
    return LockingExecutor(RetryMode.ENABLED, **broker.celery_settings(project))  # type: ignore[no-untyped-call]
