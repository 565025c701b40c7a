"""A metric's schedules, and what its sensors look at before they act."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import dagster as dg

from platform_assets.core.errors import ConfigError, Unavailable
from platform_assets.defs import resources
from platform_assets.defs.ingest.assets import JOB as INGEST_JOB
from platform_assets.defs.ingest.specs import bronze_key
from platform_assets.defs.metrics import gold
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.runs import is_running
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.metrics.catalog import open_metric, spec_of
from platform_assets.services.metrics.sources import may_have_loads, read_load_log
from platform_assets.services.run_locks import is_loading_first
from platform_assets.storage.locks import is_locked

_SCHEDULED = dg.DefaultScheduleStatus.RUNNING


def nothing_loaded(spec: MetricSpec) -> str:
    return f"No file of {', '.join(spec.sources)} has loaded yet."


def run_if_loaded(context: dg.ScheduleEvaluationContext, spec: MetricSpec) -> dg.RunRequest | dg.SkipReason:
    if may_have_loads(resources.open_project(context.resources), spec.sources):
        return dg.RunRequest()
    return dg.SkipReason(nothing_loaded(spec))


def schedules(spec: MetricSpec) -> list[dg.ScheduleDefinition]:
    names = Names(spec.naming.metric)

    @dg.schedule(
        "0 * * * *",
        name=names.of("silver_hourly"),
        job_name=names.silver_job,
        execution_timezone="UTC",
        default_status=_SCHEDULED,
        required_resource_keys=resources.KEYS,
    )
    def silver_hourly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Builds silver, in case its sensor is off."""
        if is_running(context.instance, names.silver_job, assets=[names.silver]):
            return dg.SkipReason("A run of silver is under way.")
        return run_if_loaded(context, spec)

    @dg.schedule(
        f"0 {spec.settings.daily_run_hour} * * *",
        name=names.of("gold_daily"),
        job_name=names.gold_job,
        execution_timezone=spec.calendar.timezone,
        default_status=_SCHEDULED,
        required_resource_keys=resources.KEYS,
    )
    def gold_daily(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Publishes the day before, and any earlier day that is missing."""
        if is_running(context.instance, names.gold_job, assets=[names.gold]):
            return dg.SkipReason(f"A run of gold is under way. {names.of('gold_when_due')} publishes what it leaves.")
        with open_metric(resources.open_project(context.resources), names.metric) as metric:
            day = metric.spec.calendar.last_day_due(context.scheduled_execution_time, timedelta())
            if day < metric.spec.calendar.start_date:
                return dg.SkipReason("No day is over since start_date.")
            if metric.read_log() == LoadLog():
                return dg.SkipReason(nothing_loaded(metric.spec))
            return dg.RunRequest(tags=gold.range_tags(gold.days_due(metric, context.instance, day) or [day]))

    return [silver_hourly, gold_daily]


@contextmanager
def settled_metric(
    context: dg.SensorEvaluationContext, names: Names
) -> Iterator[tuple[Metric, LoadLog] | dg.SkipReason]:
    """The metric and its sources' log, or why to look again later."""
    project = resources.open_project(context.resources)
    try:
        spec = spec_of(project, names.metric)
        assets = [names.silver, names.gold, *map(bronze_key, spec.sources)]
        is_busy = is_running(context.instance, INGEST_JOB, names.silver_job, names.gold_job, assets=assets)
        if is_busy or is_loading_first(project) or is_locked(project, spec.naming.lock):
            raise Unavailable("A run is under way.")
        has_loads = may_have_loads(project, spec.sources)
        log = read_load_log(project, spec.sources, wait_seconds=1) if has_loads else LoadLog()
    except (ConfigError, Unavailable) as reason:
        yield dg.SkipReason(str(reason))
        return
    if log == LoadLog():
        yield dg.SkipReason(nothing_loaded(spec))
        return
    with open_metric(project, names.metric) as metric:
        yield metric, log


def state_of(metric: Metric) -> str:
    """It changes with silver, the rules and the settings."""
    settings = metric.spec.settings.model_dump(exclude={"query"})
    return repr((metric.silver_version(), metric.spec.rules.code_version, settings))
