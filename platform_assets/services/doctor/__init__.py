"""Checks a project's settings, its connections, and that what it stores ties out. It changes none of them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.metrics.custom.definition import MetricFile
from platform_assets.services.doctor import connections, loads, metrics, validations
from platform_assets.services.doctor.diagnosis import Diagnosis, ProbeResult, Status
from platform_assets.services.metrics import catalog
from platform_assets.services.sources import sources_of


def diagnose(folder: Path | None) -> Iterator[Diagnosis]:
    try:
        project = Project.open(folder)
        sources = sources_of(project)
    except (CouldNotRun, OSError) as error:
        yield Diagnosis("settings", "error", f"{error} Nothing else is checked until then.")
        return
    yield Diagnosis("settings", "ok", f"The settings and the sources of {project.root} can be read.")
    sound_metrics = []
    for path in project.metric_files:
        try:
            sound_metrics.append(catalog.spec_from(MetricFile(path), project, sources).naming.metric)
        except CouldNotRun as error:
            yield Diagnosis(f"metric {path.stem}", "error", str(error))
    reached = [
        found for name, probe in connections.probes(project, sources).items() for found in _run(name, probe, "error")
    ]
    yield from reached
    if any(each.message == connections.NOT_MOVED for each in reached):
        return
    yield from _run("validations", partial(validations.check, project), "fault")
    down = [each.check for each in reached if each.status == "error" and each.check in connections.STORES]
    if down:
        yield Diagnosis("stored data", "error", f"It is checked once the {' and the '.join(down)} can be read.")
        return
    for source in sources:
        yield from _run(f"source {source.table_name}", partial(loads.check, project, source), "fault")
    if project.settings.gmv.enabled:
        yield from _run("gmv", partial(metrics.check, project, "gmv"), "fault")
    for name in sound_metrics:
        yield from _run(f"metric {name}", partial(metrics.check, project, name), "fault")


def _run(name: str, check: Callable[[], Iterator[ProbeResult]], if_it_raises: Status) -> Iterator[Diagnosis]:
    try:
        for status, message in check():
            yield Diagnosis(name, status, message)
    except (CouldNotRun, OSError) as error:
        yield Diagnosis(name, if_it_raises, str(error))
