"""Reads the rows that have certain keys."""

import json
from collections.abc import Sequence
from pathlib import Path

import duckdb

from platform_assets.core.queries import read_parquet
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.reading.reader import MAX_SOUGHT_KEYS, TableReader


def rows_with_keys(
    database: duckdb.DuckDBPyConnection,
    wanted: str,
    reader: TableReader,
    key: Sequence[ColumnReading],
    readings: Sequence[ColumnReading],
    scratch: Path,
) -> str:
    """A subquery with `key_parts`, and then v0, v1 and so on for the readings. `wanted` is a table of `key_parts`."""
    first = database.execute(f"select key_parts from {wanted} limit {MAX_SOUGHT_KEYS + 1}").fetchall()
    parts, values = [f"k{at}" for at in range(len(key))], [f"v{at}" for at in range(len(readings))]
    batches = reader.batches_with([*key, *readings], key, [json.loads(each) for (each,) in first])
    write_copy(scratch, [*parts, *values], [*key, *readings], batches)
    columns = ", ".join([f"to_json([{', '.join(parts)}])::varchar as key_parts", *values])
    return f"(from (select {columns} from {read_parquet([scratch])}) semi join {wanted} using (key_parts))"
