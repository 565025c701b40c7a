"""Holds uploaded files between their preview and their load, where no sensor looks.

Each upload has a folder with its record and an inbox of its own, from which it loads and is archived like any file.
"""

import hashlib
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError, CouldNotRun, Unavailable
from platform_assets.core.project import Project
from platform_assets.core.wording import printable, quoted
from platform_assets.ingestion.inbox.names import is_hidden, why_unusable
from platform_assets.services.files.previews import InboxPreview
from platform_assets.storage.atomic import replacing

FORMAT = 1
_RECORD = "upload.json"


class NoSuchUpload(CouldNotRun):
    def __init__(self) -> None:
        super().__init__(
            f"There is no such upload. One is kept for {limits.UPLOAD_HOURS} hours, unless it is discarded. "
            "Choose the file again."
        )


class Upload(BaseModel):
    format_version: int = FORMAT
    id: str
    name: str  # Its path under the inbox.
    size: int
    by: str
    sha256: str = ""
    preview: InboxPreview | None = None
    load_ids: list[int] = []
    error: str | None = None  # Why some of its files did not load, when others did.


def path_under_inbox(name: str, folder: str = "") -> str:
    """Raises ConfigError for a name under which the inbox would not take a file."""
    path = f"{folder}/{name}" if folder else name
    cause = why_unusable(path.rstrip("/"))
    if "/" in name or "\\" in path or printable(path) != path or not name:
        cause = "is not a plain file name: it is empty, or has a slash or a control character. Rename it"
    elif any(map(is_hidden, path.split("/"))):
        cause = "is named like a hidden or temporary file, which is never loaded. Rename it"
    if cause:
        raise ConfigError(f"{printable(quoted(path))} {cause}.")
    return path


@dataclass(frozen=True)
class Uploads:
    project: Project

    @property
    def _root(self) -> Path:
        return self.project.work / "uploads"

    def inbox(self, upload: Upload) -> Path:
        return self._root / upload.id / "inbox"

    def file(self, upload: Upload) -> Path:
        return self.inbox(upload) / upload.name

    def reserve(self, name: str, size: int, by: str) -> Upload:
        """Makes room for a file that is about to arrive. Raises Unavailable if there is none."""
        self._root.mkdir(parents=True, exist_ok=True)
        most_mb = limits.FULL_UPLOADS * self.project.settings.console.upload_mb
        with FileLock(self._root / "reserving.lock"):
            self.delete_expired()
            waiting = [each.size for each in self._all() if self.inbox(each).exists() and not each.load_ids]
            if sum(waiting) + size > most_mb * limits.MB or len(waiting) >= limits.WAITING_UPLOADS:
                raise Unavailable(
                    f"Up to {limits.WAITING_UPLOADS} uploads, of {most_mb:,} MB in all, may wait to be loaded. "
                    "Load or discard one of those on the Files page, then try again."
                )
            upload = Upload(id=secrets.token_hex(16), name=name, size=size, by=by)
            self.file(upload).parent.mkdir(parents=True)
            self.save(upload)
        return upload

    def save(self, upload: Upload) -> None:
        with replacing(self._root / upload.id / _RECORD) as temp_file:
            temp_file.write_text(upload.model_dump_json(), encoding="utf-8")

    def save_preview(self, upload: Upload, preview_json: str) -> None:
        """The file is kept only if it can be loaded: some of it is new, and none of it would be turned away."""
        upload.preview = TypeAdapter(InboxPreview).validate_json(preview_json)
        if {file.status for file in upload.preview.files} - {"duplicate"} != {"loaded"}:
            shutil.rmtree(self.inbox(upload))
        self.save(upload)

    def read(self, upload_id: str) -> Upload:
        folder = self._root / upload_id
        with suppress(FileNotFoundError, ValidationError):
            if re.fullmatch("[0-9a-f]{32}", upload_id) and not _has_expired(folder):
                upload = Upload.model_validate_json((folder / _RECORD).read_bytes())
                if upload.format_version == FORMAT:
                    return upload
        raise NoSuchUpload

    def waiting(self) -> list[Upload]:
        """Returns those that have been previewed, and not loaded."""
        self.delete_expired()
        found = (each for each in self._all() if each.preview and not each.load_ids and self.file(each).exists())
        return sorted(found, key=lambda each: each.name)

    def sha256(self, upload: Upload) -> str:
        with self.file(upload).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def locked(self, upload_id: str) -> Iterator[Upload]:
        """Raises Unavailable while someone else loads, previews or discards it."""
        lock = FileLock(self._root / self.read(upload_id).id / "lock", blocking=False)
        try:
            held = lock.acquire()
        except Timeout:
            raise Unavailable("This upload is being loaded or previewed. Open its page again in a moment.") from None
        with held:
            yield self.read(upload_id)

    def delete(self, upload: Upload) -> None:
        shutil.rmtree(self._root / upload.id, ignore_errors=True)

    def delete_expired(self) -> None:
        for folder in self._root.glob("*/"):
            with suppress(OSError):  # A Timeout is an OSError.
                if _has_expired(folder):
                    with FileLock(folder / "lock", blocking=False):
                        shutil.rmtree(folder)

    def _all(self) -> Iterator[Upload]:
        for folder in self._root.glob("*/"):
            with suppress(NoSuchUpload):
                yield self.read(folder.name)


def _has_expired(folder: Path) -> bool:
    """Saving the record, or taking the lock for the first time, starts the period again."""
    return folder.stat().st_mtime < time.time() - limits.UPLOAD_HOURS * 3600
