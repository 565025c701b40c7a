"""The protocol that every file store implements."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from platform_assets.core.errors import CouldNotRun


class Changed(CouldNotRun):
    """A file was replaced or deleted between listing it and reading it."""

    def __init__(self) -> None:
        super().__init__("It changed while it was read, so it is still being written. Load it once it is whole.")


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

    def delete(self, file: StoredFile) -> None:
        """Deletes this version of the file. A newer file of the same name is left alone."""
