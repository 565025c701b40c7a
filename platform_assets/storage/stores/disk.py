"""A folder on a local disk or a mounted share."""

import errno
import os
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from platform_assets.core.errors import Unavailable
from platform_assets.storage.atomic import replacing
from platform_assets.storage.stores.folder import DeleteRefused, StoredFile, require_same_bytes


def is_refusal(error: OSError) -> bool:
    """Whether the error means that we may not change a folder, or that its file system is read-only."""
    return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class DiskFolder:
    path: Path
    optional: bool = False  # An optional folder that does not exist counts as empty.

    @property
    def location(self) -> str:
        return str(self.path)

    def files(self) -> list[StoredFile]:
        if self.path.is_dir():
            return list(filter(None, (self.stat(each.name) for each in self.path.iterdir())))
        if self.optional:
            return []
        raise Unavailable(f"There is no folder {self.path}. Check the path, and that its drive is mounted.")

    def tree(self, excluded: Collection[str], is_hidden: Callable[[str], bool]) -> list[StoredFile]:
        if not self.path.is_dir():
            return self.files()
        found: list[StoredFile | None] = []
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                with os.scandir(self.path / prefix) as entries:
                    for entry in entries:
                        name = prefix + entry.name
                        if not os.path.isdir(entry):  # noqa: PTH112
                            found.append(self.stat(name))
                        elif name in excluded or is_hidden(entry.name):
                            continue
                        elif entry.is_symlink():  # It may loop, or lead to files that are not ours to move.
                            found.append(StoredFile(0, f"{name}/", 0))
                        else:
                            pending.append(f"{name}/")
            except (FileNotFoundError, PermissionError) as error:
                if not prefix:
                    raise
                if isinstance(error, PermissionError):
                    found.append(StoredFile(0, prefix, 0))
        return list(filter(None, found))

    def stat(self, name: str) -> StoredFile | None:
        try:
            status = (self.path / name).stat()
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise
        return StoredFile(status.st_mtime_ns, name, status.st_size) if S_ISREG(status.st_mode) else None

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        return self.path / file.name

    def put(self, path: Path, name: str) -> None:
        with replacing(self.path / name) as temp_file:
            shutil.copyfile(path, temp_file)

    def create(self, path: Path, name: str) -> None:
        self.refuse_overwrite(path, name)
        self.put(path, name)

    def refuse_overwrite(self, path: Path, name: str) -> None:
        """Raises Conflict if the name has other content than `path`.

        Under the writer's lock this is enough, since a process that has died leaves no write to a disk in flight.
        """
        existing = self.stat(name)
        if existing:
            require_same_bytes(self, existing, path)

    def delete(self, file: StoredFile) -> None:
        if self.stat(file.name) != file:
            return
        try:
            (self.path / file.name).unlink(missing_ok=True)
        except OSError as error:
            if not is_refusal(error):
                raise
            raise DeleteRefused(
                f"{self.path} was refused ({error.strerror}). Check the right to delete there."
            ) from None
