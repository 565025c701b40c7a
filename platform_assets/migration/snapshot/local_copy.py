"""Writes rows, as they are read, to a local file with their values normalized."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.migration.snapshot.canonical import ColumnReading, normalize


def write_copy(
    path: Path, slots: Sequence[str], readings: Sequence[ColumnReading], batches: Iterable[Sequence[pl.Series]]
) -> int:
    schema, rows = pa.schema(dict.fromkeys(slots, pa.large_string())), 0
    with pq.ParquetWriter(path, schema, compression="lz4", use_dictionary=False, write_statistics=False) as writer:
        for batch in batches:
            frame = pl.DataFrame(dict(zip(slots, map(normalize, batch, readings), strict=True)))
            writer.write_table(frame.to_arrow())
            rows += frame.height
    return rows
