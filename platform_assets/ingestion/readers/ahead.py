"""Reads the next batch while the last one is validated."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from platform_assets.ingestion.readers.batch import Batch


def read_ahead(batches: Generator[Batch]) -> Generator[Batch]:
    with closing(batches), ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch
