"""A folder of `<table>.parquet`, each a file or a folder of parts.

It is read with Arrow, as DuckDB rounds wide decimals.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import arrow
from platform_assets.migration.connectors.batching import arrow_batches, rows_at_once
from platform_assets.migration.connectors.connector import BATCH_BYTES, Connector, existing
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.storage.int96 import exact_batches


class Parquet(Connector):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        folder = existing(endpoint)
        if not folder.is_dir():
            raise ConfigError(f"For parquet, database is the folder that holds <table>.parquet. Use {folder.parent}.")
        self._tables = {path.stem: path for path in folder.iterdir() if path.suffix.lower() == ".parquet"}

    def close(self) -> None:
        """Each file is closed once it is read."""

    def tables(self, schema: str | None) -> list[str]:
        return sorted(self._tables)

    def _parts(self, name: str) -> list[Path]:
        path = self._tables[name]
        if not path.is_dir():
            return [path]
        parts = sorted(each for each in path.iterdir() if not each.name.startswith((".", "_")))
        if not parts or any(each.is_dir() for each in parts):
            raise CouldNotRun(f"{path} must hold Parquet files and no folders")
        return parts

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        first, *others = parts = [pq.read_schema(part) for part in self._parts(name)]
        if any([(f.name, f.type) for f in other] != [(f.name, f.type) for f in first] for other in others):
            raise CouldNotRun(f"the {len(parts):,} parts of {self._tables[name]} do not all have the same columns")
        return TableMetadata(
            name, None, tuple(ColumnMetadata(each.name, arrow.kind_of(each.type), str(each.type)) for each in first)
        )

    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        names = [reading.column.name for reading in readings]
        for part in self._parts(table.name):
            open_part = partial(pq.ParquetFile, part, pre_buffer=False, buffer_size=BATCH_BYTES)
            with open_part() as file:
                pieces = exact_batches(file, open_part, rows_at_once(readings), list(dict.fromkeys(names)))
                for batch in arrow_batches(pieces):
                    yield [arrow.text_of(batch[name]) for name in names]
