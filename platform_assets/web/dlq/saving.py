"""Loads a correction through `ingest`, so that it is logged, archived and can be undone like any other file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.matching import FROM_GRID
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.dlq import correct
from platform_assets.services.dlq.export import AT_THE_ORIGIN
from platform_assets.services.files.loads import loads_of
from platform_assets.web.dlq import reading
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import Site


@dataclass(frozen=True)
class Saved:
    result: correct.CorrectionResult
    pageUrl: str


@contextmanager
def private_inbox(source: Source) -> Iterator[Path]:
    """A folder that no sensor watches. Whatever stands in the way of a correction becomes a refusal."""
    if isinstance(source, DatabaseSource):
        raise Refusal(409, AT_THE_ORIGIN)
    try:
        with TemporaryDirectory() as folder:
            yield Path(folder)
    except ConfigError as error:
        raise Refusal(409, str(error)) from None


def save(site: Site, project: Project, source: Source, path: Path, by: str, skipped: int = 0) -> Saved:
    """Raises a Refusal unless the file loaded, with at least one of its rows."""
    # Whoever comes second is then refused by the dry run, and leaves no empty load.
    with site.commands.one_at_a_time(source.table_name):
        correct.require_loadable(project, source, path, by)
        load_id = _ingest(site, project, path, by)
    result = reading.correction(project, source, load_id)
    if result.status == "duplicate":
        raise Refusal(409, "Nothing was saved, since this very workbook has been loaded before. Download a new one.")
    if not result.loaded and not result.still_bad:
        raise Refusal(409, f"Nothing was saved. {' '.join(result.notes) or 'The file has no rows.'}")
    if skipped:
        note = f"{counted(skipped, 'row')} with that value could not be corrected here. Any that is open says why."
        result = replace(result, notes=[*result.notes, note])
    page = ConsoleLinks().bad_rows(source.table_name, load_id if result.still_bad else None)
    return Saved(result, f"{page}{'&' if result.still_bad else '?'}saved={load_id}")


def _ingest(site: Site, project: Project, path: Path, by: str) -> int:
    # Two people may type the same correction. The second should hear who was first, and not of a duplicate file.
    force = FROM_GRID in path.name
    digest, started = LocalFile(path.name, path).sha256(), load_log.now()
    try:
        output = site.commands.run("ingest", directory_path=path.parent, by=by, force=force, format="json")
    except Refusal:
        # The command also fails if the file loaded and could not be archived, or if another source's leftover work did.
        committed = loads_of(project, [digest], by, started)
        if not committed:
            raise
        return committed[-1]
    load_id: int | None = next((each["load_id"] for each in output.json() if each["file"] == path.name), None)
    if not load_id:
        raise Refusal(409, f"Nothing was saved. {output.stderr or 'Try again.'}")
    return load_id
