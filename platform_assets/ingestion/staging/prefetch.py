"""Reads a source's next files while those before them commit."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.sources.source import Feed, Source
from platform_assets.ingestion.staging.stage import stage
from platform_assets.ingestion.staging.staged import Staged

# A larger file is not read ahead, since it may be a duplicate, which need not be read at all.
MAX_SIZE = 16 * 2**20
# Any other source has one thread, because its validators are the user's and may not be thread-safe.
FEED_THREADS = 2


class Lookahead:
    def __init__(self, source: Source, folder: Path, threads: ThreadPoolExecutor) -> None:
        self._source, self._threads = source, threads
        self._new_folders = (folder / f"file-{number}" for number in count())
        self._folders: dict[str, Path] = {}
        self._reads: dict[str, Future[tuple[str, Staged]]] = {}

    def scratch(self, arrival: Arrival) -> Path:
        """Each file has a scratch folder of its own, until it is discarded."""
        if arrival.location not in self._folders:
            folder = next(self._new_folders)
            folder.mkdir()
            self._folders[arrival.location] = folder
        return self._folders[arrival.location]

    def start(self, arrival: Arrival) -> None:
        """Does nothing for a file that is too large, or whose reading has begun."""

        def read(scratch: Path) -> tuple[str, Staged]:
            file = arrival.fetch(scratch)
            digest = file.sha256()
            return digest, stage(self._source, file, digest, scratch)

        if arrival.location not in self._folders and arrival.file.size <= MAX_SIZE:
            self._reads[arrival.location] = self._threads.submit(read, self.scratch(arrival))

    def is_ready_within(self, arrival: Arrival, seconds: float) -> bool:
        read = self._reads.get(arrival.location)
        return read is None or not wait([read], max(0, seconds)).not_done

    def peek(self, arrival: Arrival) -> tuple[str, Staged] | None:
        """Waits for the file's digest and rows. Returns None if it was not read ahead, or not without an error."""
        read = self._reads.get(arrival.location)
        return read.result() if read and not read.exception() else None

    def take(self, arrival: Arrival) -> tuple[str, Staged] | None:
        """As `peek`, but only once, since an attempt to commit the rows may use them up."""
        result = self.peek(arrival)
        self._reads.pop(arrival.location, None)
        return result

    def discard(self, arrival: Arrival) -> None:
        self.take(arrival)
        folder = self._folders.pop(arrival.location, None)
        if folder:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def looking_ahead(source: Source, folder: Path) -> Iterator[Lookahead]:
    threads = ThreadPoolExecutor(FEED_THREADS if isinstance(source, Feed) else 1)
    try:
        yield Lookahead(source, folder, threads)
    finally:
        threads.shutdown(cancel_futures=True)
