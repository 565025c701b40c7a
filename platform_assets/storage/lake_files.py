"""The lake's files, by their names under its root. They are always read from local disk, even for a remote lake."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from platform_assets.core.errors import Unavailable
from platform_assets.core.state.fence import confirm_locks
from platform_assets.storage.atomic import move, replacing
from platform_assets.storage.stores.bucket import BucketFolder
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Changed, StoredFile

PARALLEL_TRANSFERS = 8


@dataclass(frozen=True)
class LakeFiles:
    """A lake on disk."""

    root: Path
    permit: Callable[[], None] = field(default=lambda: None, compare=False, kw_only=True)  # Raises to refuse a write.

    def _before_writing(self) -> None:
        self.permit()
        confirm_locks()

    @property
    def location(self) -> str:
        return str(self.root)

    def refresh(self, prefix: str) -> None:
        """Syncs `root` with the lake, for every name with this prefix. A lake on disk has nothing to do."""

    def ensure_local(self, names: Iterable[str]) -> None:
        """Downloads any of these immutable files that are not cached yet. Cached ones cost no request."""

    def names(self, folder: str) -> list[str]:
        top = str(self.root / folder)  # As text, since pathlib is ten times slower on years of files.
        return [
            f"{folder}{place.removeprefix(top)}/{name}"
            for place, _, names in os.walk(top)
            for name in names
            if not name.startswith(".")
        ]

    def put(self, temp_file: Path, name: str) -> None:
        """Moves the temp file into the lake atomically, so that a reader sees all of it or none."""
        self._before_writing()
        move(temp_file, self.root / name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with replacing(self.root / name) as temp_file:
            yield temp_file
            self._before_writing()

    def create(self, temp_file: Path, name: str) -> None:
        """Like `put`, for a file that is written once. It raises Conflict if the name has other content."""
        DiskFolder(self.root).refuse_overwrite(temp_file, name)
        self.put(temp_file, name)

    @contextmanager
    def creating(self, name: str) -> Iterator[Path]:
        with self.writing(name) as temp_file:
            yield temp_file
            DiskFolder(self.root).refuse_overwrite(temp_file, name)

    def remove(self, name: str) -> None:
        self._before_writing()
        (self.root / name).unlink(missing_ok=True)
        with suppress(OSError):  # It holds other files.
            (self.root / name).parent.rmdir()


@dataclass(frozen=True)
class CachedLakeFiles(LakeFiles):
    """A lake in an object store. The upload is what commits a file, and `root` is a cache that can be deleted."""

    store: BucketFolder

    @property
    def location(self) -> str:
        return self.store.location

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            yield

    def _etag_path(self, name: str) -> Path:
        return self.root / ".versions" / name

    def _add_to_cache(self, temp_file: Path, file: StoredFile) -> None:
        # In this order, a crash leaves a file with no version, which is fetched again.
        version = self._etag_path(file.name)
        version.unlink(missing_ok=True)
        move(temp_file, self.root / file.name)
        version.parent.mkdir(parents=True, exist_ok=True)
        version.write_text(file.etag)

    def _is_cached(self, file: StoredFile) -> bool:
        with suppress(FileNotFoundError):
            return (
                self._etag_path(file.name).read_text() == file.etag
                and (self.root / file.name).stat().st_size == file.size
            )
        return False

    def _fetch(self, files: Iterable[StoredFile]) -> None:
        def fetch(file: StoredFile) -> None:
            with self._temp_file() as temp_file:
                self._add_to_cache(self.store.fetch(file, temp_file), file)

        with ThreadPoolExecutor(PARALLEL_TRANSFERS) as pool:
            list(pool.map(fetch, [file for file in files if not self._is_cached(file)]))

    def _listed(self, prefix: str) -> list[StoredFile]:
        # Each of the lake's files has a dot in its name. An empty object without one marks an empty folder.
        return [
            file
            for file in self.store.walk(prefix)
            if not {"", ".", ".."} & set(file.name.split("/")) and (file.size or "." in file.name.rpartition("/")[2])
        ]

    def refresh(self, prefix: str) -> None:
        with self._lock():
            for _ in range(3):
                with suppress(Changed):
                    files = self._listed(prefix)
                    self._fetch(files)
                    break
            else:
                raise Unavailable(f"{self.location}/{prefix} kept changing while it was read. Try again.")
            current = {self.root / file.name for file in files}
            for folder, _, names in os.walk(self.root / prefix):
                for path in {Path(folder, name) for name in names} - current:
                    path.unlink()

    def ensure_local(self, names: Iterable[str]) -> None:
        absent = {name for name in names if not (self.root / name).exists()}
        if absent:
            with self._lock():
                self._fetch(file for file in self._listed(os.path.commonpath(list(absent))) if file.name in absent)

    def names(self, folder: str) -> list[str]:
        files = self._listed(f"{folder}/")
        # `ensure_local` trusts a copy by its name. But another machine may have rolled back a crashed load,
        # and then written a different file under that name.
        stale = [file for file in files if (self.root / file.name).exists() and not self._is_cached(file)]
        if stale:
            with self._lock(), suppress(Changed):
                self._fetch(stale)
        return [file.name for file in files]

    def put(self, temp_file: Path, name: str) -> None:
        self._before_writing()
        stored = self.store.put(temp_file, name)
        with self._lock():
            self._add_to_cache(temp_file, stored)

    def create(self, temp_file: Path, name: str) -> None:
        self._before_writing()
        stored = self.store.create(temp_file, name)
        with self._lock():
            self._add_to_cache(temp_file, stored)

    @contextmanager
    def _temp_file(self) -> Iterator[Path]:
        self.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".draft-") as folder:
            yield Path(folder, "file")

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with self._temp_file() as temp_file:
            yield temp_file
            self.put(temp_file, name)

    @contextmanager
    def creating(self, name: str) -> Iterator[Path]:
        with self._temp_file() as temp_file:
            yield temp_file
            self.create(temp_file, name)

    def remove(self, name: str) -> None:
        if file := self.store.stat(name):
            self._before_writing()
            self.store.delete(file)
        with self._lock():
            super().remove(name)
