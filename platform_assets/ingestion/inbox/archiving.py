"""Moves a file from the inbox to the folder for its outcome, once that outcome is committed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import FETCHED, Arrival, LocalFile, named, waiting
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.atomic import move
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Folder


@dataclass(frozen=True)
class Folders:
    open: Callable[[str], Folder]
    data: Path
    inbox: str
    destinations: Mapping[str, str]  # The folder for each status of a load.

    def arrivals(self, locations: Sequence[str] = ()) -> list[Arrival]:
        """Returns the files that are named, or else those in the inbox."""
        return named(locations, self.split) or waiting(self.open(self.inbox))

    def split(self, location: str) -> tuple[Folder, str]:
        """Returns the folder of a file, and its name there. A relative path is in `data`."""
        folder, _, name = location.rpartition("/")
        return self.open(folder if "://" in folder else str((self.data / location).parent)), name

    def has_content(self, location: str, load: Load, scratch: Path) -> bool:
        """Whether the location has a file with the load's content."""
        folder, name = self.split(location)
        file = folder.stat(name)
        if not file:
            return False
        return LocalFile(name, folder.fetch(file, scratch / name)).sha256() == load.content_sha256


def _candidate_locations(folders: Folders, load: Load) -> Iterator[str]:
    """A file keeps its name. If that is taken, it goes in a folder named after its load."""
    # Load ids start again in another warehouse, so that folder can be taken too.
    numbered = (f"load-{load.load_id}-{number}/" for number in count(2))
    for subfolder in chain(["", f"load-{load.load_id}/"], numbered):
        yield f"{folders.destinations[load.status]}/{subfolder}{load.source_filename}".removeprefix(f"{folders.data}/")


def likely_location(folders: Folders, load: Load) -> str:
    """Guesses where the file will go, since the commit must not wait for an object store. `move_file` corrects it."""
    candidates = _candidate_locations(folders, load)
    return next(each for each in candidates if "://" in each or not os.path.isfile(folders.data / each))  # noqa: PTH113


def move_file(
    folders: Folders,
    load: Load,
    location: str,
    version: str,
    scratch: Path,
    record: Callable[[str | None], None],
    is_retry: bool,
) -> None:
    """Moves this version of the file at `location`. `record` is called with its destination before it goes there.

    `is_retry` means that an earlier attempt may have done some of this. If a new file has taken this one's name since
    it was read, the new file stays for its own load.
    """

    def is_already_at(destination: str) -> bool:
        return is_retry and folders.has_content(destination, load, scratch / "kept")

    inbox, name = folders.split(location)
    original = inbox.stat(name)
    if original and original.etag != version:
        original = None
    copy = scratch / FETCHED / name
    if not original:
        if load.kept_path and is_already_at(load.kept_path):
            return
        if not copy.exists() or LocalFile(name, copy).sha256() != load.content_sha256:
            record(None)
            return
    for destination in _candidate_locations(folders, load):
        folder, new_name = folders.split(destination)
        if not folder.stat(new_name) or is_already_at(destination):
            break
    record(destination)
    if original and isinstance(inbox, DiskFolder) and isinstance(folder, DiskFolder):
        move(inbox.path / name, folder.path / new_name)
        return
    # After an interrupted attempt, the local copy may be incomplete.
    if original and (is_retry or not copy.exists()):
        copy = inbox.fetch(original, copy)
    folder.put(copy, new_name)
    if original:
        inbox.delete(original)
