"""Remembers the files that have their outcome and an archived copy, but that a read-only inbox would not give up.

Listings pass over such a file for as long as it is unchanged, so it neither loads again nor blocks its source.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state, state_needs_setup
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.names import printable_name
from platform_assets.ingestion.inbox.zip_members import ZipFolder
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.stores.folder import DeleteRefused, Folder, StoredFile

log = logging.getLogger(__name__)

FORMAT = 1
_TOPIC = "undeleted files"  # In the state store, so it cannot change.


@dataclass(frozen=True)
class UndeletedFile:
    location: str
    etag: str
    source: str
    load_id: int
    reason: str
    format: int = FORMAT


def recorded(project: Project) -> list[UndeletedFile]:
    """In the order of their loads."""
    # A listing must not set up or move the state store. The loader has done that by the time that it asks.
    if not has_state(project) or state_needs_setup(project):
        return []
    stored = open_state(project).read(_TOPIC).values()
    for each in stored:
        if each["format"] > FORMAT:
            raise NewerFormat(f"The record of {each['location']}", each["format"], FORMAT)
    return sorted((UndeletedFile(**each) for each in stored), key=lambda file: file.load_id)


def record(project: Project, load: Load, location: str, etag: str, reason: str) -> None:
    file = UndeletedFile(location, etag, load.source, load.load_id, reason)
    open_state(project).write(_TOPIC, printable_name(location), asdict(file))
    log.warning("%s stays in the inbox, and is passed over while it is unchanged. %s", printable_name(location), reason)


def delete_or_record(project: Project, load: Load, inbox: Folder, file: StoredFile) -> None:
    try:
        inbox.delete(file)
    except DeleteRefused as error:
        record(project, load, f"{inbox.location}/{file.name}", file.etag, str(error))


def others(project: Project, arrivals: Iterable[Arrival]) -> list[Arrival]:
    """Leaves out the files that are recorded, and their members. One that was named is read again in any case."""
    versions = {(each.location, each.etag) for each in recorded(project)}

    def is_undeleted(arrival: Arrival) -> bool:
        file = arrival.folder.file if isinstance(arrival.folder, ZipFolder) else arrival.file
        return not arrival.leave_in_place and (f"{arrival.folder.location}/{file.name}", file.etag) in versions

    return [arrival for arrival in arrivals if not is_undeleted(arrival)]


def delete_if_allowed(project: Project, source: str, split: Callable[[str], tuple[Folder, str]]) -> None:
    """The caller holds the source's lock. An inbox that is still read-only costs one refusal, however many it has."""
    for undeleted in recorded(project):
        if undeleted.source != source:
            continue
        try:
            folder, name = split(undeleted.location)
            file = folder.stat(name)
            if file and file.etag == undeleted.etag:
                folder.delete(file)
        except (CouldNotRun, OSError):
            return
        open_state(project).write(_TOPIC, printable_name(undeleted.location), None)
