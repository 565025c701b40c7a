"""GMV's monitors as asset checks, run each hour."""

from collections.abc import Iterable
from datetime import datetime

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.core.errors import CouldNotRun
from platform_assets.defs import notices
from platform_assets.defs.catalog import feed_log, has_feeds
from platform_assets.defs.gmv import gold
from platform_assets.defs.ingest.specs import bronze_key
from platform_assets.defs.steps import Outcomes, ProjectResource, open_lake, plain_failures
from platform_assets.gmv import monitors
from platform_assets.gmv.feeds import FEEDS
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.monitors import Reading
from platform_assets.ingestion import dlq, load_log
from platform_assets.warehouse.connect import open_warehouse

JOB = "monitor_gmv"
MOST_DLQ_ROWS = 100_000

SPECS = [
    *(
        dg.AssetCheckSpec(name, asset=bronze_key(feed), description=said)
        for feed in FEEDS
        for name, said in monitors.OF_EACH_FEED.items()
    ),
    *(dg.AssetCheckSpec(name, asset=gold.KEY, description=said) for name, said in monitors.OF_GOLD.items()),
]


def watch(lake: Lake, now: datetime, run_id: str = "") -> list[Reading]:
    try:
        with open_warehouse(lake.project) as warehouse, warehouse.reading() as session:
            amounts = [
                row.resend_data.get("purchase_total_value") for row in dlq.open_rows(session, "purchase", MOST_DLQ_ROWS)
            ]
        with lake.turn():
            readings = [
                *monitors.read_all(lake, feed_log(lake.project), amounts, now),
                Reading("monitors_ran", None, True, "They ran."),
            ]
    except (CouldNotRun, OSError) as error:  # An incident like any other, so it is told once, and by email too.
        readings = [Reading("monitors_ran", None, False, str(error))]
    states = {f"{each.monitor} of {each.feed or 'gold'}": None if each.passed else each.message for each in readings}
    notices.tell_of_incidents(lake.project, states, run_id)
    return readings


@dg.multi_asset_check(specs=SPECS, can_subset=True)
def gmv_monitors(
    context: dg.AssetCheckExecutionContext,
    project: ProjectResource,
    duckdb: DuckDBResource,
    outcomes: dg.ResourceParam[Outcomes],
) -> Iterable[dg.AssetCheckResult]:
    with plain_failures(outcomes, context.op_execution_context, project), open_lake(project, duckdb) as lake:
        readings = watch(lake, load_log.now(), context.run.run_id)
    outcomes.found.append(readings)
    for each in readings:
        key = dg.AssetCheckKey(bronze_key(each.feed) if each.feed else gold.KEY, each.monitor)
        if key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(
                asset_key=key.asset_key,
                check_name=key.name,
                passed=each.passed,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"seen": each.message},
            )


@dg.schedule("5 * * * *", job_name=JOB, execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING)
def monitors_hourly(project: ProjectResource) -> dg.RunRequest | dg.SkipReason:
    return dg.RunRequest() if has_feeds(project.open()) else dg.SkipReason("No file of any GMV feed has loaded yet.")


@dg.asset_sensor(
    asset_key=gold.KEY, job_name=JOB, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING
)
def monitors_after_gold() -> dg.RunRequest:
    """Dagster shows a check as not evaluated once its asset has been materialized again."""
    return dg.RunRequest()
