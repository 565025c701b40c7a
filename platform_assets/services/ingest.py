"""Loads the files that have arrived, and undoes a load. The loader is imported late: no other use case needs polars."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import IN_FLIGHT, Outcome
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.folders import Paths, folders_of, lake_files
from platform_assets.services.warehouse_marker import require_same_warehouse
from platform_assets.warehouse.connect import open_warehouse

if TYPE_CHECKING:
    from platform_assets.ingestion.load.stores import Stores


@dataclass(frozen=True)
class Queue:
    """The files that wait to be loaded."""

    all_sources: Sequence[Source]
    sources: Sequence[Source]  # Those to load.
    files: Mapping[str, Sequence[Arrival]]  # By source.
    unmatched: list[Load]
    paths: Paths | None

    def only(self, sources: Collection[str], stable: Mapping[str, str] | None) -> "Queue":
        """`stable` has the version of each file that a sensor found unchanged. Others are left for a later run."""
        files = self.files
        if stable is not None:
            files = {
                name: [each for each in own if stable.get(each.name) == each.version] for name, own in files.items()
            }
        return replace(self, sources=[each for each in self.sources if each.table_name in sources], files=files)


def find_files(
    project: Project, sources: Sequence[Source], named: Sequence[str] = (), paths: Paths | None = None
) -> Queue:
    """The named files, or else those in the inbox."""
    files, unmatched = incoming.assign(folders_of(project, paths).arrivals(named), list(sources))
    # A load that was interrupted may have left work, though its file has gone.
    interrupted = open_state(project).read(IN_FLIGHT) if has_state(project) else {}
    with_work = [source for source in sources if source.table_name in files or source.table_name in interrupted]
    return Queue(sources, with_work, files, unmatched, paths)


@contextmanager
def _open_stores(project: Project, paths: Paths | None = None) -> Iterator["Stores"]:
    from platform_assets.ingestion.load.stores import Stores

    require_same_warehouse(project)
    with open_warehouse(project) as warehouse:
        yield Stores(lake_files(project), project, warehouse, open_state(project), folders_of(project, paths))


def load_files(project: Project, queue: Queue, run_id: str, force: bool = False) -> Outcome:
    """Also notifies the files' owners and the webhook."""
    from platform_assets.ingestion.load.loader import Loader
    from platform_assets.services import alerts

    with _open_stores(project, queue.paths) as stores:
        alerts.expect_mail(project, stores.state, run_id)
        outcome = Loader(stores, run_id, force).load(queue.sources, queue.files)
    alerts.notify(project, queue.all_sources, run_id, alerts.summary(outcome, queue.unmatched))
    return outcome


def undo_load(project: Project, sources: Sequence[Source], load_id: int) -> Load:
    from platform_assets.ingestion.load import undo

    with _open_stores(project) as stores:
        return undo.undo(stores, sources, load_id)
