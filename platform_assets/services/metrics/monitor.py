"""Runs a metric's monitors, and alerts on each that has begun to fire."""

from dataclasses import dataclass
from datetime import datetime

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.metric import Metric
from platform_assets.metrics.monitors.observation import Observation
from platform_assets.metrics.monitors.run import RAN, observe_all
from platform_assets.services import alerts
from platform_assets.services.metrics.sources import open_dlq_rows


@dataclass(frozen=True)
class Monitored:
    observations: list[Observation]


def watch(metric: Metric, now: datetime, run_id: str = "") -> list[Observation]:
    project, naming = metric.lake.project, metric.spec.naming
    try:
        bad_rows = open_dlq_rows(project, metric.spec.sources)
        with metric.lake.lock():
            observations = [*observe_all(metric, bad_rows, now), Observation(RAN, None, True, "They ran.")]
    except (CouldNotRun, OSError) as error:  # An incident like any other, so it is reported once, and by email too.
        observations = [Observation(RAN, None, False, str(error))]
    gold = "gold" if naming.is_gmv else f"gold/{naming.metric}"
    states = {
        f"{each.monitor} of {each.source or gold}": None if each.passed else each.message for each in observations
    }
    alerts.notify_incidents(project, naming.title, states, run_id)
    return observations
