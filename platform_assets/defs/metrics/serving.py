"""The asset of a metric's served copy, and the sensor that keeps it current."""

import time
from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from platform_assets.core.errors import ConfigError
from platform_assets.defs import resources
from platform_assets.defs.idle import paced
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.metrics.recorded import recorded_checks
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.defs.steps import cut_table, failure, open_step
from platform_assets.metrics.history.files import latest_version
from platform_assets.metrics.metric import MetricSpec
from platform_assets.services.metrics.catalog import open_metric, served_tables
from platform_assets.services.metrics.serve import PROOF, serve_and_alert


class ServeConfig(dg.Config):
    repair: bool = Field(default=False, description="Replace every served row, and not only the restated days.")


def serving_asset(spec: MetricSpec) -> dg.AssetsDefinition:
    names = Names(spec.naming.metric)

    @dg.asset(
        key=names.serving,
        description=f"The tables {', '.join(f'`{name}`' for name in served_tables(spec))} in the warehouse.",
        deps=[names.gold, names.silver] if spec.settings.serve_silver else [names.gold],
        check_specs=[dg.AssetCheckSpec(PROOF, asset=names.serving, description="Every served cell equals the lake's.")],
        code_version=spec.rules.code_version,
        required_resource_keys=resources.KEYS,
        group_name=names.group,
    )
    def serving(context: dg.AssetExecutionContext, config: ServeConfig) -> Iterator[Any]:
        with open_step(context) as step, open_metric(step.project, names.metric) as metric:
            served = serve_and_alert(metric, config.repair, context.run.run_id)
            step.report(served)
        metadata: dict[str, Any] = {"history_version": served.version, "days_replaced": served.days}
        if served.silver_version:
            metadata["silver_version"] = served.silver_version
        if served.silver_left:
            metadata["silver_not_served"] = served.silver_left
        yield dg.MaterializeResult(metadata=metadata)
        page = step.project.console.metric(names.metric)
        evidence: dict[str, Any] = {
            "differences": served.differences,
            **cut_table("sample", served.sample, page, total=served.differences),
        }
        yield dg.AssetCheckResult(check_name=PROOF, passed=not served.differences, metadata=evidence)
        if served.differences or served.unregistered:
            raise failure(served if served.differences else served.unregistered)

    return serving


def _last_served(instance: dg.DagsterInstance, names: Names) -> list[object]:
    last = instance.get_latest_materialization_event(names.serving)
    metadata = last.asset_materialization.metadata if last and last.asset_materialization else {}
    return [metadata[name].value if name in metadata else 0 for name in ("history_version", "silver_version")]


def serving_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("serve_when_published"),
        job_name=names.serving_job,
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys=resources.KEYS,
    )
    @paced
    def serve_when_published(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Serves each new version of gold, and of silver if that is served too."""
        try:
            with open_metric(resources.open_project(context.resources), names.metric) as metric:
                silver_version = metric.silver_version() if metric.spec.settings.serve_silver else 0
                versions = [latest_version(metric.lake), silver_version]
        except ConfigError as error:
            return dg.SkipReason(str(error))
        jobs, assets = (names.serving_job, names.silver_job, names.gold_job), (names.serving, names.silver, names.gold)
        is_busy = is_running(context.instance, *jobs, assets=assets)
        is_unproved = recorded_checks(context.instance, names.serving, [PROOF]).unevaluated
        if is_busy or (versions == _last_served(context.instance, names) and not is_unproved):
            return dg.SkipReason(f"Version {versions[0]} is served, or a run is under way.")
        cursor = Attempts.model_validate_json(context.cursor or "{}")
        key = cursor.next_key(versions, time.time(), context.instance)
        if not key:
            return dg.SkipReason("The last run did not serve all of it. It will be tried again.")
        return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())

    return serve_when_published
