"""The asset of gold's served copy, and the sensor that keeps it current."""

import time
from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from platform_assets.defs import notices
from platform_assets.defs.gmv import gold
from platform_assets.defs.gmv.served_copy import serve
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, open_lake, plain_failures, table
from platform_assets.gmv import history

KEY = dg.AssetKey(["serving", "daily_gmv"])
JOB, PROOF = "serve_gold", "matches_the_lake"


class ServeConfig(dg.Config):
    repair: bool = Field(default=False, description="Replace every served row, and not only the restated days.")


@dg.asset(
    key=KEY,
    deps=[gold.KEY],
    check_specs=[
        dg.AssetCheckSpec(PROOF, asset=KEY, description="Every served cell of gold and its history equals the lake's.")
    ],
    group_name="gmv",
)
def served_gmv(
    context: dg.AssetExecutionContext,
    config: ServeConfig,
    project: ProjectResource,
    duckdb: DuckDBResource,
    outcomes: dg.ResourceParam[Outcomes],
) -> Iterator[Any]:
    """The tables `daily_gmv` and `gold_history` in the warehouse."""
    with plain_failures(outcomes, context, project), open_lake(project, duckdb) as lake:
        proved = serve(lake, config.repair)
        notices.tell_of_incidents(
            lake.project,
            {PROOF: str(proved) if proved.count else None, "glue_catalog": proved.unregistered},
            context.run.run_id,
        )
    outcomes.found.append(proved)
    yield dg.MaterializeResult(metadata={"history_version": proved.served.version, "days_replaced": proved.served.days})
    yield dg.AssetCheckResult(
        check_name=PROOF,
        passed=not proved.count,
        metadata={"differences": proved.count, "sample": table(proved.faults)},
    )
    if proved.count or proved.unregistered:
        raise failure(proved if proved.count else proved.unregistered)


@dg.sensor(job_name=JOB, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def serve_when_published(
    context: dg.SensorEvaluationContext, project: ProjectResource, duckdb: DuckDBResource
) -> dg.SensorResult | dg.SkipReason:
    """Serves each new version of gold."""
    with open_lake(project, duckdb) as lake:
        version = history.latest_version(lake)
    last = context.instance.get_latest_materialization_event(KEY)
    served = last.asset_materialization.metadata.get("history_version") if last and last.asset_materialization else None
    if version == (served.value if served else 0) or is_running(context.instance, JOB, gold.JOB):
        return dg.SkipReason(f"Version {version} is served, or a run is under way.")
    cursor = Attempts.model_validate_json(context.cursor or "{}")
    if not (key := cursor.next_key(version, time.time())):
        return dg.SkipReason("The last run did not serve it. It will be tried again.")
    return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())
