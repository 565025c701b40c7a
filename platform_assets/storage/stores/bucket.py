"""The base of the object stores. Each one implements list, download, upload and delete, and classifies its errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from typing import ClassVar, Literal

from platform_assets.core.errors import CouldNotRun, Dropped
from platform_assets.core.waiting import waiting_for
from platform_assets.storage.stores.folder import Changed, DeleteRefused, StoredFile, require_same_bytes

# Uploads go in small parts, because a request's whole body must be sent within the connect timeout. By default, Azure's
# client sends 64 MB at a time, and Google's 100 MB.
PART_BYTES = 4 * 2**20

_GONE_OR_REPLACED = (HTTPStatus.NOT_FOUND, HTTPStatus.PRECONDITION_FAILED)
_NAME_TAKEN = (HTTPStatus.CONFLICT, HTTPStatus.PRECONDITION_FAILED)
_RETRYABLE_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

ListedObject = tuple[str, datetime, int, str]  # An object's key, time, size and version.


class BucketFolder(ABC):
    credentials: ClassVar[str]  # The settings to check when access is refused.

    def __init__(self, location: str, prefix: str) -> None:
        self.location, self._prefix = location.rstrip("/"), f"{prefix.rstrip('/')}/".removeprefix("/")

    @abstractmethod
    def _list(self, prefix: str, deep: bool = False) -> Iterator[ListedObject]:
        """Lists every key with this prefix, across all pages. Keys in subfolders are included only with `deep`."""

    @abstractmethod
    def _subfolders(self, prefix: str) -> Iterator[str]:
        """Lists the prefixes one level below this one. Each ends in `/`."""

    @abstractmethod
    def _download(self, key: str, version: str, path: Path) -> None:
        """Downloads exactly this version of the object, without decompressing it."""

    @abstractmethod
    def _upload(self, path: Path, key: str) -> None:
        """Uploads the file with a checksum that the store verifies."""

    @abstractmethod
    def _upload_if_absent(self, path: Path, key: str) -> None:
        """Like `_upload`, with a condition that the store tests as it commits the object."""

    @abstractmethod
    def _delete(self, key: str, version: str) -> None: ...

    @abstractmethod
    def _classify_error(self, error: Exception) -> tuple[int | None, str] | None:
        """Returns the HTTP status, if there was a response, and a short cause.

        Returns None if the error does not come from the store's client. The cause is a code and never the error's text,
        which can hold a signed URL.
        """

    def files(self) -> list[StoredFile]:
        with self._translate_errors("list"):
            return [file for file in map(self._stored, self._list(self._prefix)) if file.name]

    def tree(self, excluded: Collection[str], is_hidden: Callable[[str], bool]) -> list[StoredFile]:
        with self._translate_errors("list"):
            listed = self._list_around(self._prefix, [f"{self._prefix}{each}/" for each in excluded])
            files = _without_folder_markers(list(map(self._stored, listed)))
        return [file for file in files if not any(map(is_hidden, file.name.split("/")[:-1]))]

    def _list_around(self, prefix: str, excluded: list[str]) -> Iterator[ListedObject]:
        """Lists at any depth, and never enters an excluded folder: an archive may have millions of objects."""
        if prefix in excluded:
            return
        is_above_excluded = any(each.startswith(prefix) for each in excluded)
        yield from self._list(prefix, deep=not is_above_excluded)
        if is_above_excluded:
            for subfolder in self._subfolders(prefix):
                yield from self._list_around(subfolder, excluded)

    def walk(self, prefix: str) -> list[StoredFile]:
        with self._translate_errors("list"):
            return _without_folder_markers(list(map(self._stored, self._list(self._prefix + prefix, deep=True))))

    def stat(self, name: str) -> StoredFile | None:
        # This uses a listing, as `files` does, because some stores round the time differently for a single object.
        with self._translate_errors("list"):
            return next((f for f in map(self._stored, self._list(self._prefix + name)) if f.name == name), None)

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        download_to.parent.mkdir(parents=True, exist_ok=True)
        with self._translate_errors("read"):
            self._download(self._prefix + file.name, file.version, download_to)
        if download_to.stat().st_size != file.size:
            raise Dropped(
                f"{self.location} gave {download_to.stat().st_size:,} of the {file.size:,} bytes of {file.name}."
            )
        return download_to

    def put(self, path: Path, name: str) -> StoredFile:
        with self._translate_errors("write"):
            self._upload(path, self._prefix + name)
        return self._confirm_upload(path, name)

    def create(self, path: Path, name: str) -> StoredFile:
        existing = self.stat(name)  # Not every store honours the condition.
        if not existing:
            with self._translate_errors("write"):
                existing = self._upload_or_find(path, name)
            if not existing:
                return self._confirm_upload(path, name)
        require_same_bytes(self, existing, path)
        return existing

    def _upload_or_find(self, path: Path, name: str) -> StoredFile | None:
        """Returns the object that had the name first, if there is one."""
        try:
            self._upload_if_absent(path, self._prefix + name)
        except Exception as error:
            status, _ = self._classify_error(error) or (None, "")
            existing = self.stat(name) if status in _NAME_TAKEN else None
            if not existing:
                raise
            return existing
        return None

    def _confirm_upload(self, path: Path, name: str) -> StoredFile:
        copy = self.stat(name)
        if not copy or copy.size != path.stat().st_size:
            raise Dropped(f"{self.location} took {name}, and does not show it whole.")
        return copy

    def delete(self, file: StoredFile) -> None:
        if self.stat(file.name) != file:  # Not every store honours the version in a delete.
            return
        try:
            with self._translate_errors("delete"):
                self._delete(self._prefix + file.name, file.version)
        except Changed:
            return

    def _stored(self, listed: ListedObject) -> StoredFile:
        key, modified, size, version = listed
        return StoredFile(round(modified.timestamp() * 10**6) * 1000, key.removeprefix(self._prefix), size, version)

    @contextmanager
    def _translate_errors(self, action: Literal["list", "read", "write", "delete"]) -> Iterator[None]:
        try:
            with waiting_for(f"the store of {self.location} to {action} files"):
                yield
        except Exception as error:
            classified = self._classify_error(error)
            if not classified:
                raise
            status, cause = classified
            if action in ("read", "delete") and status in _GONE_OR_REPLACED:
                raise Changed from None
            if status is None or status in _RETRYABLE_STATUSES or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise Dropped(f"The store of {self.location} is busy or not answering ({cause}).") from None
            advice = (
                "its name" if status == HTTPStatus.NOT_FOUND else f"the right to {action} there, and {self.credentials}"
            )
            refusal = DeleteRefused if action == "delete" else CouldNotRun
            raise refusal(f"{self.location} was refused ({cause}). Check {advice}.") from None


def _without_folder_markers(files: list[StoredFile]) -> list[StoredFile]:
    """Some tools mark a folder with an empty object, whose name may end in `/`, in `_$folder$` or in neither."""
    folders = {file.name.rpartition("/")[0] for file in files}
    folders |= {folder[:end] for folder in folders for end, letter in enumerate(folder) if letter == "/"}
    return [
        file
        for file in files
        if file.name.rpartition("/")[2] and (file.size or not (file.name in folders or file.name.endswith("_$folder$")))
    ]
