"""Finds the files that have changed since they were archived, on disk and on SFTP."""

from collections.abc import Collection

from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state
from platform_assets.ingestion.inbox import late_writes, sftp_originals
from platform_assets.ingestion.inbox.archiving import Folders
from platform_assets.ingestion.inbox.sftp_originals import Inspection
from platform_assets.services.folders import folders_of


def inspect_archived(project: Project, sources: Collection[str], folders: Folders | None = None) -> Inspection:
    """`folders` saves a second connection. The changed files come in the order of their loads."""
    if not has_state(project):
        return Inspection()
    state = open_state(project)
    on_sftp = sftp_originals.watched_files(state, sources)
    found = sftp_originals.inspect(state, folders or folders_of(project), on_sftp) if on_sftp else Inspection()
    found.changed.extend(late_writes.changed_files(state, project.data, sources))
    found.changed.sort(key=lambda file: file.watched.load_id)
    return found
