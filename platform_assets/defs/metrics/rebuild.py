"""The job that makes a metric's files again from bronze."""

import dagster as dg

from platform_assets.defs import resources
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.steps import open_step
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.services.metrics.catalog import open_metric


def rebuild_job(names: Names) -> dg.JobDefinition:
    @dg.op(name=names.of("from_bronze"), out=dg.Out(dg.Nothing), required_resource_keys=resources.KEYS)
    def from_bronze(context: dg.OpExecutionContext) -> None:
        with open_step(context) as step, open_metric(step.project, names.metric) as metric:
            rebuilt = rebuild(metric)
            step.report(rebuilt)
        context.log.info("%s", rebuilt)

    @dg.job(
        name=names.rebuild_job,
        description="Makes silver, history and gold's files again from bronze. It publishes nothing.",
    )
    def job() -> None:
        from_bronze()

    return job
