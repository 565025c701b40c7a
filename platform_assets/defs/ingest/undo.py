"""The `undo_load` job."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.project import Project
from platform_assets.core.wording import printable
from platform_assets.defs import resources
from platform_assets.defs.ingest.assets import source_events
from platform_assets.defs.ingest.run_outcome import report_outcome
from platform_assets.defs.steps import cut_messages, open_step
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import ingest
from platform_assets.warehouse.connect import open_warehouse

SHOWN_LOADS = 10


class UndoConfig(dg.Config):
    load_id: int | None = Field(
        default=None,
        description="The load to undo, or the rejected file to dismiss. The console lists every load, and "
        "so do the events of bronze/<source>. A run without an id changes nothing, and lists the latest loads.",
    )
    by: str | None = Field(default=None, description="Your name, for the load log.")
    reason: str = Field(default="", description="Why, for the load log.")
    if_unchanged: str | None = Field(default=None, description="A preview's version. If it is stale, nothing is done.")


def _unknown_load(project: Project, load_id: int | None) -> dg.Failure | None:
    """Lists the loads to choose from, unless the id is in the log."""
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        if load_id is not None and load_log.loads(session, load_id=load_id):
            return None
        names = ["load_id", "source_filename", "source", "status", "finished_at"]
        log = load_log.select_rows(session, names, ["status in ('loaded', 'rejected')"], [])
    link = project.console.loads()
    choices = [
        f"{number}: {printable(file)} ({source}), {status} at {str(time)[:16]} UTC"
        for number, file, source, status, time in reversed(log)
    ]
    cause = "Give a load_id." if load_id is None else f"There is no load {load_id}."
    heading = "These can be undone or dismissed, newest first:" if choices else "No load can be undone or dismissed."
    message = "\n".join([f"{cause} {heading}", *cut_messages(choices, link, SHOWN_LOADS)])
    return dg.Failure(message, {"console": dg.MetadataValue.url(link)}, allow_retries=False)


def undo_job(sources: Sequence[Source], console: ConsoleLinks) -> dg.JobDefinition:
    @dg.op(out={}, required_resource_keys=resources.KEYS)
    def take_back(context: dg.OpExecutionContext, config: UndoConfig) -> Iterator[Any]:
        """Undoes the load that `load_id` names, or dismisses it if its file was rejected."""
        events = []
        with open_step(context) as step:
            refusal = _unknown_load(step.project, config.load_id)
            if config.load_id is not None and not refusal:
                load = ingest.undo_load(
                    step.project, sources, config.load_id, config.by, config.reason, config.if_unchanged
                )
                step.report(step.span.describe(load))
                report_outcome(context, step.project.console, [load])
                own = [source for source in sources if source.table_name == load.source]
                events = source_events(step.project, own, [load])
        if refusal:  # Outside the step, since a wrong id is no incident for the webhook.
            raise refusal
        yield from events

    @dg.job(
        description="Undoes one load, or dismisses a rejected file. Find its `load_id` in "
        f"[the console]({console.loads()}), or launch without one to list the latest loads."
    )
    def undo_load() -> None:
        take_back()

    return undo_load
