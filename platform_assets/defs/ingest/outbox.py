"""Tries again to send the email and webhook posts that a run could not."""

from collections.abc import Sequence

import dagster as dg

from platform_assets.defs import resources
from platform_assets.defs.dead_runs import end_dead_runs
from platform_assets.ingestion.sources.source import Source
from platform_assets.notifications import outbox
from platform_assets.services import alerts
from platform_assets.storage.locks import is_locked

SHOWN = 3


def outbox_sensor(sources: Sequence[Source]) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=30,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=__doc__,
        required_resource_keys=resources.KEYS,
    )
    def unsent_notices(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        project = resources.open_project(context.resources)
        end_dead_runs(project, context.instance)  # A project may have no other sensor.
        waiting = ["A run is sending."] if is_locked(project, outbox.LOCK) else alerts.notify(project, sources)
        if len(waiting) > SHOWN:
            waiting = [*waiting[:SHOWN], f"And {len(waiting) - SHOWN:,} more, which `doctor` shows."]
        return dg.SkipReason(" ".join(waiting) or "No notification is waiting.")

    return unsent_notices
