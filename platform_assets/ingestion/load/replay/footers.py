"""Reads the columns of a bronze file from its Parquet footer, and caches them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun
from platform_assets.ingestion.sources.hidden_columns import ORIGIN_LOAD, UNCHANGED
from platform_assets.storage.parquet import BRONZE_FORMAT, require_format
from platform_assets.warehouse.schema import Column, Kind

_KINDS: dict[str, Kind] = {"int64": "integer", "double": "float", "bool": "boolean", "date32[day]": "date"}


@dataclass(frozen=True)
class Footer:
    columns: tuple[Column, ...]
    filled: frozenset[str]  # The sparse hidden columns that have a value in some row.


def footer_of(path: Path) -> Footer:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise CouldNotRun(f"{path} is missing or damaged. Restore it from a backup.") from None
    return _read_footer(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=20_000)
def _read_footer(path: Path, _modified: int, _size: int) -> Footer:
    """The time and the size are only part of the cache's key."""
    metadata = require_format(path, BRONZE_FORMAT)
    columns = _columns_of(_Shape(metadata.schema))
    names = [column.name for column in columns]

    def has_values(name: str) -> bool:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(names.index(name)) for group in groups)
        return any(chunk.num_values and (not chunk.statistics or chunk.statistics.num_values) for chunk in chunks)

    filled = frozenset(name for name in (ORIGIN_LOAD, UNCHANGED) if name in names and has_values(name))
    return Footer(columns, filled)


@dataclass(frozen=True)
class _Shape:
    """Makes a Parquet schema a cache key. Most files of a source have the same one."""

    schema: pq.ParquetSchema

    def __hash__(self) -> int:
        return len(self.schema)


@lru_cache(maxsize=100)
def _columns_of(shape: _Shape) -> tuple[Column, ...]:
    return tuple(map(_column_of, shape.schema.to_arrow_schema()))


def _column_of(field: pa.Field) -> Column:
    if pa.types.is_decimal(field.type):
        return Column(field.name, "decimal", precision=field.type.precision, scale=field.type.scale)
    if pa.types.is_timestamp(field.type):
        return Column(field.name, "instant" if field.type.tz else "timestamp")
    return Column(field.name, "time" if pa.types.is_time(field.type) else _KINDS.get(str(field.type), "text"))
