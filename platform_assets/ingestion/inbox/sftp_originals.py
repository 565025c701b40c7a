"""Watches the originals that are kept on an SFTP server, where nothing shows whether an upload has ended.

They lie side by side in one folder, so that one listing checks them all.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, cast

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.state import StateStore
from platform_assets.ingestion.inbox import late_writes, originals
from platform_assets.ingestion.inbox.archiving import Folders
from platform_assets.ingestion.inbox.incoming import FETCHED, LocalFile
from platform_assets.ingestion.inbox.late_writes import ChangedFile, WatchedFile
from platform_assets.ingestion.inbox.names import base_name
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.stores.folder import Changed, StoredFile

if TYPE_CHECKING:
    from platform_assets.storage.stores.sftp import SftpFolder

# With the prefix, this many characters of any kind fit in a file name.
_NAME_CHARACTERS = 50


@dataclass(frozen=True)
class SftpOriginal(ChangedFile):
    """It loads under the name that it arrived with."""

    @property
    def name(self) -> str:
        return self.watched.name

    def fetch(self, scratch: Path) -> LocalFile:
        return LocalFile(self.name, self.folder.fetch(self.file, scratch / FETCHED / base_name(self.name)))


@dataclass(frozen=True)
class Inspection:
    changed: list[ChangedFile] = field(default_factory=list)
    unchecked: dict[WatchedFile, str] = field(default_factory=dict)  # With the reason.
    unchanged: dict[WatchedFile, StoredFile | None] = field(default_factory=dict)  # None if it has gone.


def location_for(inbox: str, load: Load) -> str:
    name = base_name(load.source_filename)[-_NAME_CHARACTERS:]
    return f"{inbox}/{originals.FOLDER}/load-{load.load_id}-{load.content_sha256[:8]}-{name}"


def split(folders: Folders, location: str) -> tuple["SftpFolder", str]:
    folder, name = folders.split(location)
    return cast("SftpFolder", folder), name


def watched_files(state: StateStore, sources: Collection[str]) -> list[WatchedFile]:
    return [each for each in late_writes.watched_files(state, sources) if each.is_on_sftp]


def inspect(state: StateStore, folders: Folders, files: Collection[WatchedFile]) -> Inspection:
    by_folder: dict[str, list[WatchedFile]] = {}
    for watched in files:
        # The server of a former inbox may be gone for good, and must not hold gold for ever.
        if not watched.has_expired or watched.location.startswith(f"{folders.inbox}/"):
            by_folder.setdefault(watched.location.rpartition("/")[0], []).append(watched)
    found = Inspection()
    for location, siblings in by_folder.items():
        try:
            folder, name = split(folders, siblings[0].location)
            listing = {f"{folder.location}/{each.name}": each for each in folder.files_in(name.rpartition("/")[0])}
            for watched in siblings:
                file = listing.get(watched.location)
                if file and _has_changed(state, watched, folder, file):
                    found.changed.append(SftpOriginal(file, folder, watched=watched))
                else:
                    found.unchanged[watched] = file
        except CouldNotRun as error:
            reason = f"The files in {location} could not be checked for uploads that went on after their load. {error}"
            found.unchecked.update(dict.fromkeys(siblings, reason))
    return found


def _has_changed(state: StateStore, watched: WatchedFile, folder: "SftpFolder", file: StoredFile) -> bool:
    """Downloads a file only if its time alone has changed, and then once."""
    if not file.size or file.etag == watched.etag:
        return False
    if file.size != int(watched.etag.partition("-")[0]):
        return True
    cached = state.read(late_writes.DIGESTS).get(watched.location, {})
    if cached.get("etag") != file.etag:
        with TemporaryDirectory() as scratch:
            try:
                copy = SftpOriginal(file, folder, watched=watched).fetch(Path(scratch))
            except Changed:
                return True
            cached = {"etag": file.etag, "sha256": copy.sha256()}
        state.write(late_writes.DIGESTS, watched.location, cached)
    return bool(cached["sha256"] != watched.sha256)


def delete_expired(state: StateStore, folders: Folders, source: str) -> None:
    """The caller holds the source's lock. An original that has changed stays until it has loaded."""
    expired = [each for each in watched_files(state, [source]) if each.has_expired]
    for watched, file in inspect(state, folders, expired).unchanged.items():
        with suppress(CouldNotRun):  # It stays watched, and a later load tries again.
            folder, name = split(folders, watched.location)
            if file:
                folder.delete(file)
            if not folder.stat(name):
                late_writes.forget(state, watched.location)


def watch(state: StateStore, location: str, load: Load, version: str) -> None:
    expires_at = time.time() + originals.RETENTION_SECONDS
    file = WatchedFile(
        location, load.source_filename, load.source, load.load_id, load.content_sha256, version, expires_at
    )
    late_writes.watch(state, file)
