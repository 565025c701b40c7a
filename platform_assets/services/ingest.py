"""Loads the files that have arrived, and undoes a load. The loader is imported late: no other use case needs polars."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state
from platform_assets.ingestion.inbox import incoming, late_writes
from platform_assets.ingestion.inbox.archiving import Folders
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.quiet_period import as_waiting
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import IN_FLIGHT, Outcome
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.changed_files import inspect_archived
from platform_assets.services.files.versions import require_unchanged
from platform_assets.services.folders import Paths, folders_of, lake_files
from platform_assets.services.warehouse_marker import require_same_warehouse
from platform_assets.warehouse.connect import open_warehouse

if TYPE_CHECKING:
    from platform_assets.ingestion.load.stores import Stores

log = logging.getLogger(__name__)

# How many quiet periods a run waits for a file that keeps changing.
MAX_QUIET_PERIODS = 6


@dataclass(frozen=True)
class Queue:
    """The files that wait to be loaded."""

    all_sources: Sequence[Source]
    sources: Sequence[Source]  # Those to load.
    files: Mapping[str, Sequence[Arrival]]  # By source.
    unmatched: list[Load]
    paths: Paths | None
    waiting: list[Load] = field(default_factory=list)  # Left out of `files`, since they kept changing.

    def sources_with_new_files(self) -> list[Source]:
        def is_new(arrival: Arrival) -> bool:
            return not isinstance(arrival, late_writes.ChangedFile)

        return [source for source in self.sources if any(map(is_new, self.files.get(source.table_name, [])))]

    def only(self, sources: Collection[str], stable: Mapping[str, str] | None) -> "Queue":
        """`stable` has the version of each file that a sensor found unchanged. Others are left for a later run."""
        files = self.files
        if stable is not None:
            files = {
                name: [each for each in own if stable.get(late_writes.unique_name(each)) == each.version]
                for name, own in files.items()
            }
        return replace(self, sources=[each for each in self.sources if each.table_name in sources], files=files)


def find_files(
    project: Project,
    sources: Sequence[Source],
    named: Sequence[str] = (),
    paths: Paths | None = None,
    is_idle: bool = False,
) -> Queue:
    """The named files, or else those in the inbox. Archived files that have changed come before them.

    With `is_idle`, the archive is inspected only if there is a file to load. That costs a call for each file in it.
    """
    all_sources, sources = sources, [source for source in sources if not isinstance(source, DatabaseSource)]
    folders = folders_of(project, paths)
    files, unmatched = incoming.assign(folders.arrivals(named), list(sources))
    if files or not is_idle:
        files = _with_changed_files(project, folders, sources, files)
    # A load that was interrupted may have left work, though its file has gone.
    interrupted = open_state(project).read(IN_FLIGHT) if has_state(project) else {}
    with_work = [source for source in sources if source.table_name in files or source.table_name in interrupted]
    return Queue(all_sources, with_work, files, unmatched, paths)


def _with_changed_files(
    project: Project, folders: Folders, sources: Sequence[Source], files: dict[str, list[Arrival]]
) -> dict[str, list[Arrival]]:
    archived = inspect_archived(project, {source.table_name for source in sources}, folders)
    for reason in dict.fromkeys(archived.unchecked.values()):  # It holds gold, but other files can load.
        log.warning("%s", reason)
    files = dict(files)
    for changed in reversed(archived.changed):
        others = [each for each in files.get(changed.watched.source, []) if each.location != changed.location]
        files[changed.watched.source] = [changed, *others]
    return files


def wait_until_quiet(find: Callable[[], Queue], quiet_seconds: float, only_sftp: bool = False) -> Queue:
    """Waits for the files to be unchanged for the quiet period. One that keeps changing is left for a later run.

    Even a run that is in a hurry waits for files on SFTP, where nothing else shows that an upload is under way.
    """

    def files_of(queue: Queue) -> list[Arrival]:
        files = [each for source in queue.sources for each in queue.files.get(source.table_name, [])]
        return [each for each in files if not only_sftp or each.location.startswith("sftp://")]

    queue = find()
    for period in range(MAX_QUIET_PERIODS):
        before = {each.location: each.version for each in files_of(queue)}
        age = time.time() - max((each.file.modified_ns for each in files_of(queue)), default=0) / 1e9
        # A file that was seen to change waits the whole period, whatever its writer's clock says.
        seconds = quiet_seconds if period else min(quiet_seconds, quiet_seconds - age)
        if seconds <= 0:
            return queue
        time.sleep(seconds)
        queue = find()
        changing = {each.location for each in files_of(queue) if before.get(each.location) != each.version}
        if not changing:
            return queue
    files, waiting = {}, []
    for source, arrivals in queue.files.items():
        first = next((index for index, each in enumerate(arrivals) if each.location in changing), len(arrivals))
        files[source] = arrivals[:first]
        if arrivals[first:]:
            waiting += as_waiting(source, arrivals[first:], "is still changing")
    return replace(queue, files=files, waiting=waiting)


@contextmanager
def open_stores(project: Project, paths: Paths | None = None) -> Iterator["Stores"]:
    from platform_assets.ingestion.load.stores import Stores

    require_same_warehouse(project)
    with open_warehouse(project) as warehouse:
        yield Stores(lake_files(project), project, warehouse, open_state(project), folders_of(project, paths))


def load_files(
    project: Project,
    queue: Queue,
    run_id: str,
    force: bool = False,
    by: str | None = None,
    if_unchanged: str | None = None,
) -> Outcome:
    """Also notifies the files' owners and the webhook."""
    from platform_assets.ingestion.load.loader import Loader
    from platform_assets.services import alerts

    with open_stores(project, queue.paths) as stores:
        alerts.expect_mail(project, stores.state, run_id)
        outcome = Loader(stores, run_id, force, by, _precondition(stores, if_unchanged)).load(
            queue.sources, queue.files
        )
    outcome.waiting += queue.waiting
    alerts.notify(project, queue.all_sources, run_id, alerts.summary(project, outcome, queue.unmatched))
    return outcome


def undo_load(
    project: Project,
    sources: Sequence[Source],
    load_id: int,
    by: str | None = None,
    reason: str = "",
    if_unchanged: str | None = None,
) -> Load:
    from platform_assets.ingestion.load import undo

    with open_stores(project) as stores:
        return undo.undo(stores, sources, load_id, by, reason, _precondition(stores, if_unchanged))


def _precondition(stores: "Stores", version: str | None) -> Callable[[str], None] | None:
    return None if version is None else partial(require_unchanged, stores.project, stores.warehouse, version)
