"""Previews an upload or an undo. The dry runs are imported late, since the server only reads their results."""

from dataclasses import dataclass

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.previews import FilePreview, UndoEffects
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.services.files.dependents import metrics_on
from platform_assets.services.files.versions import version_of
from platform_assets.services.folders import Paths, folders_of, lake_files
from platform_assets.services.metrics.publish import last_published_day
from platform_assets.services.sources import sources_of
from platform_assets.warehouse.connect import open_warehouse


@dataclass(frozen=True)
class InboxPreview:
    files: list[FilePreview]  # Each is compared with the table as it is, and not with the files before it.
    sources: list[str]
    version: str


@dataclass(frozen=True)
class UndoPreview:
    load_id: int
    source: str
    file: str
    is_dismissal: bool
    effects: UndoEffects
    metrics: list[str]  # Those that have published days and rest on the source.
    warnings: list[str]
    version: str


def preview_inbox(project: Project, folder: str) -> InboxPreview:
    from platform_assets.ingestion.load.dry_run import preview_file

    sources = {each.table_name: each for each in sources_of(project) if not isinstance(each, DatabaseSource)}
    arrivals = folders_of(project, Paths(directory_path=folder)).arrivals()
    if len(arrivals) > limits.PREVIEWED_FILES:
        raise ConfigError(
            f"A preview covers up to {limits.PREVIEWED_FILES} files, and this has {len(arrivals):,}. "
            "Send fewer at a time, or put them in the inbox."
        )
    batches, unmatched = incoming.assign(arrivals, list(sources.values()))
    files = [FilePreview(each.source_filename, None, each.status, [_without_place(each.message)]) for each in unmatched]
    with open_warehouse(project) as warehouse:
        # It is read first, so that a load which commits meanwhile makes the preview stale.
        with warehouse.reading() as session:
            version = version_of(project, session, batches)
        lake = lake_files(project)
        files += [preview_file(warehouse, lake, sources[name], each) for name in batches for each in batches[name]]
    return InboxPreview(files, list(batches), version)


def _without_place(message: str | None) -> str:
    return str(message).removesuffix(" It stays where it is.")


def preview_undo(project: Project, load_id: int) -> UndoPreview:
    from platform_assets.ingestion.load import undo, undo_dry_run

    with open_warehouse(project) as warehouse, warehouse.reading(stages=True) as session:
        load, source = undo.find_with_source(session, sources_of(project), load_id)
        version = version_of(project, session, [load.source])
        effects = undo_dry_run.try_undo(session, lake_files(project), source, load)
    is_dismissal = load.status == "rejected"
    names, warnings = ([], []) if is_dismissal else metrics_on(project, load.source)
    published = [name for name in names if last_published_day(project, name)]
    return UndoPreview(load_id, load.source, load.source_filename, is_dismissal, effects, published, warnings, version)
