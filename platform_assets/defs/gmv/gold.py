"""The gold asset, partitioned by day, and how to ask for a run of it."""

import warnings
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from platform_assets.core.errors import ConfigError
from platform_assets.core.settings import GmvSettings
from platform_assets.defs.catalog import feed_log, not_counted
from platform_assets.defs.gmv import silver
from platform_assets.defs.gmv.partitions import described, gaps, picture
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, open_lake, plain_failures, table
from platform_assets.gmv import chart, checks, due, gold
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.restating import Approval
from platform_assets.ingestion.sources import Source

KEY = dg.AssetKey(["gold", "daily_gmv"])
JOB = "build_gold"
NOT_HELD, ALL_COUNTED, UP_TO_DATE = "not_held", "all_events_counted", "restated_as_due"
STEP = "gold__daily_gmv"

_ONE, _FIRST, _LAST = "dagster/partition", "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"


class GoldConfig(dg.Config):
    approve: str | None = Field(default=None, description="The id of the change that awaits review, to publish it.")
    approved_by: str = ""
    approval_reason: str = ""


def gold_asset(settings: GmvSettings, sources: list[Source]) -> dg.AssetsDefinition:
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)

    @dg.asset(
        key=KEY,
        deps=[silver.KEY],
        partitions_def=dg.DailyPartitionsDefinition(settings.start_date.isoformat(), timezone="UTC"),
        freshness_policy=dg.FreshnessPolicy.cron(
            f"0 {(hour := settings.monitors.gold_by_hour)} * * *", timedelta(hours=hour)
        ),
        backfill_policy=dg.BackfillPolicy.single_run(),
        check_specs=[
            dg.AssetCheckSpec(NOT_HELD, asset=KEY, description="Every feed is in, and silver is current and sound."),
            dg.AssetCheckSpec(ALL_COUNTED, asset=KEY, description="No event waits in the DLQ or the inbox."),
            dg.AssetCheckSpec(UP_TO_DATE, asset=KEY, description="No published day is withheld from restating."),
            silver.check_spec(checks.TIES_TO_SILVER, KEY),
        ],
        output_required=False,
        group_name="gmv",
        kinds={"duckdb", "gold"},
    )
    def daily_gmv(
        context: dg.AssetExecutionContext,
        config: GoldConfig,
        project: ProjectResource,
        duckdb: DuckDBResource,
        outcomes: dg.ResourceParam[Outcomes],
    ) -> Iterator[Any]:
        """GMV per day and subsidiary. A run also restates any other published day that late events have changed."""
        with plain_failures(outcomes, context, project), open_lake(project, duckdb) as lake:
            approval = Approval(config.approve, config.approved_by, config.approval_reason) if config.approve else None
            partitions = _partitions(context.run.tags)
            asked = partitions or days_due(lake, context.instance, gold.yesterday())
            result = gold.publish(lake, partial(feed_log, lake.project), asked, context.run.run_id, approval)
            png = None if isinstance(result, gold.Held) else chart.draw(lake)
            missing = not_counted(lake.project, sources)
        outcomes.found.append(result)
        if isinstance(result, gold.Held):
            yield dg.AssetCheckResult(check_name=NOT_HELD, passed=False, metadata=held_metadata(result.reasons))
            raise failure(result)
        # The asset's page shows whichever is recorded last, so the first and the last of the run have the picture.
        ends = {*partitions[:1], *partitions[-1:]} or {*list(result.days)[-1:]}
        for day, published in result.days.items():
            said = described(published, day) | picture(png if day in ends else None)
            if partitions and partitions[0] <= day <= partitions[-1]:
                context.add_asset_metadata(said, partition_key=day.isoformat())
            else:
                yield dg.AssetMaterialization(KEY, partition=day.isoformat(), metadata=said)
        if partitions:
            yield dg.MaterializeResult()
        yield dg.AssetCheckResult(check_name=NOT_HELD, passed=True)
        yield dg.AssetCheckResult(
            check_name=ALL_COUNTED,
            passed=not missing,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"missing": table([{"what": each} for each in missing])},
        )
        yield dg.AssetCheckResult(
            check_name=UP_TO_DATE,
            passed=not result.withheld,
            severity=dg.AssetCheckSeverity.WARN,
            metadata=gaps(result.withheld),
        )
        yield silver.check_result(result.tie)

    return daily_gmv


def held_metadata(reasons: list[str]) -> dict[str, Any]:
    return {"held_because": table([{"reason": reason} for reason in reasons])}


def _partitions(tags: Any) -> list[date]:
    """Read from the tags, since `dagster job launch` lets any text through as a partition."""
    if not (ends := [tags.get(_ONE) or tags.get(tag) for tag in (_FIRST, _LAST)])[0] and not ends[1]:
        return []
    try:
        days = gold.days_from(*(date.fromisoformat(end) for end in ends))
    except (TypeError, ValueError):
        days = []
    if not days:
        raise ConfigError(f"{ends[0]} to {ends[1]} is no range of days. Give the first, then the last, as YYYY-MM-DD.")
    return days


def days_due(lake: Lake, instance: dg.DagsterInstance, through: date) -> list[date]:
    """The days for one run to ask for: every new day, or else one that is out of date, since the others go along."""
    # After a crash between the lake and Dagster, a published day has no record there.
    known = instance.get_materialized_partitions(KEY)
    unknown = [day for day in gold.days_from(lake.settings.start_date, through) if day.isoformat() not in known]
    read_log = partial(feed_log, lake.project)
    if new := sorted({*due.unpublished(lake, read_log, through), *unknown}):
        return new
    return [max(day, lake.settings.start_date) for day in due.outdated(lake, read_log)[-1:]]


def range_tags(days: list[date]) -> dict[str, str]:
    if len(days) == 1:
        return {_ONE: days[0].isoformat()}
    return {_FIRST: days[0].isoformat(), _LAST: days[-1].isoformat()}
