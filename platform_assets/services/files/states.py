"""The state of each source, and of the inbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.inbox import freshness, incoming
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.rejections.unresolved import rejections_of
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Feed, Source
from platform_assets.services.files.loads import LoadRecord, reading, record_of
from platform_assets.services.folders import folders_of
from platform_assets.services.sources import current_sources
from platform_assets.warehouse.session import Session

LISTED = 20


@dataclass(frozen=True)
class SourceState:
    name: str
    kind: Literal["files", "feed", "database"]
    file_pattern: str | None
    last_load: LoadRecord | None  # The latest that still counts.
    overdue: str | None
    rejected_count: int  # Of files that were neither corrected nor dismissed.
    rejected: list[LoadRecord]  # The latest of those.
    open_bad_rows: int
    waiting_count: int | None  # None if the inbox cannot be read.
    waiting: list[str]  # The first of the files in the inbox.
    needs_attention: bool


@dataclass(frozen=True)
class UnmatchedFile:
    file: str
    message: str


@dataclass(frozen=True)
class FilesOverview:
    sources: list[SourceState]
    unmatched: list[UnmatchedFile]  # The first of them.
    more_unmatched: int
    errors: list[str]  # What could not be read, and so is missing here.


def overview(project: Project, only: str | None = None) -> FilesOverview:
    """Each source's state, those that need attention first. What cannot be read is reported, not raised."""
    try:
        sources = current_sources(project)
    except CouldNotRun as error:
        return FilesOverview([], [], 0, [f"The sources cannot be read, so no file can load. {error}"])
    errors, states = [], []
    try:
        takes_files = [source for source in sources if not isinstance(source, DatabaseSource)]
        batches, unmatched = incoming.assign(folders_of(project).arrivals(), takes_files)
        waiting = {source.table_name: batches.get(source.table_name, []) for source in sources}
    except (CouldNotRun, OSError) as error:
        waiting, unmatched = {}, []
        errors.append(f"The inbox cannot be read. {error}")
    try:
        with reading(project) as session:
            chosen = [source for source in sources if only in (None, source.table_name)]
            states = [_state(session, source, waiting.get(source.table_name)) for source in chosen]
    except CouldNotRun as error:
        errors.append(f"The state of the sources cannot be read at the moment. {error}")
    states.sort(key=lambda state: (not state.needs_attention, state.kind == "feed"))
    listed = [UnmatchedFile(each.source_filename, str(each.message)) for each in unmatched[: 5 * LISTED]]
    return FilesOverview(states, listed, len(unmatched) - len(listed), errors)


def _state(session: Session, source: Source, waiting: Sequence[Arrival] | None) -> SourceState:
    name, overdue = source.table_name, None
    if freshness.is_expected(source):
        overdue = freshness.overdue(source, load_log.since_last_delivery(session, name), load_log.now())
    rejected = sorted(rejections_of(session, name), key=lambda load: -load.load_id)
    last, bad_rows = load_log.latest_active(session, name), dead_letters.count_open(session, name)
    return SourceState(
        name=name,
        kind="feed" if isinstance(source, Feed) else "database" if isinstance(source, DatabaseSource) else "files",
        file_pattern=source.file_pattern or None,
        last_load=record_of(last) if last else None,
        overdue=overdue,
        rejected_count=len(rejected),
        rejected=[record_of(load) for load in rejected[:LISTED]],
        open_bad_rows=bad_rows,
        waiting_count=None if waiting is None else len(waiting),
        waiting=[arrival.name for arrival in (waiting or [])[:LISTED]],
        needs_attention=bool(overdue or rejected or bad_rows),
    )
