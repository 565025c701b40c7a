"""The version of a source, by which a load or an undo refuses to differ from its preview."""

import hashlib
from collections.abc import Iterable

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.warehouse.session import Session, Warehouse


class StalePreview(CouldNotRun):
    def __init__(self, source: str) -> None:
        super().__init__(f"{source} has changed since the preview, so nothing was done. Preview it again.")


def version_of(project: Project, session: Session, sources: Iterable[str]) -> str:
    """It changes with these sources' loads and open bad rows, and with the definition of any source."""
    files = [(path.name, path.read_bytes()) for path in sorted(project.sources.rglob("*.py"))]
    definitions = (files, project.settings.gmv.model_dump_json())

    def digest(source: str) -> str:
        state = (source, definitions, _loads(session, source), dead_letters.count_open(session, source))
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]

    return ".".join(map(digest, sources))


def _loads(session: Session, source: str) -> list[tuple[object, ...]]:
    if not session.columns(LOG.name):
        return []
    return session.execute(
        f"select status, count(*), max(load_id) from {LOG.name} "
        "where source = ? and status <> 'duplicate' group by status order by status",
        [source],
    )


def require_unchanged(project: Project, warehouse: Warehouse, version: str, source: str) -> None:
    """The answer holds for as long as the caller has the source's lock."""
    with warehouse.reading() as session:
        if version_of(project, session, [source]) not in version.split("."):
            raise StalePreview(source)
