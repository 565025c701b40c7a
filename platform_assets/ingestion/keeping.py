"""The folders that files come from and end in, and a file's move once its outcome is committed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from platform_assets.ingestion.inbox import Arrival, named, waiting
from platform_assets.ingestion.load_log import Load
from platform_assets.storage.atomic import move
from platform_assets.storage.disk import DiskFolder
from platform_assets.storage.folder import Folder


@dataclass(frozen=True)
class Folders:
    open: Callable[[str], Folder]
    data: Path
    inbox: str
    ends: Mapping[str, str]  # By a load's status.

    def arrivals(self, locations: Sequence[str] = ()) -> list[Arrival]:
        """The files that are named, or else those in the inbox."""
        return named(locations, self.split) or waiting(self.open(self.inbox))

    def split(self, location: str) -> tuple[Folder, str]:
        """The folder of a file, and its name there. A relative path is in `data`."""
        folder, _, name = location.rpartition("/")
        return self.open(folder if "://" in folder else str((self.data / location).parent)), name


def place_to_keep(folders: Folders, load: Load) -> str:
    """A file keeps its name. If that is taken, it goes in a folder named after its load."""
    end = folders.open(folders.ends[load.status])
    # Load ids start again in another warehouse, so that folder can be taken too.
    subfolders = chain(["", f"load-{load.load_id}/"], (f"load-{load.load_id}-{again}/" for again in count(2)))
    name = next(name for each in subfolders if not end.look(name := each + load.source_filename))
    return f"{end.location}/{name}".removeprefix(f"{folders.data}/")


def keep(folders: Folders, location: str, stamp: str, kept_path: str, copy: Path) -> None:
    """If a new file has taken this one's name since it was read, that stays for its own load."""
    (inbox, name), (end, kept_name) = folders.split(location), folders.split(kept_path)
    if not (file := inbox.look(name)) or file.stamp != stamp:
        return
    if isinstance(inbox, DiskFolder) and isinstance(end, DiskFolder):
        move(inbox.path / name, end.path / kept_name)
    else:
        end.put(copy if copy.exists() else inbox.fetch(file, copy), kept_name)
        inbox.delete(file)
