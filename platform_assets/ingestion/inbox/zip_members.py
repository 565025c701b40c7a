"""Shows a zip as a folder, so that each member loads like any file. A member is named `delivery.zip/orders.csv`.

A member cannot be deleted from its zip. The state store records it as finished instead, until the zip is archived.
"""

import hashlib
import re
import time
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state
from platform_assets.ingestion.inbox.names import printable_name
from platform_assets.ingestion.inbox.zip_format import Contents, read_contents, unpack
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Folder, StoredFile

# The state store's topic, with the zip's version for each finished member's location. Its name is stored.
FINISHED = "finished zip members"
INCOMPLETE = FileError("the zip is still being written, so it was not read. It waits for a later run.")
_CACHE_SECONDS = 24 * 3600


def zip_of(location: str, version: str) -> str | None:
    """Returns the location of the zip that a file is in. A member's version says how deep in the zip it lies."""
    depth = re.search(r"-member(\d+)$", version)
    return location.rsplit("/", int(depth[1]))[0] if depth else None


@dataclass(frozen=True)
class Zips:
    project: Project

    def open(self, folder: Folder, file: StoredFile, leave_in_place: bool = False) -> "ZipFolder":
        return ZipFolder(self, folder, file, read_contents(self.local_copy(folder, file)), leave_in_place)

    def incomplete(self, folder: Folder, file: StoredFile) -> "ZipFolder":
        return ZipFolder(self, folder, file, Contents(refusal=INCOMPLETE), leave_in_place=True)

    def local_copy(self, folder: Folder, file: StoredFile) -> Path:
        """A remote zip is downloaded once, and not for each poll and each member."""
        if isinstance(folder, DiskFolder):
            return folder.path / file.name
        copy = self.cache_path(folder, file)
        if copy.exists():
            copy.touch()
            return copy
        for old in copy.parent.glob("*"):
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _CACHE_SECONDS:
                    old.unlink()
        temp_file = copy.with_name(uuid.uuid4().hex)
        try:
            return folder.fetch(file, temp_file).replace(copy)
        finally:
            temp_file.unlink(missing_ok=True)

    def cache_path(self, folder: Folder, file: StoredFile) -> Path:
        digest = hashlib.sha256(ascii((folder.location, file.name, file.etag)).encode()).hexdigest()
        return self.project.work / "zip-cache" / digest

    def finished(self) -> dict[str, str]:
        stored = open_state(self.project).read(FINISHED) if has_state(self.project) else {}
        return {location: each["version"] for location, each in stored.items()}

    def forget(self, zip_location: str) -> None:
        state, prefix = open_state(self.project), printable_name(f"{zip_location}/")
        for location in self.finished():
            if location.startswith(prefix):
                state.write(FINISHED, location, None)


@dataclass(frozen=True)
class ZipFolder:
    """One version of a zip. Its members' names start with its own, so its location is that of the folder it is in."""

    zips: Zips
    outer: Folder
    file: StoredFile
    contents: Contents
    leave_in_place: bool  # If so, every member is read, finished or not.
    damage: dict[str, FileError | None] = field(default_factory=dict)  # Of each member that has been fetched.

    @property
    def location(self) -> str:
        return self.outer.location

    def member_path(self, name: str) -> str:
        return name.removeprefix(f"{self.file.name}/")

    def files(self) -> list[StoredFile]:
        """Lists the members that are not finished, at any depth."""
        return self._unfinished(self.contents.members)

    def tree(self, excluded: Collection[str], is_hidden: Callable[[str], bool]) -> list[StoredFile]:
        return self.files()

    def stat(self, name: str) -> StoredFile | None:
        path = self.member_path(name)
        if path not in self.contents.members or self.outer.stat(self.file.name) != self.file:
            return None
        return next(iter(self._unfinished([path])), None)

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        member = self.contents.members[self.member_path(file.name)]
        self.damage[file.name] = unpack(self.zips.local_copy(self.outer, self.file), member, download_to)
        return download_to

    def put(self, path: Path, name: str) -> None:
        raise ConfigError(f"{self.file.name} is a zip, and nothing is written into one.")

    def create(self, path: Path, name: str) -> None:
        self.put(path, name)

    def delete(self, file: StoredFile) -> None:
        open_state(self.zips.project).write(FINISHED, self._key(file.name), {"version": self.file.etag})

    def _key(self, name: str) -> str:
        return printable_name(f"{self.location}/{name}")

    def _unfinished(self, paths: Collection[str]) -> list[StoredFile]:
        finished = {} if self.leave_in_place else self.zips.finished()
        members = []
        for path in paths:
            name, size = f"{self.file.name}/{path}", self.contents.members[path].file_size
            if finished.get(self._key(name)) != self.file.etag:
                version = f"{self.file.etag}-member{path.count('/') + 1}"
                members.append(StoredFile(self.file.modified_ns, name, size, version))
        return members
