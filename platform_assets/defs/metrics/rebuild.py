"""The job that makes a metric's files again from bronze."""

import dagster as dg

from platform_assets.defs.metrics.names import Names
from platform_assets.defs.steps import Outcomes, ProjectResource, plain_failures
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.services.metrics.opening import open_metric


def rebuild_job(names: Names) -> dg.JobDefinition:
    @dg.op(name=names.of("from_bronze"))
    def from_bronze(
        context: dg.OpExecutionContext, project: ProjectResource, outcomes: dg.ResourceParam[Outcomes]
    ) -> None:
        with plain_failures(outcomes, context, project), open_metric(project.open(), names.metric) as metric:
            rebuilt = rebuild(metric)
        outcomes.found.append(rebuilt)
        context.log.info("%s", rebuilt)

    @dg.job(
        name=names.rebuild_job,
        description="Makes silver, history and gold's files again from bronze. It publishes nothing.",
    )
    def job() -> None:
        from_bronze()

    return job
