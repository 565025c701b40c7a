"""Keeps a comparison within its memory when rows are wide.

DuckDB works on 2,048 rows at a time whatever their size, but never on more than one row group of a Parquet file. So wide
rows are kept in small row groups, and are not sorted. Everything here reads the table `buckets`.
"""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.migration.connectors.batching import arrow_batches
from platform_assets.migration.connectors.connector import BATCH_BYTES, BATCH_ROWS

WIDE_BYTES = 2**13
_CHUNK_BYTES = 2**23


def _widest(database: duckdb.DuckDBPyConnection) -> int:
    return int(database.execute("select coalesce(max(widest), 0) from buckets where differs").fetchall()[0][0])


def are_many(database: duckdb.DuckDBPyConnection) -> bool:
    """Whether the wide rows that may differ are more than one chunk."""
    size = f"select coalesce(sum(n * widest), 0) from buckets where differs and widest > {WIDE_BYTES}"
    return bool(database.execute(size).fetchall()[0][0] > _CHUNK_BYTES)


def share_of_chunk(rows: int, widest: int) -> float:
    return rows * widest / _CHUNK_BYTES if widest > WIDE_BYTES else 0


def batches(database: duckdb.DuckDBPyConnection, sql: str) -> Iterator[pa.RecordBatch]:
    """A query's rows, which are no wider than the suspect ones."""
    rows = max(1, min(BATCH_ROWS, BATCH_BYTES // max(1, _widest(database))))
    return arrow_batches(database.sql(sql).to_arrow_reader(rows))


def write_by_bucket(database: duckdb.DuckDBPyConnection, sql: str, path: Path) -> None:
    """Only `bucket` gets statistics. By them, a chunk skips most of the row groups that hold none of its rows."""
    schema = database.sql(sql).limit(0).to_arrow_table().schema
    with pq.ParquetWriter(path, schema, compression="lz4", use_dictionary=False, write_statistics=["bucket"]) as writer:
        for batch in batches(database, sql):
            writer.write_batch(batch)
