"""Lists the files that are waiting in the inbox, and assigns each to its source."""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.readers.opening import is_gzipped, unpacked_blocks
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.matching import best_matches
from platform_assets.ingestion.sources.source import Source
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Folder, StoredFile

# This is the most that a file system allows. An object's name can be longer.
MAX_NAME_BYTES = 255
FETCHED = "fetched"

# These are editors' lock files, and the names under which browsers and transfer tools write until they are done.
_NOT_READY = (
    *(".*", "~*", "*~", "thumbs.db", "desktop.ini"),
    *(
        f"*.{end}"
        for end in ("tmp", "temp", "part", "partial", "filepart", "crdownload", "download", "uploading", "swp")
    ),
)


@dataclass(frozen=True)
class LocalFile:
    """A file that arrived, on this machine's disk."""

    name: str
    path: Path

    def sha256(self) -> str:
        """Hashes the uncompressed content, since gzip gives other bytes each time that it compresses the same file."""
        if isinstance(self._content_digest, str):
            return self._content_digest
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check_compression(self) -> None:
        """Raises FileError for gzip that is damaged or expands too far. This is much quicker than reading its rows."""
        if isinstance(self._content_digest, FileError):
            raise self._content_digest

    @cached_property
    def _content_digest(self) -> str | FileError | None:
        """The digest of a gzipped file's content, or why it has none."""
        if not is_gzipped(self.path):
            return None
        digest = hashlib.sha256()
        try:
            for block in unpacked_blocks(self.path):
                digest.update(block)
        except FileError as error:
            return error
        return digest.hexdigest()


@dataclass(frozen=True, order=True)
class Arrival:
    """Sorts in the order of loading: by modification time, then name."""

    file: StoredFile
    folder: Folder = field(compare=False)
    leave_in_place: bool = False

    @property
    def version(self) -> str:
        return self.file.etag

    @property
    def location(self) -> str:
        return f"{self.folder.location}/{self.file.name}"

    @property
    def name(self) -> str:
        """A name that is printable even if the file system's name is not valid text."""
        return os.fsencode(self.file.name).decode(errors="backslashreplace")

    def stat(self) -> StoredFile | None:
        """Returns the file as it is now, or None if it is gone."""
        return self.folder.stat(self.file.name)

    def fetch(self, scratch: Path) -> LocalFile:
        return LocalFile(self.name, self.folder.fetch(self.file, scratch / FETCHED / self.file.name))


def waiting(inbox: Folder) -> list[Arrival]:
    return sorted(Arrival(file, inbox) for file in inbox.files() if not _is_temporary(file.name))


def _is_temporary(name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in _NOT_READY)


def _on_disk(location: str) -> tuple[Folder, str]:
    return DiskFolder(Path(location).parent), Path(location).name


def named(locations: Iterable[str | Path], split: Callable[[str], tuple[Folder, str]] = _on_disk) -> list[Arrival]:
    found, missing = [], []
    for location in dict.fromkeys(map(str, locations)):
        folder, name = split(location)
        file = folder.stat(name)
        if file:
            found.append(Arrival(file, folder, leave_in_place=True))
        else:
            missing.append(location)
    if missing:
        raise ConfigError(f"There is no file {listed(missing)}. Check the path; for a folder, name its files.")
    return sorted(found)


def assign(arrivals: Iterable[Arrival], sources: list[Source]) -> tuple[dict[str, list[Arrival]], list[Load]]:
    """Returns each source's files, and a report on each file that does not match exactly one source."""
    batches: dict[str, list[Arrival]] = {}
    unmatched = []
    for arrival in arrivals:
        matches = best_matches(arrival.name, sources)
        if len(os.fsencode(arrival.file.name)) > MAX_NAME_BYTES or "\0" in arrival.name:
            cause = f"has a name that no disk can hold: over {MAX_NAME_BYTES} bytes, or with a NUL. Rename it"
        elif len(matches) == 1:
            batches.setdefault(matches[0].table_name, []).append(arrival)
            continue
        elif matches:
            cause = f"matches {' and '.join(each.table_name for each in matches)} equally well. Narrow a file_pattern"
        else:
            patterns = listed([source.file_pattern for source in sources])
            cause = f"matches no source ({patterns}). Rename it, or declare a source for it in sources/"
        unmatched.append(Load("", arrival.name, "unmatched", f"{arrival.name} {cause}. It stays where it is."))
    return batches, unmatched
