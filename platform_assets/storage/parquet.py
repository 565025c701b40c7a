"""Writes and checks the format version that every stored Parquet file carries in its metadata."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun, NewerFormat

if TYPE_CHECKING:
    import polars as pl

FORMAT_KEY = "platform_assets.format"
# Format 2 has hidden columns, such as `_deleted`, that a reader must apply. A file with none is still written in format
# 1.
BRONZE_FORMAT, PLAIN_BRONZE_FORMAT = 2, 1


def versioned(schema: pa.Schema, version: int, **metadata: str) -> pa.Schema:
    return schema.with_metadata({FORMAT_KEY: str(version), **{f"platform_assets.{k}": v for k, v in metadata.items()}})


def write_versioned(path: Path, table: pa.Table, version: int) -> None:
    pq.write_table(table.cast(versioned(table.schema, version)), path)


def scan(path: Path) -> "pl.LazyFrame":
    """Scans exactly this file, even if its path looks like a glob or a Hive partition."""
    import polars as pl

    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _versioned_metadata(path: Path, known: int) -> pq.FileMetaData | None:
    try:
        metadata = pq.read_metadata(path)
        found = int((metadata.metadata or {})[FORMAT_KEY.encode()])
    except (OSError, ValueError, KeyError):
        return None
    if found > known:
        raise NewerFormat(path, found, known)
    return metadata


def refuse_newer(path: Path, known: int) -> bool:
    """Raises NewerFormat for a file from a later release. Returns whether the file has a format version at all."""
    return _versioned_metadata(path, known) is not None


def require_format(path: Path, known: int) -> pq.FileMetaData:
    metadata = _versioned_metadata(path, known)
    if metadata is None:
        raise CouldNotRun(f"{path} is missing or damaged. Restore it from a backup.")
    return metadata
