"""When a metric's silver and gold run with no one asking."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

import dagster as dg

from platform_assets.core.errors import ConfigError, Unavailable
from platform_assets.defs import resources
from platform_assets.defs.ingest.sensor import JOB as INGEST_JOB
from platform_assets.defs.metrics import gold
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.metrics.gold import holds
from platform_assets.metrics.history.files import stored_versions
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.metrics.catalog import open_metric, spec_of
from platform_assets.services.metrics.sources import may_have_loads, read_load_log
from platform_assets.storage.locks import is_locked

# The sensor leaves yesterday to the schedule for this long, then catches up by itself.
GRACE = timedelta(minutes=5)

_ON, _SCHEDULED = dg.DefaultSensorStatus.RUNNING, dg.DefaultScheduleStatus.RUNNING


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
        with open_metric(resources.open_project(context.resources), names.metric) as metric:
            day = metric.spec.calendar.last_day_due(context.scheduled_execution_time, timedelta())
            if day < metric.spec.calendar.start_date:
                return dg.SkipReason("No day is over since start_date.")
            if metric.read_log() == LoadLog():
                return dg.SkipReason(nothing_loaded(metric.spec))
            return dg.RunRequest(tags=gold.range_tags(gold.days_due(metric, context.instance, day) or [day]))

    return [silver_hourly, gold_daily]


@contextmanager
def _settled(context: dg.SensorEvaluationContext, names: Names) -> Iterator[tuple[Metric, LoadLog] | dg.SkipReason]:
    """The metric and its sources' log, or why to look again later."""
    project = resources.open_project(context.resources)
    try:
        spec = spec_of(project, names.metric)
        is_busy = is_running(context.instance, INGEST_JOB, names.silver_job, names.gold_job)
        if is_busy or is_locked(project, spec.naming.lock):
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


def silver_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("silver_on_arrival"),
        job_name=names.silver_job,
        minimum_interval_seconds=5,
        default_status=_ON,
        required_resource_keys=resources.KEYS,
    )
    def silver_on_arrival(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Builds silver as soon as it is behind bronze."""
        with _settled(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            metric, log = settled
            if not metric.why_silver_is_behind(log):
                return dg.SkipReason("Silver is up to date.")
            cursor = Attempts.model_validate_json(context.cursor or "{}")
            key = cursor.next_key((_state(metric), log), time.time())
        if not key:
            return dg.SkipReason("The last build did not bring silver up to date. It will be tried again.")
        return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())

    return silver_on_arrival


def _state(metric: Metric) -> str:
    settings = metric.spec.settings.model_dump(exclude={"query"})
    return repr((metric.silver_version(), metric.spec.rules.code_version, settings))


class _GoldCursor(Attempts):
    held: list[str] = []  # noqa: RUF012 - pydantic copies it.
    settled: str = ""  # The state in which nothing was due.
    compared: int = 0  # The last version of silver that a run was started to compare with withheld days.


def _shows_as_held(instance: dg.DagsterInstance, names: Names) -> bool:
    latest = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(names.gold, gold.NOT_HELD))
    # While a run is under way, or after one that failed early, the record is only a plan.
    return bool(latest and isinstance(latest.evaluation, dg.AssetCheckEvaluation) and not latest.evaluation.passed)


def _days_to_run(
    metric: Metric, instance: dg.DagsterInstance, cursor: _GoldCursor, state: str, through: date
) -> list[date]:
    settings, silver_version = metric.spec.settings, metric.silver_version()
    days = [] if state == cursor.settled else gold.days_due(metric, instance, through)
    if days or through < settings.start_date:
        return days
    if _shows_as_held(instance, Names(metric.spec.naming.metric)):
        return [through]  # Only a run can show that the hold is over.
    if (settings.restate != "auto" or settings.closed_through) and cursor.compared != silver_version:
        cursor.compared = silver_version
        return [through]  # A run shows what is withheld.
    return []


def gold_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("gold_when_due"),
        job_name=names.gold_job,
        minimum_interval_seconds=5,
        default_status=_ON,
        required_resource_keys=resources.KEYS,
    )
    def gold_when_due(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Restates the days that late data touches, and publishes days that the schedule missed."""
        cursor = _GoldCursor.model_validate_json(context.cursor or "{}")
        with _settled(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            metric, log = settled
            spec, behind = metric.spec, holds.of_silver(metric, log)
            reasons = holds.of_sources(spec, log) + ([] if behind else holds.of_checks(metric.recorded_checks()))
            if reasons and reasons != cursor.held:
                # The hold shows on gold from the moment it begins, and not only once a run meets it.
                cursor.held, cursor.settled = reasons, ""
                check = dg.AssetCheckEvaluation(names.gold, gold.NOT_HELD, False, gold.held_metadata(reasons))
                return dg.SensorResult(asset_events=[check], cursor=cursor.model_dump_json())
            if reasons or behind:
                return dg.SkipReason(f"Gold is held. {' '.join(reasons + behind)}")
            through = spec.calendar.last_day_due(
                datetime.now(UTC), timedelta(hours=spec.settings.daily_run_hour) + GRACE
            )
            cursor.held, state = [], repr((_state(metric), len(stored_versions(metric.lake)), through))
            days = _days_to_run(metric, context.instance, cursor, state, through)
        if not days:
            cursor.settled = state
            return dg.SensorResult(skip_reason="Gold is up to date.", cursor=cursor.model_dump_json())
        key = cursor.next_key((state, log), time.time())
        if not key:
            return dg.SkipReason("The last run did not bring gold up to date. It will be tried again.")
        request = dg.RunRequest(run_key=key, tags=gold.range_tags(days))
        return dg.SensorResult(run_requests=[request], cursor=cursor.model_dump_json())

    return gold_when_due
