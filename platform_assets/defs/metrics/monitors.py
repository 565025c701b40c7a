"""A metric's monitors as asset checks, run each hour and whenever what they look at has changed."""

from collections.abc import Iterable

import dagster as dg

from platform_assets.core.errors import Unavailable
from platform_assets.defs import resources
from platform_assets.defs.ingest.specs import bronze_key
from platform_assets.defs.metrics.automation import run_if_loaded, settled_metric, state_of
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.runs import digest_of
from platform_assets.defs.steps import open_step
from platform_assets.ingestion.load import load_log
from platform_assets.metrics.history.files import stored_versions
from platform_assets.metrics.metric import MetricSpec
from platform_assets.metrics.monitors.run import monitors_of
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.monitor import Monitored, watch
from platform_assets.services.metrics.sources import open_dlq_rows


def monitor_definitions(spec: MetricSpec) -> dg.Definitions:
    names = Names(spec.naming.metric)

    def asset_of(source: str | None) -> dg.AssetKey:
        return bronze_key(source) if source else names.gold

    specs = [
        dg.AssetCheckSpec(each.name, asset=asset_of(each.source), description=each.description)
        for each in monitors_of(spec)
    ]

    @dg.multi_asset_check(
        name=names.of("gmv_monitors" if spec.naming.is_gmv else "monitors"),
        specs=specs,
        can_subset=True,
        required_resource_keys=resources.KEYS,
    )
    def monitors(context: dg.AssetCheckExecutionContext) -> Iterable[dg.AssetCheckResult]:
        with open_step(context) as step, open_metric(step.project, names.metric) as metric:
            observations = watch(metric, load_log.now(), context.run.run_id)
            step.report(Monitored(observations))
        for each in observations:
            if dg.AssetCheckKey(asset_of(each.source), each.monitor) in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(
                    asset_key=asset_of(each.source),
                    check_name=each.monitor,
                    passed=each.passed,
                    severity=dg.AssetCheckSeverity.WARN,
                    metadata={"seen": each.message},
                )

    @dg.schedule(
        "5 * * * *",
        name=names.of("monitors_hourly"),
        job_name=names.monitor_job,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        required_resource_keys=resources.KEYS,
    )
    def monitors_hourly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        return run_if_loaded(context, spec)

    @dg.sensor(
        name=names.of("monitors_after_gold"),
        job_name=names.monitor_job,
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys=resources.KEYS,
    )
    def monitors_after_gold(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Runs the monitors after a run of gold, and after a change to the loads, the DLQ, silver or the settings."""
        with settled_metric(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            metric, log = settled
            try:
                bad_rows = open_dlq_rows(metric.lake.project, metric.spec.sources, wait_seconds=1).counts
            except Unavailable as busy:
                return dg.SkipReason(str(busy))
            stored = (state_of(metric), len(stored_versions(metric.lake)), log, bad_rows)
        # Dagster shows a check as not evaluated once its asset has been materialized again, or has failed before it.
        entries = (each.asset_entry for each in context.instance.get_asset_records([each.asset_key for each in specs]))
        runs = sorted(repr((each.last_run_id, each.last_materialization_storage_id)) for each in entries)
        state = digest_of((stored, runs))
        if state == context.cursor:
            return dg.SkipReason("Nothing has changed since the monitors last ran.")
        return dg.SensorResult(run_requests=[dg.RunRequest()], cursor=state)

    description = f"Runs the monitors of {spec.naming.title}."
    return dg.Definitions(
        asset_checks=[monitors],
        jobs=[dg.define_asset_job(names.monitor_job, dg.AssetSelection.checks(monitors), description=description)],
        sensors=[monitors_after_gold],
        schedules=[monitors_hourly],
    )
