"""A metric's gold asset, partitioned by day, and how to ask for a run of it."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import dagster as dg
from pydantic import Field

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.errors import ConfigError
from platform_assets.defs import resources
from platform_assets.defs.metrics import gold_checks
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.metrics.partitions import charts, describe_day, describe_gap
from platform_assets.defs.metrics.recorded import daily_partitions, failed_days
from platform_assets.defs.metrics.silver import check_result, column_schema
from platform_assets.defs.steps import failure, open_step
from platform_assets.metrics.days import days_from
from platform_assets.metrics.gold import due, recall
from platform_assets.metrics.gold.publish import Held, Publication, publish
from platform_assets.metrics.gold.restating import Approval
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.publish import not_counted, summarize

_ONE, _FIRST, _LAST = "dagster/partition", "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
_THROUGH = "platform_assets/through"  # A run with no partitions asks for every day that is due, up to this one.
# Dagster records a plan for each partition before a run starts, and `add_asset_metadata` lists them all at each call.
# For a range of many years, either takes minutes.
_MOST_OUTPUT_PARTITIONS = 400


class GoldConfig(dg.Config):
    approve: str | None = Field(default=None, description="The id of the change that awaits review, to publish it.")
    approved_by: str = ""
    approval_reason: str = ""


def gold_asset(spec: MetricSpec) -> dg.AssetsDefinition:
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
    names, layout, timezone = Names(spec.naming.metric), spec.layout, spec.calendar.timezone
    columns = {"date": "date", **dict.fromkeys(layout.dimensions, "varchar")}
    deadline = spec.settings.deadline_hour

    @dg.asset(
        key=names.gold,
        description=(
            f"The sum of {', '.join(layout.measure_names)} by {' and '.join(['day', *layout.dimensions])}. "
            "A run also restates any other published day that late data has changed."
        ),
        deps=[names.silver],
        partitions_def=daily_partitions(spec),
        # The window may not exceed the shortest day, which has 23 hours.
        freshness_policy=dg.FreshnessPolicy.cron(
            f"0 {deadline % 24} * * *", timedelta(hours=min(deadline, 23)), timezone
        ),
        backfill_policy=dg.BackfillPolicy.single_run(),
        check_specs=[
            *(
                dg.AssetCheckSpec(name, asset=names.gold, description=text)
                for name, text in gold_checks.DESCRIPTIONS.items()
            ),
            dg.AssetCheckSpec(spec.tie.name, asset=names.gold, description=spec.tie.description, blocking=True),
        ],
        metadata=column_schema(columns | {each.name: each.sql_type for each in layout.measures}),
        code_version=spec.rules.code_version,
        output_required=False,
        required_resource_keys=resources.KEYS,
        group_name=names.group,
        kinds={"duckdb", "gold"},
    )
    def gold(context: dg.AssetExecutionContext, config: GoldConfig) -> Iterator[Any]:
        with open_step(context) as step, open_metric(step.project, names.metric) as metric:
            approval = Approval(config.approve, config.approved_by, config.approval_reason) if config.approve else None
            partitions = _partitions(context.run.tags)
            through = _day(context.run.tags.get(_THROUGH)) or metric.spec.calendar.yesterday()
            asked = partitions or days_due(metric, context.instance, through)
            gaps = gold_checks.gaps_shown(context.instance, names)
            was_withheld = [day for day in gaps if day >= metric.spec.calendar.start_date]
            result = publish(metric, {*asked, *was_withheld}, context.run.run_id, approval)
            missing = not_counted(step.project, metric.spec)
            step.report(summarize(metric.spec, result, missing))
            if isinstance(result, Publication):
                result = recall.with_earlier_causes(metric, _to_record(result, asked, gaps))
        links = step.project.console
        page = links.metric(names.metric)
        if isinstance(result, Held):
            yield gold_checks.not_held(result.reasons, page)
            yield gold_checks.all_counted(missing, links)
            raise failure(result)
        yield from _materializations(context, metric.spec, result, partitions, links)
        yield gold_checks.not_held([], page)
        yield gold_checks.all_counted(missing, links)
        yield gold_checks.up_to_date(metric.spec, result.withheld, links)
        yield check_result(result.tie, page)
        if result.unexplained:
            raise failure(result.unexplained)

    return gold


def _to_record(result: Publication, asked: list[date], gaps_shown: Mapping[date, str]) -> Publication:
    """Beside the days asked for and restated, each day whose withheld change has come, moved or gone."""
    gaps = {day: describe_gap(each) for day, each in result.withheld.items()}
    unchanged = {day for day, gap in gaps.items() if gaps_shown.get(day) == gap} - {*asked}
    days = recall.with_withheld_days(result).days
    return replace(result, days={day: each for day, each in days.items() if day not in unchanged})


def _materializations(
    context: dg.AssetExecutionContext,
    spec: MetricSpec,
    result: Publication,
    partitions: list[date],
    links: ConsoleLinks,
) -> Iterator[Any]:
    """The run's own partitions are its output, unless they are many. Any other day is an event beside that."""
    output = {*partitions} if len(partitions) <= _MOST_OUTPUT_PARTITIONS else set()
    # The asset's page shows whichever is recorded last, so each day that may be last has the charts.
    ends = {min(output), max(output)} if output else {*list(result.days)[-1:]}
    pictures = charts(spec, result.history, links)
    for day in result.days:
        metadata = describe_day(spec, result, day, links) | (pictures if day in ends else {})
        if day in output:
            context.add_asset_metadata(metadata, partition_key=day.isoformat())
        else:
            yield dg.AssetMaterialization(context.asset_key, partition=day.isoformat(), metadata=metadata)
    if output:
        yield dg.MaterializeResult()


def _partitions(tags: Mapping[str, str]) -> list[date]:
    """Read from the tags, since `dagster job launch` lets any text through as a partition."""
    first, last = (tags.get(_ONE) or tags.get(tag) for tag in (_FIRST, _LAST))
    if not first and not last:
        return []
    start, end = _day(first), _day(last)
    days = days_from(start, end) if start and end else []
    if not days:
        raise ConfigError(f"{first} to {last} is no range of days. Give the first, then the last, as YYYY-MM-DD.")
    return days


def _day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text or "")
    except ValueError:
        return None


def days_due(metric: Metric, instance: dg.DagsterInstance, through: date) -> list[date]:
    """The days for one run to ask for: every new or failed day, or else one that is out of date, which brings the rest."""
    start_date = metric.spec.calendar.start_date
    # After a crash between the lake and Dagster, a published day has no record there.
    known = instance.get_materialized_partitions(Names(metric.spec.naming.metric).gold)
    unknown = [day for day in days_from(start_date, through) if day.isoformat() not in known]
    failed = [day for day in failed_days(instance, metric.spec) if day <= through]
    new = sorted({*due.unpublished(metric, through), *unknown, *failed})
    return new or [max(day, start_date) for day in due.outdated(metric)[-1:]]


def range_tags(days: list[date]) -> dict[str, str]:
    if len(days) == 1:
        return {_ONE: days[0].isoformat()}
    if (days[-1] - days[0]).days >= _MOST_OUTPUT_PARTITIONS:
        return {_THROUGH: days[-1].isoformat()}
    return {_FIRST: days[0].isoformat(), _LAST: days[-1].isoformat()}
