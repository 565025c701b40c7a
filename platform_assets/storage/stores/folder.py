"""The protocol that every file store implements."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from platform_assets.core.errors import CouldNotRun, Dropped


class Changed(CouldNotRun):
    """A file was replaced or deleted between listing it and reading it."""

    def __init__(self) -> None:
        super().__init__("It changed while it was read, so it is still being written. Load it once it is whole.")


class Conflict(Dropped):
    """A name that is written only once was taken. The work is worth another try, which starts by seeing that file."""

    def __init__(self, location: str) -> None:
        super().__init__(
            f"{location} appeared with other content, perhaps as the delayed upload of a run that failed. "
            "It was not overwritten. Run this again."
        )


class DeleteRefused(CouldNotRun):
    """The store answers, and will not delete the file."""


@dataclass(frozen=True, order=True)
class StoredFile:
    """A file's metadata. Instances sort by modification time, then by name."""

    modified_ns: int
    name: str
    size: int
    version: str = ""  # An object's ETag or generation. Its time alone may be the same after an overwrite.

    @property
    def etag(self) -> str:
        """Changes whenever the file does. Sensor cursors and the lake's cache store it, so its format is fixed."""
        etag = f"{self.size}-{self.modified_ns}"
        return f"{etag}-{self.version}" if self.version else etag


class Folder(Protocol):
    """A folder of files. A file's name may include subfolders, separated by `/`."""

    @property
    def location(self) -> str:
        """A path or URL, with no secret in it and no `/` at its end."""

    def files(self) -> list[StoredFile]:
        """Lists the files directly in the folder, without those in subfolders."""

    def tree(self, excluded: Collection[str], is_hidden: Callable[[str], bool]) -> list[StoredFile]:
        """Lists the files at any depth, but for those in folders that are `excluded` by path or hidden by name.

        A subfolder that is not entered, being a link or unreadable, is listed under its name and a `/`.
        """

    def stat(self, name: str) -> StoredFile | None:
        """Returns the file's metadata, or None if it does not exist."""

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        """Returns a local path from which to read the file. A remote file is downloaded to `download_to`."""

    def put(self, path: Path, name: str) -> object:
        """Copies a local file into the folder, and returns only once the copy is complete."""

    def create(self, path: Path, name: str) -> object:
        """Like `put`, but never overwrites: it raises Conflict, unless the file that is there has the same bytes."""

    def delete(self, file: StoredFile) -> None:
        """Deletes this version of the file, or raises DeleteRefused. A newer file of the same name is left alone."""


def require_same_bytes(folder: Folder, file: StoredFile, path: Path) -> None:
    """Tells our own write, whose reply was lost, from someone else's."""
    with TemporaryDirectory() as scratch, suppress(Changed):
        if file.size == path.stat().st_size and _digest(folder.fetch(file, Path(scratch, "file"))) == _digest(path):
            return
    raise Conflict(f"{folder.location}/{file.name}")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
