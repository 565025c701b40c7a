"""Ends the runs whose process has died, which Dagster would go on showing as started."""

import logging
from collections.abc import Sequence

import dagster as dg
from dagster._core.events import JobFailureData, RunFailureReason

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs.ingest.assets import JOB, source_events
from platform_assets.defs.runs import LOCATION
from platform_assets.ingestion.load import load_log
from platform_assets.services import run_locks
from platform_assets.services.sources import current_sources
from platform_assets.warehouse.connect import open_warehouse

log = logging.getLogger(__name__)

MESSAGE = (
    "The process of this run ended before the run did: it was killed, ran out of memory, or its machine stopped. "
    "What was committed is safe, and the next run does the rest."
)


def end_dead_runs(project: Project, instance: dg.DagsterInstance) -> None:
    for dead in run_locks.abandoned(project):
        run = instance.get_run_by_id(dead.run_id)
        if not run and dead.sources:
            run = instance.add_run(dg.DagsterRun(JOB, dead.run_id, tags=LOCATION))
        if run and not run.is_finished:
            _end(instance, run)
        try:
            if dead.sources:
                _report_loads(project, instance, dead.run_id, dead.sources)
        except CouldNotRun as error:
            log.debug("The loads of run %s will be reported later. %s", dead.run_id, error)
        else:
            dead.remove()


def _end(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    if run.status == dg.DagsterRunStatus.CANCELING:
        instance.report_run_canceled(run, MESSAGE)
    else:
        instance.report_run_failed(run, MESSAGE, JobFailureData(None, RunFailureReason.UNEXPECTED_TERMINATION))


def _report_loads(project: Project, instance: dg.DagsterInstance, run_id: str, names: Sequence[str]) -> None:
    """Dagster never planned this run's checks, so they would go on showing the state before it."""
    sources = [source for source in current_sources(project) if source.table_name in names]
    with open_warehouse(project, wait_seconds=1) as warehouse, warehouse.reading() as session:
        loads = load_log.loads(session, run_id=run_id)
    for event in source_events(project, sources, loads, wait_seconds=1):
        instance.report_runless_asset_event(event)
