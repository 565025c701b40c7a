"""The lake's files, by their names under its root. They are read from this machine's disk, wherever they are kept."""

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
        """Makes `root` hold what the lake does now, for each name that starts so."""

    def ensure_local(self, names: Iterable[str]) -> None:
        """The same for files that never change, which takes no call once they are here."""

    def names(self, folder: str) -> list[str]:
        top = str(self.root / folder)  # As text, since pathlib is ten times slower on years of files.
        return [
            f"{folder}{place.removeprefix(top)}/{name}"
            for place, _, names in os.walk(top)
            for name in names
            if not name.startswith(".")
        ]

    def put(self, draft: Path, name: str) -> None:
        """Takes the draft. A reader sees the file whole, or not at all."""
        self._before_writing()
        move(draft, self.root / name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with replacing(self.root / name) as draft:
            yield draft
            self._before_writing()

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

    def _version(self, name: str) -> Path:
        return self.root / ".versions" / name

    def _take(self, draft: Path, file: StoredFile) -> None:
        # In this order, a crash leaves a file with no version, which is fetched again.
        (version := self._version(file.name)).unlink(missing_ok=True)
        move(draft, self.root / file.name)
        version.parent.mkdir(parents=True, exist_ok=True)
        version.write_text(file.etag)

    def _has(self, file: StoredFile) -> bool:
        with suppress(FileNotFoundError):
            return (
                self._version(file.name).read_text() == file.etag
                and (self.root / file.name).stat().st_size == file.size
            )
        return False

    def _fetch(self, files: Iterable[StoredFile]) -> None:
        def fetch(file: StoredFile) -> None:
            with self._draft() as draft:
                self._take(self.store.fetch(file, draft), file)

        with ThreadPoolExecutor(PARALLEL_TRANSFERS) as pool:
            list(pool.map(fetch, [file for file in files if not self._has(file)]))

    def _listed(self, prefix: str) -> list[StoredFile]:
        return [file for file in self.store.walk(prefix) if not {"", ".", ".."} & set(file.name.split("/"))]

    def refresh(self, prefix: str) -> None:
        with self._lock():
            for _ in range(3):
                with suppress(Changed):
                    self._fetch(files := self._listed(prefix))
                    break
            else:
                raise Unavailable(f"{self.location}/{prefix} kept changing while it was read. Try again.")
            there = {self.root / file.name for file in files}
            for folder, _, names in os.walk(self.root / prefix):
                for path in {Path(folder, name) for name in names} - there:
                    path.unlink()

    def ensure_local(self, names: Iterable[str]) -> None:
        if absent := {name for name in names if not (self.root / name).exists()}:
            with self._lock():
                self._fetch(file for file in self._listed(os.path.commonpath(list(absent))) if file.name in absent)

    def names(self, folder: str) -> list[str]:
        files = self._listed(f"{folder}/")
        # `ensure_local` trusts a copy by its name. But another machine may have taken back a load that a crash cut short,
        # and made it again under that name.
        if stale := [file for file in files if (self.root / file.name).exists() and not self._has(file)]:
            with self._lock(), suppress(Changed):
                self._fetch(stale)
        return [file.name for file in files]

    def put(self, draft: Path, name: str) -> None:
        self._before_writing()
        stored = self.store.put(draft, name)
        with self._lock():
            self._take(draft, stored)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        self.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".draft-") as folder:
            yield Path(folder, "file")

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with self._draft() as draft:
            yield draft
            self.put(draft, name)

    def remove(self, name: str) -> None:
        if file := self.store.stat(name):
            self._before_writing()
            self.store.delete(file)
        with self._lock():
            super().remove(name)
