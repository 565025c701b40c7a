"""The folders that files come from and end in, and a file's move once its outcome is committed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import FETCHED, Arrival, Readable, named, waiting
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.atomic import move
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Folder


@dataclass(frozen=True)
class Folders:
    open: Callable[[str], Folder]
    data: Path
    inbox: str
    destinations: Mapping[str, str]  # By a load's status.

    def arrivals(self, locations: Sequence[str] = ()) -> list[Arrival]:
        """The files that are named, or else those in the inbox."""
        return named(locations, self.split) or waiting(self.open(self.inbox))

    def split(self, location: str) -> tuple[Folder, str]:
        """The folder of a file, and its name there. A relative path is in `data`."""
        folder, _, name = location.rpartition("/")
        return self.open(folder if "://" in folder else str((self.data / location).parent)), name

    def holds(self, location: str, load: Load, spare: Path) -> bool:
        """Whether this is a file with the load's content."""
        folder, name = self.split(location)
        file = folder.stat(name)
        return bool(file and Readable(name, folder.fetch(file, spare / name)).sha256() == load.content_sha256)


def places_to_keep(folders: Folders, load: Load) -> Iterator[str]:
    """A file keeps its name. If that is taken, it goes in a folder named after its load."""
    # Load ids start again in another warehouse, so that folder can be taken too.
    for subfolder in chain(["", f"load-{load.load_id}/"], (f"load-{load.load_id}-{again}/" for again in count(2))):
        yield f"{folders.destinations[load.status]}/{subfolder}{load.source_filename}".removeprefix(f"{folders.data}/")


def likely_place(folders: Folders, load: Load) -> str:
    """For the load's commit, which must not wait for a store. `keep` looks again, and corrects it."""
    places = places_to_keep(folders, load)
    return next(place for place in places if "://" in place or not os.path.isfile(folders.data / place))  # noqa: PTH113


def keep(
    folders: Folders,
    load: Load,
    arrived: tuple[str, str],
    scratch: Path,
    record: Callable[[str | None], None],
    again: bool,
) -> None:
    """Moves the file that `arrived`, at a location and with a stamp. `record` is told of its place before it goes there.

    `again` means that an earlier try may have done some of this. If a new file has taken this one's name since it
    was read, that stays for its own load.
    """
    inbox, name = folders.split(arrived[0])
    original = file if (file := inbox.stat(name)) and file.etag == arrived[1] else None
    if again and load.kept_path and not original and folders.holds(load.kept_path, load, scratch / "kept"):
        return
    copy = scratch / FETCHED / name
    if not original and not (copy.exists() and Readable(name, copy).sha256() == load.content_sha256):
        record(None)
        return
    for place in places_to_keep(folders, load):
        end, kept_name = folders.split(place)
        if not end.stat(kept_name) or (again and folders.holds(place, load, scratch / "kept")):
            break
    record(place)
    if original and isinstance(inbox, DiskFolder) and isinstance(end, DiskFolder):
        move(inbox.path / name, end.path / kept_name)
        return
    # After a try that was cut short, the copy may be only a part.
    end.put(inbox.fetch(original, copy) if original and (again or not copy.exists()) else copy, kept_name)
    if original:
        inbox.delete(original)
