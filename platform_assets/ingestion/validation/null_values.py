"""Empties the cells that hold one of the source's own words for NULL. The DLQ still shows them as written."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from platform_assets.ingestion.readers.batch import Batch


def with_nulls(batch: Batch, null_values: Sequence[str]) -> Batch:
    if not null_values:
        return batch
    words = [word.strip() for word in null_values]
    texts = [pl.col(name) for name, dtype in batch.cells.schema.items() if dtype == pl.String]
    cells = batch.cells.with_columns(pl.when(~text.str.strip_chars().is_in(words)).then(text) for text in texts)
    return replace(batch, cells=cells)
