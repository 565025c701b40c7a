"""Fails a source's check when its file does not come, which no run would ever notice."""

import json
from collections.abc import Sequence

import dagster as dg

from platform_assets.core.errors import Unavailable
from platform_assets.defs import resources
from platform_assets.defs.ingest.events import on_time
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.connect import open_warehouse


def freshness_sensor(expected: Sequence[Source]) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys=resources.KEYS,
    )
    def files_on_time(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Evaluates `arrived_on_time` each minute, and records it when the answer changes."""
        project = resources.open_project(context.resources)
        try:
            with open_warehouse(project, wait_seconds=5) as warehouse, warehouse.reading() as session:
                checks = {source.table_name: on_time(session, source) for source in expected}
        except Unavailable as busy:
            return dg.SkipReason(str(busy))
        before, now = json.loads(context.cursor or "{}"), {name: repr(check.metadata) for name, check in checks.items()}
        changed = [check for name, check in checks.items() if before.get(name) != now[name]]
        return dg.SensorResult(asset_events=changed, cursor=json.dumps(now))

    return files_on_time
