"""Opens a metric by its name, as the project's files define it at that moment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.metrics.monitors.observation import Observation
from platform_assets.metrics.monitors.run import RAN, observe_all
from platform_assets.services.folders import folders_of, lake_files
from platform_assets.services.metrics import catalog
from platform_assets.services.metrics.sources import dead_letters, with_rows_outside_bronze
from platform_assets.services.sources import sources_of

# Sensors tick side by side, and running the files of `sources/` again at each tick would be slow and not thread-safe.
_sources_lock = threading.Lock()
_last_sources: tuple[object, list[Source]] = (None, [])


def _current_sources(project: Project) -> list[Source]:
    global _last_sources
    files = [(path, path.read_bytes()) for path in sorted(project.sources.rglob("*.py"))]
    state = (project.root, project.settings.gmv, files)
    with _sources_lock:
        if _last_sources[0] != state:
            _last_sources = (state, sources_of(project))
        return _last_sources[1]


def spec_of(project: Project, name: str) -> MetricSpec:
    return catalog.spec_of(project, name, lambda: _current_sources(project))


@contextmanager
def open_metric(project: Project, name: str) -> Iterator[Metric]:
    spec = spec_of(project, name)
    with catalog.open_metric(project, lake_files(project), spec) as metric:
        yield metric


def not_counted(project: Project, spec: MetricSpec) -> list[str]:
    """Rows that have come but are in no figure. They do not hold gold, so they are reported beside it."""
    messages = [
        f"The DLQ has {counted(count, spec.naming.row_noun)} of {source}, not counted. See `dlq list`."
        for source, count in dead_letters(project, spec.sources).counts.items()
        if count
    ]
    if not spec.naming.is_gmv:
        messages += [
            f"The table {source} had rows before its first load. Those are not in the lake, and are not counted."
            for source in with_rows_outside_bronze(project, spec.sources)
        ]
    try:
        waiting, _ = incoming.assign(folders_of(project).arrivals(), _current_sources(project))
    except (CouldNotRun, OSError) as error:
        return [*messages, f"Files may be waiting: the inbox cannot be read. {error}"]
    files = [arrival.name for source in spec.sources for arrival in waiting.get(source, [])]
    if files:
        messages.append(f"Still in the inbox, and not counted: {listed(files)}. Run `ingest`.")
    return messages


def watch(metric: Metric, now: datetime, run_id: str = "") -> list[Observation]:
    """Runs the monitors, and alerts on each that has begun to fire."""
    from platform_assets.services import alerts

    project, naming = metric.lake.project, metric.spec.naming
    try:
        bad_rows = dead_letters(project, metric.spec.sources)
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
