"""The `ingest_files` and `undo_load` jobs.

All sources share one step, in which their files load side by side. A step for each would cost a process each.
The steps import the loader themselves: no other job needs its libraries.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.events import events_of
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, plain_failures
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.inbox.freshness import is_expected
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import alerts
from platform_assets.services.folders import Paths, absolute, folders_of, lake_files
from platform_assets.warehouse.connect import open_warehouse

if TYPE_CHECKING:
    from platform_assets.ingestion.load.stores import Stores

STEP = "load_files"


class IngestConfig(dg.Config):
    files: list[str] = Field(default=[], description="Paths to load and leave in place. Without any, the inbox.")
    force: bool = Field(default=False, description="Load a duplicate again.")
    directory_path: str | None = Field(default=None, description="The inbox, in place of DIRECTORY_PATH.")
    archive_path: str | None = Field(default=None, description="In place of ARCHIVE_PATH.")
    duplicate_files_path: str | None = Field(default=None, description="In place of DUPLICATE_FILES_PATH.")
    ready: dict[str, str] | None = Field(default=None, description="Set by the sensor: the files that it saw at rest.")


class UndoConfig(dg.Config):
    load_id: int


@contextmanager
def _stores(project: Project, paths: Paths | None = None) -> Iterator["Stores"]:
    from platform_assets.ingestion.load.stores import Stores

    with open_warehouse(project) as warehouse:
        yield Stores(lake_files(project), project, warehouse, open_state(project), folders_of(project, paths))


def _events(stores: "Stores", sources: Sequence[Source], loads: Sequence[Load]) -> list[Any]:
    if not sources:
        return []
    with stores.warehouse.reading() as session:
        return [
            event
            for source in sources
            for event in events_of(session, source, [load for load in loads if load.source == source.table_name])
        ]


def ingest_assets(sources: Sequence[Source], quiet_hours: float) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=STEP,
        specs=[spec for source in sources for spec in specs.asset_specs(source, quiet_hours)],
        check_specs=[spec for source in sources for spec in specs.check_specs(source)],
        can_subset=True,
    )
    def load_files(
        context: dg.AssetExecutionContext,
        config: IngestConfig,
        project: ProjectResource,
        outcomes: dg.ResourceParam[Outcomes],
    ) -> Iterator[Any]:
        from platform_assets.ingestion.load.loader import Loader

        names = {key.path[1] for key in context.selected_asset_keys}
        checked = {key.asset_key.path[1] for key in context.selected_asset_check_keys}
        paths = Paths(config.directory_path, config.archive_path, config.duplicate_files_path)
        with plain_failures(outcomes, context, project), _stores(opened := project.open(), paths) as stores:
            arrivals = stores.folders.arrivals([absolute(file, opened.root) for file in config.files])
            batches, unmatched = incoming.assign(arrivals, list(sources))
            if (ready := config.ready) is not None:
                batches = {
                    name: [a for a in files if ready.get(a.name) == a.version] for name, files in batches.items()
                }
            for file in unmatched[:20]:
                context.log.warning(file.message)
            alerts.expect_mail(opened, stores.state, context.run.run_id)
            loader = Loader(stores, context.run.run_id, config.force)
            outcome = loader.load([source for source in sources if source.table_name in names], batches)
            outcomes.found.append(outcome)
            alerts.notify(opened, sources, context.run.run_id, alerts.summary(outcome, unmatched))
            # A check that is run by itself, or that is about a file's absence, needs no load.
            expected = {source.table_name for source in sources if is_expected(source)}
            told = {load.source for load in outcome.loads} | (checked - names) | (checked & expected)
            events = _events(stores, [source for source in sources if source.table_name in told], outcome.loads)
        yield from (_as_result(context, event) for event in events)
        if trouble := [str(load.message) for load in outcome.loads if load.status == "rejected"] + outcome.errors:
            raise failure("\n\n".join(trouble[:20]))

    return load_files


def _as_result(context: dg.AssetExecutionContext, event: dg.AssetMaterialization | dg.AssetCheckEvaluation) -> object:
    """A load changes all of its source's assets, selected or not. Only the selected ones are outputs of the step."""
    if isinstance(event, dg.AssetMaterialization):
        selected = event.asset_key in context.selected_asset_keys
        return dg.MaterializeResult(asset_key=event.asset_key, metadata=event.metadata) if selected else event
    if event.asset_check_key not in context.selected_asset_check_keys:
        return event
    return dg.AssetCheckResult(
        asset_key=event.asset_key,
        check_name=event.check_name,
        passed=event.passed,
        severity=event.severity,
        metadata=event.metadata,
    )


def undo_job(sources: Sequence[Source]) -> dg.JobDefinition:
    @dg.op(out={})
    def take_back(
        context: dg.OpExecutionContext,
        config: UndoConfig,
        project: ProjectResource,
        outcomes: dg.ResourceParam[Outcomes],
    ) -> Iterator[Any]:
        from platform_assets.ingestion.load import undo

        with plain_failures(outcomes, context, project), _stores(project.open()) as stores:
            load = undo.undo(stores, sources, config.load_id)
            outcomes.found.append(load)
            events = _events(stores, [source for source in sources if source.table_name == load.source], [load])
        yield from events

    @dg.job(description="Takes one load back, or dismisses a rejected file.")
    def undo_load() -> None:
        take_back()

    return undo_load
