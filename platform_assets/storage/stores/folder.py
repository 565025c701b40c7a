"""What the loader asks of a place that holds files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from platform_assets.core.errors import CouldNotRun


class Changed(CouldNotRun):
    def __init__(self) -> None:
        super().__init__("It changed while it was read, so it is still being written. Load it once it is whole.")


@dataclass(frozen=True, order=True)
class StoredFile:
    """Sorts by modification time, then name."""

    modified_ns: int
    name: str
    size: int
    version: str = ""  # An object's ETag or generation. Its time alone may be the same after an overwrite.

    @property
    def etag(self) -> str:
        return f"{self.size}-{self.modified_ns}{self.version and '-'}{self.version}"


class Folder(Protocol):
    """A name may lead through subfolders, with `/`."""

    @property
    def location(self) -> str:
        """A path or URL, with no secret in it and no `/` at its end."""

    def files(self) -> list[StoredFile]:
        """All that lie directly in it."""

    def stat(self, name: str) -> StoredFile | None: ...

    def fetch(self, file: StoredFile, spare: Path) -> Path:
        """A path from which to read it. If that takes a copy, the copy is `spare`."""

    def put(self, path: Path, name: str) -> object:
        """Returns only once a whole copy is there."""

    def delete(self, file: StoredFile) -> None:
        """Leaves a newer file of that name alone."""
