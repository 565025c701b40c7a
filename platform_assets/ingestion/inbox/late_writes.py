"""Notices a file that changed after it was archived, as when an unseen writer's descriptor followed the rename.

The state store has each file's size and time as it was read. A file is hashed only if those have changed.
"""

import hashlib
import os
import time
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from platform_assets.core.state import StateStore
from platform_assets.ingestion.inbox.incoming import Arrival, LocalFile
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import StoredFile

# The state store's topics, whose names are stored.
_WATCHED, DIGESTS = "archived files", "archived file digests"


@dataclass(frozen=True)
class WatchedFile:
    location: str  # A path on disk that ends with `name`. A relative one is in the data folder. Or an SFTP URL.
    name: str
    source: str
    load_id: int
    sha256: str
    etag: str
    expires_at: float | None = None  # Set if this is an original that was kept beside its archived copy.

    @property
    def is_on_sftp(self) -> bool:
        return self.location.startswith("sftp://")

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


@dataclass(frozen=True)
class ChangedFile(Arrival):
    """It is loaded from where it lies, in place of its earlier load."""

    watched: WatchedFile = field(kw_only=True, compare=False)


def watch(state: StateStore, file: WatchedFile) -> None:
    state.write(_WATCHED, file.location, asdict(file))


def forget(state: StateStore, location: str) -> None:
    state.write(_WATCHED, location, None)


def watched_files(state: StateStore, sources: Collection[str]) -> list[WatchedFile]:
    files = (WatchedFile(**stored) for stored in state.read(_WATCHED).values() if stored["source"] in sources)
    return sorted(files, key=lambda file: file.load_id)


def changed_files(state: StateStore, data: Path, sources: Collection[str]) -> list[ChangedFile]:
    """Returns the files on disk whose content is no longer what was loaded, in the order of their loads."""
    touched = list(_touched(state, data, sources))
    digests = state.read(DIGESTS) if touched else {}
    changed = []
    for watched, folder, file in touched:
        cached = digests.get(watched.location, {})
        if cached.get("etag") != file.etag:
            try:
                cached = {"etag": file.etag, "sha256": LocalFile(file.name, folder.path / file.name).sha256()}
            except FileNotFoundError:  # Another run has just taken it.
                continue
            state.write(DIGESTS, watched.location, cached)
        if cached["sha256"] != watched.sha256:
            changed.append(ChangedFile(file, folder, watched=watched))
    return changed


def _touched(
    state: StateStore, data: Path, sources: Collection[str]
) -> Iterator[tuple[WatchedFile, DiskFolder, StoredFile]]:
    for watched in watched_files(state, sources):
        if watched.is_on_sftp or _has_same_etag(data, watched):
            continue
        folder = DiskFolder(data / watched.location.removesuffix(watched.name))
        file = folder.stat(watched.name)
        # Deleting or emptying an archived file frees space, and takes no rows back.
        if file and file.size and file.etag != watched.etag:
            yield watched, folder, file


def _has_same_etag(data: Path, watched: WatchedFile) -> bool:
    """Without pathlib, which would take most of the time on years of files."""
    try:
        status = os.stat(os.path.join(data, watched.location))  # noqa: PTH116, PTH118
    except OSError:
        return False
    return StoredFile(status.st_mtime_ns, watched.name, status.st_size).etag == watched.etag


def has_grown(path: Path, etag: str, sha256: str, padding: bytes = b"") -> bool:
    """Whether the file is the version that was read, followed by something other than `padding`."""
    remaining, digest = int(etag.partition("-")[0]), hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(remaining, 2**20)):
            digest.update(block)
            remaining -= len(block)
        return digest.hexdigest() == sha256 and bool(file.read(2**20).strip(padding))


def unique_name(arrival: Arrival) -> str:
    """A changed file may have the name of one in the inbox."""
    return arrival.location if isinstance(arrival, ChangedFile) else arrival.name
