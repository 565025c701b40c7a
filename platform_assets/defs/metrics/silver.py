"""A metric's silver asset and its checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from platform_assets.defs import resources
from platform_assets.defs.ingest.specs import bronze_key
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.steps import cut_table, open_step
from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.metric import MetricSpec, SilverBuild
from platform_assets.metrics.naming import GMV
from platform_assets.services.metrics.catalog import open_metric


def check_result(result: CheckResult, page: str) -> dg.AssetCheckResult:
    evidence: dict[str, Any] = {
        **cut_table("sample", result.sample, page, total=result.count),
        "what_to_do": result.check.advice,
    }
    return dg.AssetCheckResult(
        check_name=result.check.name,
        passed=result.passed,
        severity=dg.AssetCheckSeverity.ERROR if result.check.blocking else dg.AssetCheckSeverity.WARN,
        metadata={"rows_at_fault": result.count, **({} if result.passed else evidence)},
    )


def column_schema(columns: Mapping[str, str]) -> dict[str, Any]:
    return {"dagster/column_schema": dg.TableSchema([dg.TableColumn(n, kind.lower()) for n, kind in columns.items()])}


def _metadata(built: SilverBuild, page: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"dagster/row_count": built.entries}
    if built.overruled:
        metadata["purchases_worked_out"] = built.computed
        metadata["purchases_with_overruled_events"] = built.overruled.count
        metadata |= cut_table("overruled_sample", built.overruled.sample, page, total=built.overruled.count)
    return metadata


def silver_asset(spec: MetricSpec) -> dg.AssetsDefinition:
    names, is_gmv = Names(spec.naming.metric), spec.naming.is_gmv
    metadata = column_schema(spec.silver_columns)
    if is_gmv:
        description = "One row per purchase: its winning event, with its subsidiary and its item."
    else:
        description = f"The entries of {names.metric}: the rows of its query, each with its `_day`."
        metadata["query"] = dg.MetadataValue.text(spec.rules.definition["query"])

    @dg.asset(
        key=names.silver,
        description=description,
        deps=[Names(GMV.metric).silver if name == GMV.silver_table else bronze_key(name) for name in spec.inputs],
        # Where gold runs in the same job, it must not be skipped: it is what reports the hold.
        check_specs=[
            dg.AssetCheckSpec(
                each.name, asset=names.silver, description=each.description, blocking=each.blocking and is_gmv
            )
            for each in spec.silver_checks
        ],
        metadata=metadata,
        code_version=spec.rules.code_version,
        required_resource_keys=resources.KEYS,
        group_name=names.group,
        kinds={spec.settings.engine, "silver"},
    )
    def silver(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with open_step(context) as step, open_metric(step.project, names.metric) as metric:
            built = metric.build_silver()
            step.report(built)
        page = step.project.console.metric(names.metric)
        yield dg.MaterializeResult(data_version=dg.DataVersion(str(built.version)), metadata=_metadata(built, page))
        yield from (check_result(each, page) for each in built.checks)

    return silver
