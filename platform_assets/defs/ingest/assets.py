"""The assets of the `ingest_files` job.

All sources share one step, in which their files load side by side. A step for each would cost a process each.
"""

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import dagster as dg
from pydantic import Field

from platform_assets import telemetry
from platform_assets.core.project import Project
from platform_assets.defs import resources
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.events import Event, events_of
from platform_assets.defs.ingest.run_outcome import report_outcome
from platform_assets.defs.steps import Step, cut_messages, failure, open_step
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import ingest
from platform_assets.services.folders import Paths, absolute
from platform_assets.services.load_first import FinishedLoad
from platform_assets.warehouse.connect import open_warehouse

JOB, STEP = "ingest_files", "load_files"

# Set by a command that has loaded the files already. The step then only reports that.
FINISHED_LOAD: ContextVar[FinishedLoad | None] = ContextVar("finished_load", default=None)


class IngestConfig(dg.Config):
    files: list[str] = Field(default=[], description="Paths to load and leave in place. Without any, the inbox.")
    force: bool = Field(default=False, description="Load a duplicate again.")
    directory_path: str | None = Field(default=None, description="The inbox, in place of DIRECTORY_PATH.")
    archive_path: str | None = Field(default=None, description="In place of ARCHIVE_PATH.")
    duplicate_files_path: str | None = Field(default=None, description="In place of DUPLICATE_FILES_PATH.")
    wait_until_quiet: bool = Field(default=True, description="First wait out `ingest.quiet_seconds` for new files.")
    by: str | None = Field(default=None, description="Your name, for the load log.")
    if_unchanged: str | None = Field(default=None, description="A preview's version. If it is stale, nothing is done.")
    ready: dict[str, str] | None = Field(default=None, description="Set by the sensor: the files that were stable.")


def source_events(
    project: Project, sources: Sequence[Source], loads: Sequence[Load], wait_seconds: float | None = None
) -> list[Any]:
    if not sources:
        return []
    with open_warehouse(project, wait_seconds) as warehouse, warehouse.reading() as session:
        return [
            event
            for source in sources
            for event in events_of(
                session, source, [load for load in loads if load.source == source.table_name], project.console
            )
        ]


def _trace(span: telemetry.Span, outcome: Outcome) -> None:
    rejected = sum(load.status == "rejected" for load in outcome.loads)
    span.set(
        status="failed" if outcome.errors else "rejected" if rejected else "done",
        files=len(outcome.loads),
        files_rejected=rejected,
        rows_read=sum(load.rows_read for load in outcome.loads),
        rows_invalid=sum(load.rows_invalid for load in outcome.loads),
    )


def _why_no_loads(outcome: Outcome, config: IngestConfig, has_assets: bool) -> tuple[str, str]:
    """A few words, and advice, for the case that the run has no loads."""
    if outcome.errors:
        return "could not load", ""
    if outcome.waiting:
        return "files still being written", ""
    if not has_assets:
        return "checks only", ""
    if config.ready and not outcome.loads:
        return "files no longer waiting", (
            "The files that this run was started for have changed or left the inbox. A rejected file is moved out, "
            "so executing its run again does not load it: correct the file and put it in the inbox."
        )
    return "no file waiting", ""


def _warn_of_unmatched(step: Step, queue: ingest.Queue) -> None:
    for message in cut_messages([str(file.message) for file in queue.unmatched], step.project.console.files()):
        step.context.log.warning(message)


def _load(step: Step, sources: Sequence[Source], selected: set[str], config: IngestConfig) -> Outcome:
    project, paths = step.project, Paths(config.directory_path, config.archive_path, config.duplicate_files_path)
    files = [absolute(file, project.root) for file in config.files]
    queue = ingest.wait_until_quiet(
        lambda: ingest.find_files(project, sources, files, paths).only(selected, config.ready),
        project.settings.ingest.quiet_seconds if config.ready is None else 0,
        only_sftp=not config.wait_until_quiet,
    )
    _warn_of_unmatched(step, queue)
    return ingest.load_files(project, queue, step.context.run.run_id, config.force, config.by, config.if_unchanged)


def _replay(step: Step, finished: FinishedLoad) -> Outcome:
    _warn_of_unmatched(step, finished.queue)
    for level, message in finished.log:
        step.context.log.log(level, message)
    if finished.error:
        raise finished.error
    return finished.outcome


def ingest_assets(sources: Sequence[Source], quiet_hours: float) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=STEP,
        specs=[spec for source in sources for spec in specs.asset_specs(source, quiet_hours)],
        check_specs=[spec for source in sources for spec in specs.check_specs(source)],
        required_resource_keys=resources.KEYS,
        can_subset=True,
    )
    def load_files(context: dg.AssetExecutionContext, config: IngestConfig) -> Iterator[Any]:
        selected = {key.path[1] for key in context.selected_asset_keys}
        checked = {key.asset_key.path[1] for key in context.selected_asset_check_keys}
        with open_step(context) as step:
            console, finished = step.project.console, FINISHED_LOAD.get()
            outcome = _replay(step, finished) if finished else _load(step, sources, selected, config)
            for message in filter(None, (file.message for file in outcome.waiting)):
                context.log.warning(message)
            step.report(outcome)
            _trace(step.span, outcome)
            report_outcome(context, console, outcome.loads, *_why_no_loads(outcome, config, bool(selected)))
            # Dagster shows a selected check that gives no result as skipped, which would hide a failure.
            affected = {load.source for load in outcome.loads} | checked
            events = source_events(
                step.project, [each for each in sources if each.table_name in affected], outcome.loads
            )
        yield from (as_result(context, event) for event in events)
        messages = outcome.errors + [str(load.message) for load in outcome.loads if load.status == "rejected"]
        if messages:
            raise failure("\n\n".join(cut_messages(messages, console.files())))

    return load_files


def as_result(context: dg.AssetExecutionContext, event: Event) -> object:
    """A load changes all of its source's assets, selected or not. Only the selected ones are outputs of the step."""
    if isinstance(event, dg.AssetMaterialization):
        selected = event.asset_key in context.selected_asset_keys
        return dg.MaterializeResult(asset_key=event.asset_key, metadata=event.metadata) if selected else event
    if isinstance(event, dg.AssetObservation) or event.asset_check_key not in context.selected_asset_check_keys:
        return event
    return dg.AssetCheckResult(
        asset_key=event.asset_key,
        check_name=event.check_name,
        passed=event.passed,
        severity=event.severity,
        description=event.description,
        metadata=event.metadata,
    )
