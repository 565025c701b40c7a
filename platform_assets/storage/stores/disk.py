"""A folder on a local disk or a mounted share."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from platform_assets.core.errors import Unavailable
from platform_assets.storage.atomic import replacing
from platform_assets.storage.stores.folder import StoredFile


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

    def stat(self, name: str) -> StoredFile | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = (self.path / name).stat()
            if S_ISREG(status.st_mode):
                return StoredFile(status.st_mtime_ns, name, status.st_size)
        return None

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        return self.path / file.name

    def put(self, path: Path, name: str) -> None:
        with replacing(self.path / name) as temp_file:
            shutil.copyfile(path, temp_file)

    def delete(self, file: StoredFile) -> None:
        if self.stat(file.name) == file:
            (self.path / file.name).unlink(missing_ok=True)
