"""Finds the loads that have some keys, so that a replay of a few rows does not open years of small files.

Polars looks at one column of a small file several times more quickly than a replay reads its footer and its rows.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.parquet import scan

MIN_LOADS = 20
_SMALL_LOAD_ROWS = 10_000  # Reading a larger file twice would cost more than this can save.
_FILE = "_bronze_file"


def loads_with_keys(root: Path, loads: Sequence[Load], keys: Path) -> Sequence[Load]:
    """Leaves out loads that certainly have no row with one of these keys. A replacement has a say in any key."""
    small = {
        str(root / str(load.bronze_path)): load
        for load in loads
        if load.rows_read <= _SMALL_LOAD_ROWS and not load.replaced
    }
    if len(small) < MIN_LOADS:
        return loads
    wanted = scan(keys)
    schema = wanted.collect_schema()
    rows = pl.scan_parquet(
        list(small),
        schema=schema,
        extra_columns="ignore",
        include_file_paths=_FILE,
        glob=False,
        hive_partitioning=False,
    )
    try:
        found = set(rows.join(wanted, on=schema.names(), how="semi").select(_FILE).unique().collect()[_FILE])
    except (pl.exceptions.PolarsError, OSError):
        return loads  # A key had another name or type, or a file is damaged. The replay deals with each.
    if not found <= small.keys():  # Polars rewrote a path.
        return loads
    left_out = {load.load_id for path, load in small.items() if path not in found}
    return [load for load in loads if load.load_id not in left_out]
