"""The sensors that keep a metric's silver, its gold and their checks in step with the stored state."""

import time
from datetime import UTC, date, datetime, timedelta

import dagster as dg

from platform_assets.core.errors import Unavailable
from platform_assets.defs import resources
from platform_assets.defs.idle import paced
from platform_assets.defs.metrics import gold, gold_checks
from platform_assets.defs.metrics.automation import settled_metric, state_of
from platform_assets.defs.metrics.gold_checks import ALL_COUNTED, NOT_HELD, UP_TO_DATE
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.metrics.recorded import RecordedChecks, failed_days, recorded_checks
from platform_assets.defs.runs import Attempts, digest_of
from platform_assets.metrics.gold import holds
from platform_assets.metrics.history.files import stored_versions
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.metrics.publish import not_counted

# The sensor leaves yesterday to the schedule for this long, then catches up by itself.
GRACE = timedelta(minutes=5)

_ON = dg.DefaultSensorStatus.RUNNING


def _checks_of_silver(instance: dg.DagsterInstance, spec: MetricSpec) -> RecordedChecks:
    return recorded_checks(instance, Names(spec.naming.metric).silver, (each.name for each in spec.silver_checks))


def _shows_silver(instance: dg.DagsterInstance, metric: Metric) -> bool:
    """Not after a run that failed early, nor after a build that Dagster did not run."""
    shown = _checks_of_silver(instance, metric.spec)
    event = shown.materialization.asset_materialization if shown.materialization else None
    version = (event.tags or {}).get("dagster/data_version") if event else None
    return version == str(metric.silver_version()) and not shown.unevaluated


def silver_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("silver_on_arrival"),
        job_name=names.silver_job,
        minimum_interval_seconds=5,
        default_status=_ON,
        required_resource_keys=resources.KEYS,
    )
    @paced
    def silver_on_arrival(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Builds silver as soon as it is behind bronze, or its checks are behind it."""
        with settled_metric(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            metric, log = settled
            if not metric.why_silver_is_behind(log) and _shows_silver(context.instance, metric):
                return dg.SkipReason("Silver is up to date.")
            cursor = Attempts.model_validate_json(context.cursor or "{}")
            key = cursor.next_key((state_of(metric), log), time.time(), context.instance)
        if not key:
            return dg.SkipReason("The last build did not bring silver up to date. It will be tried again.")
        return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())

    return silver_on_arrival


class _GoldCursor(Attempts):
    settled: str = ""  # The state in which nothing was due.
    compared_in: str = ""  # The last state in which a run was started to compare silver with withheld days.


def _is_stale(spec: MetricSpec, shown: RecordedChecks, silver: RecordedChecks) -> bool:
    """Whether it takes a run for gold's checks to be true."""
    was_stopped = shown.unevaluated or shown.has_failed(NOT_HELD) or shown.has_failed(spec.tie.name)
    return bool(was_stopped) or any(each.blocking and silver.has_failed(each.name) for each in spec.silver_checks)


def _days_to_run(metric: Metric, instance: dg.DagsterInstance, through: date) -> list[date]:
    # Someone may have asked for yesterday before it was due, and met a hold.
    return gold.days_due(metric, instance, max([through, *failed_days(instance, metric.spec)]))


def gold_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("gold_when_due"),
        job_name=names.gold_job,
        minimum_interval_seconds=5,
        default_status=_ON,
        required_resource_keys=resources.KEYS,
    )
    @paced
    def gold_when_due(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Restates the days that late data touches, and publishes days that were missed or whose run failed."""
        cursor, instance = _GoldCursor.model_validate_json(context.cursor or "{}"), context.instance
        with settled_metric(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            metric, log = settled
            spec, settings, behind = metric.spec, metric.spec.settings, holds.of_silver(metric, log)
            shown = recorded_checks(instance, names.gold, [NOT_HELD, UP_TO_DATE, spec.tie.name])
            silver = _checks_of_silver(instance, spec)
            reasons = holds.of_sources(spec, log) + ([] if behind else holds.of_checks(metric.recorded_checks()))
            if reasons or behind:
                # A hold shows from the moment it begins. Silver is behind after each load, so only once its build fails.
                lasting = reasons + behind if silver.unevaluated else reasons
                check = gold_checks.not_held(lasting, metric.lake.project.console.metric(names.metric))
                message = f"Gold is held. {' '.join(reasons + behind)}"
                return dg.SensorResult(skip_reason=message, asset_events=shown.updates(check) if lasting else [])
            through = spec.calendar.last_day_due(datetime.now(UTC), timedelta(hours=settings.daily_run_hour) + GRACE)
            inputs = digest_of(state_of(metric))
            work = (inputs, len(stored_versions(metric.lake)), through)
            state = digest_of((work, shown.record_ids, sorted(shown.results)))
            days = [] if state == cursor.settled else _days_to_run(metric, instance, through)
        may_withhold = settings.restate != "auto" or settings.closed_through or shown.has_failed(UP_TO_DATE)
        must_compare = may_withhold and cursor.compared_in != inputs
        if not days and through >= settings.start_date and (must_compare or _is_stale(spec, shown, silver)):
            days = [through]
        if not days:
            cursor.settled, cursor.work = state, ""
            return dg.SensorResult(skip_reason="Gold is up to date.", cursor=cursor.model_dump_json())
        key = cursor.next_key((work, log), time.time(), instance)
        if not key:
            return dg.SkipReason("The last run did not bring gold up to date. It will be tried again.")
        cursor.compared_in = inputs
        request = dg.RunRequest(run_key=key, tags=gold.range_tags(days))
        return dg.SensorResult(run_requests=[request], cursor=cursor.model_dump_json())

    return gold_when_due


def uncounted_sensor(names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("uncounted_rows"),
        minimum_interval_seconds=15,
        default_status=_ON,
        required_resource_keys=resources.KEYS,
    )
    @paced
    def uncounted_rows(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Evaluates `all_events_counted`, and records it when the answer changes. No run of gold need notice that."""
        with settled_metric(context, names) as settled:
            if isinstance(settled, dg.SkipReason):
                return settled
            project, spec = settled[0].lake.project, settled[0].spec
        try:
            missing = not_counted(project, spec, wait_seconds=1)
        except Unavailable as busy:
            return dg.SkipReason(str(busy))
        shown = recorded_checks(context.instance, names.gold, [ALL_COUNTED])
        events = shown.updates(gold_checks.all_counted(missing, project.console))
        return dg.SensorResult(skip_reason=" ".join(missing) or "Every row is counted.", asset_events=events)

    return uncounted_rows
