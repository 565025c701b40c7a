"""The silver asset and its checks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.defs.catalog import feed_log
from platform_assets.defs.ingest.specs import bronze_key
from platform_assets.defs.steps import Outcomes, ProjectResource, open_lake, plain_failures, table
from platform_assets.gmv import checks, silver
from platform_assets.gmv.checks import Check, Finding
from platform_assets.gmv.feeds import FEEDS

KEY = dg.AssetKey(["silver", "purchase_clean"])
JOB = "build_silver"


def check_spec(check: Check, asset: dg.AssetKey) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(check.name, asset=asset, description=check.description, blocking=check.blocking)


def check_result(finding: Finding) -> dg.AssetCheckResult:
    evidence: dict[str, Any] = {"sample": table(finding.sample), "what_to_do": finding.check.advice}
    return dg.AssetCheckResult(
        check_name=finding.check.name,
        passed=finding.passed,
        severity=dg.AssetCheckSeverity.ERROR if finding.check.blocking else dg.AssetCheckSeverity.WARN,
        metadata={"rows_at_fault": finding.count, **({} if finding.passed else evidence)},
    )


@dg.asset(
    key=KEY,
    deps=[bronze_key(feed) for feed in FEEDS],
    check_specs=[check_spec(check, KEY) for check in checks.ON_SILVER],
    group_name="gmv",
    kinds={"duckdb", "silver"},
)
def purchase_clean(
    context: dg.AssetExecutionContext,
    project: ProjectResource,
    duckdb: DuckDBResource,
    outcomes: dg.ResourceParam[Outcomes],
) -> Iterator[Any]:
    """One row per purchase: its winning event, with its subsidiary and its item."""
    with plain_failures(outcomes, context, project), open_lake(project, duckdb) as lake:
        built = silver.build(lake, partial(feed_log, lake.project))
    outcomes.found.append(built)
    yield dg.MaterializeResult(
        data_version=dg.DataVersion(str(built.version)),
        metadata={
            "dagster/row_count": built.purchases,
            "purchases_worked_out": built.worked_out,
            "purchases_with_overruled_events": built.overruled.count,
            "overruled_sample": table(built.overruled.sample),
        },
    )
    yield from map(check_result, built.findings)
