"""When silver and gold run with no one asking."""

import time
from datetime import UTC, datetime, timedelta

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.core.errors import Unavailable
from platform_assets.defs.catalog import feed_log, has_feeds
from platform_assets.defs.gmv import gold, silver
from platform_assets.defs.ingest.sensor import JOB as INGEST_JOB
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.defs.steps import ProjectResource, open_lake
from platform_assets.gmv import history, holds
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.lake import LOCK, Lake
from platform_assets.gmv.silver import manifest_of
from platform_assets.storage.locks import is_shared_taken

GOLD_HOUR = 9
# The sensor leaves yesterday to the schedule for this long, then catches up by itself.
GRACE = timedelta(minutes=5)

_ON, _SCHEDULED = dg.DefaultSensorStatus.RUNNING, dg.DefaultScheduleStatus.RUNNING

silver_hourly = dg.ScheduleDefinition(
    name="silver_hourly",
    job_name=silver.JOB,
    cron_schedule="0 * * * *",
    execution_timezone="UTC",
    default_status=_SCHEDULED,
)


@dg.schedule(f"0 {GOLD_HOUR} * * *", job_name=gold.JOB, execution_timezone="UTC", default_status=_SCHEDULED)
def gold_daily(
    context: dg.ScheduleEvaluationContext, project: ProjectResource, duckdb: DuckDBResource
) -> dg.RunRequest | dg.SkipReason:
    """Publishes the day before, and any earlier day that is missing."""
    day = context.scheduled_execution_time.astimezone(UTC).date() - timedelta(days=1)
    with open_lake(project, duckdb) as lake:
        if day < lake.settings.start_date:
            return dg.SkipReason("No day is over since gmv.start_date.")
        if feed_log(lake.project) == FeedLog():
            return dg.SkipReason("No file of any GMV feed has come yet.")
        return dg.RunRequest(tags=gold.range_tags(gold.days_due(lake, context.instance, day) or [day]))


def _settled_log(context: dg.SensorEvaluationContext, lake: Lake) -> FeedLog | str:
    """The feeds' log, or why to look again later."""
    if is_running(context.instance, INGEST_JOB, silver.JOB, gold.JOB) or is_shared_taken(lake.project, LOCK):
        return "A run is under way."
    if not has_feeds(lake.project):
        return "No file of any GMV feed has loaded yet."
    try:
        log = feed_log(lake.project, wait_seconds=1)
    except Unavailable as busy:
        return str(busy)
    return "No file of any GMV feed has come yet." if log == FeedLog() else log


@dg.sensor(job_name=silver.JOB, minimum_interval_seconds=5, default_status=_ON)
def silver_on_arrival(
    context: dg.SensorEvaluationContext, project: ProjectResource, duckdb: DuckDBResource
) -> dg.SensorResult | dg.SkipReason:
    """Builds silver as soon as it is behind bronze."""
    with open_lake(project, duckdb) as lake:
        if isinstance(log := _settled_log(context, lake), str):
            return dg.SkipReason(log)
        manifest = manifest_of(lake)
        if not holds.of_silver(lake, manifest, log):
            return dg.SkipReason("Silver is up to date.")
        cursor = Attempts.model_validate_json(context.cursor or "{}")
        if not (key := cursor.next_key((manifest.version, log, lake.settings), time.time())):
            return dg.SkipReason("The last build did not bring silver up to date. It will be tried again.")
        return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())


class _GoldCursor(Attempts):
    held: list[str] = []  # noqa: RUF012 - pydantic copies it.
    settled: str = ""  # The state in which nothing was due.
    compared: int = 0  # The last version of silver that a run was started to compare with withheld days.


def _shows_as_held(instance: dg.DagsterInstance) -> bool:
    latest = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(gold.KEY, gold.NOT_HELD))
    return bool(latest and latest.evaluation and not latest.evaluation.passed)


@dg.sensor(job_name=gold.JOB, minimum_interval_seconds=5, default_status=_ON)
def gold_when_due(
    context: dg.SensorEvaluationContext, project: ProjectResource, duckdb: DuckDBResource
) -> dg.SensorResult | dg.SkipReason:
    """Restates the days that late events touch, and publishes days that the schedule missed."""
    cursor = _GoldCursor.model_validate_json(context.cursor or "{}")
    through = (datetime.now(UTC) - timedelta(hours=GOLD_HOUR) - GRACE).date() - timedelta(days=1)
    with open_lake(project, duckdb) as lake:
        if isinstance(log := _settled_log(context, lake), str):
            return dg.SkipReason(log)
        manifest, reasons = manifest_of(lake), holds.of_feeds(log)
        if reasons != cursor.held and reasons:
            # The hold shows on gold from the moment it begins, and not only once a run meets it.
            cursor.held, cursor.settled = reasons, ""
            check = dg.AssetCheckEvaluation(gold.KEY, gold.NOT_HELD, passed=False, metadata=gold.held_metadata(reasons))
            return dg.SensorResult(asset_events=[check], cursor=cursor.model_dump_json())
        if reasons := reasons + holds.of_silver(lake, manifest, log):
            return dg.SkipReason(f"Gold is held. {' '.join(reasons)}")
        cursor.held, state = [], repr((manifest.version, len(history.stored_versions(lake)), through, lake.settings))
        days = [] if state == cursor.settled else gold.days_due(lake, context.instance, through)
        if not days and through >= lake.settings.start_date and _shows_as_held(context.instance):
            days = [through]  # Only a run can show that the hold is over.
        may_withhold = lake.settings.restate != "auto" or lake.settings.closed_through
        if not days and may_withhold and through >= lake.settings.start_date and cursor.compared != manifest.version:
            days, cursor.compared = [through], manifest.version  # A run shows what is withheld.
        if not days:
            cursor.settled = state
            return dg.SensorResult(skip_reason="Gold is up to date.", cursor=cursor.model_dump_json())
        if not (key := cursor.next_key((state, log), time.time())):
            return dg.SkipReason("The last run did not bring gold up to date. It will be tried again.")
        request = dg.RunRequest(run_key=key, tags=gold.range_tags(days))
        return dg.SensorResult(run_requests=[request], cursor=cursor.model_dump_json())
