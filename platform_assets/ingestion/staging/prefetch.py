"""Reads a source's next file while the one before it commits. For a small file, each takes about as long."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import stage
from platform_assets.ingestion.staging.staged import Staged


class Lookahead:
    """Each of the two files has a scratch folder of its own. `scratch` belongs to the file being loaded."""

    def __init__(self, source: Source, folder: Path, thread: ThreadPoolExecutor) -> None:
        self._source, self._thread = source, thread
        self.scratch, self._spare = folder / "a", folder / "b"
        self.scratch.mkdir()
        self._spare.mkdir()
        self._current: Future[tuple[str, Staged]] | None = None
        self._next: Future[tuple[str, Staged]] | None = None

    def start(self, arrival: Arrival) -> None:
        def read(scratch: Path) -> tuple[str, Staged]:
            file = arrival.fetch(scratch)
            digest = file.sha256()
            return digest, stage(self._source, file, digest, scratch)

        if self._next is None:
            self._next = self._thread.submit(read, self._spare)

    def advance(self) -> None:
        self.take()
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        self.scratch, self._spare = self._spare, self.scratch
        self._current, self._next = self._next, None

    def take(self) -> tuple[str, Staged] | None:
        """Returns the current file's digest and rows, once. After an error it returns None, and the caller rereads."""
        read, self._current = self._current, None
        return read.result() if read and not read.exception() else None


@contextmanager
def looking_ahead(source: Source, folder: Path) -> Iterator[Lookahead]:
    with ThreadPoolExecutor(1) as thread:
        yield Lookahead(source, folder, thread)
