"""What Dagster has recorded of a metric, which the sensors compare with the stored state."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.storage.asset_check_execution_record import COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
from dagster._core.storage.partition_status_cache import AssetPartitionStatus

from platform_assets.defs.metrics.names import Names
from platform_assets.metrics.metric import MetricSpec


@dataclass(frozen=True)
class RecordedChecks:
    """Some checks of one asset, as the UI shows them."""

    asset: dg.AssetKey
    materialization: dg.EventLogRecord | None  # The latest.
    results: dict[str, dg.AssetCheckEvaluation]  # Those that hold for that materialization.
    unevaluated: set[str]  # Their last run failed or was stopped before them, or the asset has changed since.
    record_ids: list[int]  # They change with each run that includes the checks.

    def has_failed(self, name: str) -> bool:
        return name in self.results and not self.results[name].passed

    def updates(self, result: dg.AssetCheckResult) -> list[dg.AssetCheckEvaluation]:
        """The event for a sensor to report, unless the UI shows this result already."""
        name, latest = str(result.check_name), self.materialization
        shown = self.results.get(name)
        if shown and (shown.passed, shown.metadata) == (result.passed, result.metadata):
            return []
        target = None
        if latest:  # Without it the UI compares times, in whole seconds, and may take the result for an old one.
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
            )
        return [dg.AssetCheckEvaluation(self.asset, name, result.passed, result.metadata, target, result.severity)]


def recorded_checks(instance: dg.DagsterInstance, asset: dg.AssetKey, names: Iterable[str]) -> RecordedChecks:
    keys = [dg.AssetCheckKey(asset, name) for name in names]
    records = instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
    latest = next((each.asset_entry.last_materialization_record for each in instance.get_asset_records([asset])), None)
    results = {}
    for key, record in records.items():
        evaluation = record.evaluation
        if not isinstance(evaluation, dg.AssetCheckEvaluation):  # Until a run reaches the check, it is only a plan.
            continue
        target = evaluation.target_materialization_data
        if not latest or latest.run_id == record.run_id or (target and target.storage_id == latest.storage_id):
            results[key.name] = evaluation
    unevaluated = {key.name for key in records} - results.keys()
    return RecordedChecks(asset, latest, results, unevaluated, sorted(record.id for record in records.values()))


def last_metadata(instance: dg.DagsterInstance, check: dg.AssetCheckKey) -> dict[str, Any]:
    """Of the last time that the check was evaluated, whatever runs have failed since."""
    records = instance.event_log_storage.get_asset_check_execution_history(
        check, limit=1, status=COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
    )
    evaluation = records[0].evaluation if records else None
    return {name: entry.value for name, entry in evaluation.metadata.items()} if evaluation else {}


def daily_partitions(spec: MetricSpec) -> dg.DailyPartitionsDefinition:
    return dg.DailyPartitionsDefinition(spec.calendar.start_date.isoformat(), timezone=spec.calendar.timezone)


def failed_days(instance: dg.DagsterInstance, spec: MetricSpec) -> list[date]:
    """The partitions of gold that are red, since their last run failed. They may well be published."""
    partitions = daily_partitions(spec)
    gold = Names(spec.naming.metric).gold
    statuses = instance.get_status_by_partition(gold, partitions.get_partition_keys(), partitions) or {}
    return sorted(date.fromisoformat(day) for day, status in statuses.items() if status == AssetPartitionStatus.FAILED)
