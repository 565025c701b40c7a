"""Moves a file from the inbox to the folder for its outcome, once that outcome is committed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from platform_assets.ingestion.inbox import undeleted
from platform_assets.ingestion.inbox.incoming import FETCHED, Arrival, LocalFile, named, waiting, with_zip_members
from platform_assets.ingestion.inbox.names import archived_path, base_name
from platform_assets.ingestion.inbox.open_files import is_being_written
from platform_assets.ingestion.inbox.zip_members import Zips, zip_of
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.atomic import move
from platform_assets.storage.locks import distributed_lock
from platform_assets.storage.stores.disk import DiskFolder, is_refusal
from platform_assets.storage.stores.folder import Folder


@dataclass(frozen=True)
class Folders:
    open: Callable[[str], Folder]
    data: Path
    inbox: str
    destinations: Mapping[str, str]  # The folder for each status of a load.
    zips: Zips
    reserved: Sequence[str] = ()  # Other folders that the product writes to. They may lie under the inbox.

    def arrivals(self, locations: Sequence[str] = ()) -> list[Arrival]:
        """Returns the files that are named, or else those in the inbox. A zip gives its members."""
        if locations:
            files = named(locations, self._split_named)
            files = [replace(file, is_outside=not self._path_in_inbox(file.location)) for file in files]
        else:
            files = undeleted.others(self.zips.project, waiting(self.open(self.inbox), self._excluded()))
        return with_zip_members(files, self.zips, is_being_written)

    def split(self, location: str) -> tuple[Folder, str]:
        """Returns a folder that a file is in, and its name there. A relative path is in `data`."""
        if "://" in location:
            # One client serves every subfolder, and a subfolder's name is not read as part of a URL.
            for root in sorted([self.inbox, *self.destinations.values()], key=len, reverse=True):
                if location.startswith(f"{root}/"):
                    return self.open(root), location.removeprefix(f"{root}/")
        return self.split_at_name(location)

    def split_at_name(self, location: str) -> tuple[Folder, str]:
        folder, _, name = location.rpartition("/")
        return self.open(folder if "://" in folder else str((self.data / location).parent)), name

    def _split_named(self, location: str) -> tuple[Folder, str]:
        path = self._path_in_inbox(location)
        return (self.open(self.inbox), path) if path else self.split_at_name(location)

    def _excluded(self) -> set[str]:
        own = filter(None, [*self.destinations.values(), *self.reserved])
        return set(filter(None, (_relative(_resolved(each), _resolved(self.inbox)) for each in own)))

    def _path_in_inbox(self, location: str) -> str | None:
        folder, _, name = (location if "://" in location else str(self.data / location)).rpartition("/")
        path = _relative(f"{_resolved(folder)}/{name}", _resolved(self.inbox))
        return None if path and any(path.startswith(f"{each}/") for each in self._excluded()) else path

    def has_content(self, location: str, load: Load, scratch: Path) -> bool:
        """Whether the location has a file with the load's content."""
        folder, name = self.split(location)
        file = folder.stat(name)
        if not file:
            return False
        return LocalFile(name, folder.fetch(file, scratch / base_name(name))).sha256() == load.content_sha256


def _resolved(folder: str) -> str:
    return folder if "://" in folder else os.path.realpath(folder or "/")


def _relative(location: str, folder: str) -> str | None:
    return location.removeprefix(f"{folder}/") if location.startswith(f"{folder}/") else None


def _candidate_locations(folders: Folders, status: str, path: str, load_id: int) -> Iterator[str]:
    """A file keeps its path. If that is taken, it goes in a folder named after its load."""
    path = archived_path(path)
    # Load ids start again in another warehouse, so that folder can be taken too.
    numbered = (f"load-{load_id}-{number}/" for number in count(2))
    for subfolder in chain(["", f"load-{load_id}/"], numbered):
        root = folders.destinations[status]
        if "://" in root or not _is_obstructed(Path(root), subfolder + path):
            yield f"{root}/{subfolder}{path}".removeprefix(f"{folders.data}/")


def _is_obstructed(root: Path, path: str) -> bool:
    """Whether a folder has the file's name, or a file has the name of one of its folders."""
    parents = Path(path).parents[:-1]
    return os.path.isdir(root / path) or any(os.path.isfile(root / each) for each in parents)  # noqa: PTH112, PTH113


def likely_location(folders: Folders, load: Load) -> str:
    """Guesses where the file will go, since the commit must not wait for an object store. `move_file` corrects it."""
    candidates = _candidate_locations(folders, load.status, load.source_filename, load.load_id)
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
    zip_location = zip_of(location, version)
    inbox, name = folders.split(zip_location or location)
    if zip_location:
        zip_file = inbox.stat(name)
        inbox = folders.zips.open(inbox, zip_file) if zip_file else inbox
        name += location.removeprefix(zip_location)
    _move(folders, load, inbox, name, version, scratch, record, is_retry)
    if zip_location:
        _archive_finished_zip(folders, load, zip_location, location.removeprefix(zip_location).count("/"))


def _move(
    folders: Folders,
    load: Load,
    inbox: Folder,
    name: str,
    version: str,
    scratch: Path,
    record: Callable[[str | None], None],
    is_retry: bool,
) -> None:
    def is_already_at(destination: str) -> bool:
        return is_retry and folders.has_content(destination, load, scratch / "kept")

    original = inbox.stat(name)
    if original and original.etag != version:
        original = None
    copy = scratch / FETCHED / base_name(name)
    if not original:
        if load.kept_path and is_already_at(load.kept_path):
            return
        if not copy.exists() or LocalFile(name, copy).sha256() != load.content_sha256:
            record(None)
            return
    for destination in _candidate_locations(folders, load.status, load.source_filename, load.load_id):
        folder, new_name = folders.split(destination)
        if not folder.stat(new_name) or is_already_at(destination):
            break
    record(destination)
    if original and _try_renaming(inbox, name, folder, new_name):
        return
    # After an interrupted attempt, the local copy may be incomplete.
    if original and (is_retry or not copy.exists()):
        copy = inbox.fetch(original, copy)
    folder.create(copy, new_name)
    if original:
        undeleted.delete_or_record(folders.zips.project, load, inbox, original)


def _try_renaming(inbox: Folder, name: str, folder: Folder, new_name: str) -> bool:
    """False if the file must be copied. After a refusal, that also shows which of the two folders is read-only."""
    if not isinstance(inbox, DiskFolder) or not isinstance(folder, DiskFolder):
        return False
    try:
        move(inbox.path / name, folder.path / new_name)
    except OSError as error:
        if not is_refusal(error):
            raise
        return False
    return True


def _archive_finished_zip(folders: Folders, load: Load, location: str, depth: int) -> None:
    """Archives the zip if this load's member was its last. The load's intent record stays until that is done."""
    inbox, name = folders.split(location)
    # Members of several sources can finish at once.
    with distributed_lock(folders.zips.project, "zip archives"):
        file = inbox.stat(name)
        if file:
            archive = folders.zips.open(inbox, file)
            if archive.files() or archive.contents.refusal or not archive.contents.members:
                return
            path = load.source_filename.rsplit("/", depth)[0]
            candidates = map(folders.split, _candidate_locations(folders, "loaded", path, load.load_id))
            folder, new_name = next((each, free) for each, free in candidates if not each.stat(free))
            if not _try_renaming(inbox, name, folder, new_name):
                folder.create(folders.zips.local_copy(inbox, file), new_name)
                undeleted.delete_or_record(folders.zips.project, load, inbox, file)
                folders.zips.cache_path(inbox, file).unlink(missing_ok=True)
        folders.zips.forget(location)
