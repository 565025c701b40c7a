"""Reads the next batch and writes the previous one while a batch is validated. Arrow releases the GIL for both."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import polars as pl

from platform_assets.ingestion.readers.batch import Batch

# A smaller file has a batch or two, and new threads would cost more than they overlap.
MIN_PIPELINED_SIZE = 4 * 2**20


def read_ahead(batches: Generator[Batch]) -> Generator[Batch]:
    with closing(batches), ThreadPoolExecutor(1) as thread:
        next_batch = thread.submit(next, batches, None)
        while (batch := next_batch.result()) is not None:
            next_batch = thread.submit(next, batches, None)
            yield batch


@contextmanager
def write_behind(write: Callable[[pl.DataFrame], None]) -> Iterator[Callable[[pl.DataFrame], None]]:
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)

        def submit(rows: pl.DataFrame) -> None:
            nonlocal last
            last.result()
            last = thread.submit(write, rows)

        yield submit
        last.result()
