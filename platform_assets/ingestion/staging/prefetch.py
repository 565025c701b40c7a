"""Reads a source's next file while the one before it commits. For a small file, each takes about as long."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import Staged, stage


class Lookahead:
    """Each of the two files has a scratch folder of its own. `scratch` is that of the one whose turn it is."""

    def __init__(self, source: Source, folder: Path, thread: ThreadPoolExecutor) -> None:
        self._source, self._thread = source, thread
        self.scratch, self._spare = folder / "a", folder / "b"
        self.scratch.mkdir()
        self._spare.mkdir()
        self._current: Future[tuple[str, Staged]] | None = None
        self._coming: Future[tuple[str, Staged]] | None = None

    def start(self, arrival: Arrival) -> None:
        def read(scratch: Path) -> tuple[str, Staged]:
            digest = (file := arrival.fetch(scratch)).sha256()
            return digest, stage(self._source, file, digest, scratch)

        self._coming = self._coming or self._thread.submit(read, self._spare)

    def advance(self) -> None:
        self.take()
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        self.scratch, self._spare, self._current, self._coming = self._spare, self.scratch, self._coming, None

    def take(self) -> tuple[str, Staged] | None:
        """The current file's digest and rows, once. After an error there are none: the caller meets it by itself."""
        read, self._current = self._current, None
        return read.result() if read and not read.exception() else None


@contextmanager
def looking_ahead(source: Source, folder: Path) -> Iterator[Lookahead]:
    with ThreadPoolExecutor(1) as thread:
        yield Lookahead(source, folder, thread)
