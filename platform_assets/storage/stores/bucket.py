"""What the object stores have in common. Each supplies four calls, and reads its own errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from typing import ClassVar, Literal

from platform_assets.core.errors import CouldNotRun, Dropped
from platform_assets.storage.stores.folder import Changed, StoredFile

TIMEOUT_SECONDS = 15
# A request's whole body must be sent within the timeout to connect. Azure's client would send 64 MB, and Google's 100.
PART_BYTES = 4 * 2**20

_GONE_OR_REPLACED = (HTTPStatus.NOT_FOUND, HTTPStatus.PRECONDITION_FAILED)
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Listed = tuple[str, datetime, int, str]  # An object's key, time, size and version.


class BucketFolder(ABC):
    credentials: ClassVar[str]  # The settings to check when access is refused.

    def __init__(self, location: str, prefix: str) -> None:
        self.location, self._prefix = location.rstrip("/"), f"{prefix.rstrip('/')}/".removeprefix("/")

    @abstractmethod
    def _list(self, prefix: str, deep: bool = False) -> Iterator[Listed]:
        """Every page of the keys that start so. Those in subfolders come only with `deep`."""

    @abstractmethod
    def _download(self, key: str, version: str, path: Path) -> None:
        """The bytes as they are stored, and of that version alone."""

    @abstractmethod
    def _upload(self, path: Path, key: str) -> None:
        """With a checksum that the store verifies."""

    @abstractmethod
    def _delete(self, key: str, version: str) -> None: ...

    @abstractmethod
    def _read_error(self, error: Exception) -> tuple[int | None, str] | None:
        """The HTTP status, if an answer came, and a short cause. None if the error is not the client's.

        The cause is a code and never the error's text, which can hold a signed URL.
        """

    def files(self) -> list[StoredFile]:
        with self._plain_errors("list"):
            return [file for file in map(self._stored, self._list(self._prefix)) if file.name]

    def walk(self, prefix: str) -> list[StoredFile]:
        with self._plain_errors("list"):
            return list(map(self._stored, self._list(self._prefix + prefix, deep=True)))

    def stat(self, name: str) -> StoredFile | None:
        # By a listing too: some stores round the time differently when asked about one object.
        with self._plain_errors("list"):
            return next((f for f in map(self._stored, self._list(self._prefix + name)) if f.name == name), None)

    def fetch(self, file: StoredFile, spare: Path) -> Path:
        spare.parent.mkdir(parents=True, exist_ok=True)
        with self._plain_errors("read"):
            self._download(self._prefix + file.name, file.version, spare)
        if spare.stat().st_size != file.size:
            raise Dropped(f"{self.location} gave {spare.stat().st_size:,} of the {file.size:,} bytes of {file.name}.")
        return spare

    def put(self, path: Path, name: str) -> StoredFile:
        with self._plain_errors("write"):
            self._upload(path, self._prefix + name)
        if not (copy := self.stat(name)) or copy.size != path.stat().st_size:
            raise Dropped(f"{self.location} took {name}, and does not show it whole.")
        return copy

    def delete(self, file: StoredFile) -> None:
        if self.stat(file.name) != file:  # Not every store honours the version in a delete.
            return
        try:
            with self._plain_errors("delete"):
                self._delete(self._prefix + file.name, file.version)
        except Changed:
            return

    def _stored(self, listed: Listed) -> StoredFile:
        key, modified, size, version = listed
        return StoredFile(round(modified.timestamp() * 10**6) * 1000, key.removeprefix(self._prefix), size, version)

    @contextmanager
    def _plain_errors(self, doing: Literal["list", "read", "write", "delete"]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not (read := self._read_error(error)):
                raise
            status, cause = read
            if doing in ("read", "delete") and status in _GONE_OR_REPLACED:
                raise Changed from None
            if status is None or status in _TRY_LATER or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise Dropped(f"The store of {self.location} is busy or not answering ({cause}).") from None
            advice = (
                "its name" if status == HTTPStatus.NOT_FOUND else f"the right to {doing} there, and {self.credentials}"
            )
            raise CouldNotRun(f"{self.location} was refused ({cause}). Check {advice}.") from None
