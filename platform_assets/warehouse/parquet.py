"""Reads staged Parquet files as Arrow batches, for the dialects whose bulk load takes Arrow."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from platform_assets.warehouse.schema import Table

if TYPE_CHECKING:
    import pyarrow as pa


def plain_schema(table: Table) -> "pa.Schema":
    """The types that drivers read best. Polars writes times in nanoseconds, though no value has any."""
    import pyarrow as pa

    types = {
        "text": pa.large_string(),
        "json": pa.large_string(),
        "integer": pa.int64(),
        "float": pa.float64(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "time": pa.time64("us"),
        "timestamp": pa.timestamp("us"),
        "instant": pa.timestamp("us", "UTC"),
    }
    return pa.schema(
        (c.name, pa.decimal128(c.precision, c.scale) if c.kind == "decimal" else types[c.kind]) for c in table.columns
    )


def plain_batches(table: Table, files: Sequence[Path], rows: int) -> Iterator["pa.RecordBatch"]:
    import pyarrow.parquet as pq

    schema = plain_schema(table)
    for path in files:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, columns=table.names):
                yield batch.select(table.names).cast(schema)  # A cast that would change a value raises.
