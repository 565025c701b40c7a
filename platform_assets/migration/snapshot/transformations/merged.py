"""Several tables of the source, seen as the one table that a `table_merge` makes of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import read_parquet
from platform_assets.migration.config.transformations import TableMerge
from platform_assets.migration.connectors.batching import arrow_batches, rows_at_once
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, closest
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.transformations.evaluator import isolated_duckdb


class Merged(Connector):
    """The key is there once. Any other name that two tables share is `<table>_<name>` in all but the first."""

    def __init__(
        self, source: Connector, parts: list[TableMetadata], merge: TableMerge, folder: Path, memory_mb: int
    ) -> None:
        super().__init__(source.endpoint)
        self._database = isolated_duckdb(
            memory_limit=f"{memory_mb}MB", threads=1, temp_directory=str(folder / "merging")
        )
        self._slots: dict[str, str] = {}
        columns, scans = [], []
        for number, part in enumerate(parts):
            key = [part.find(name) for name in merge.join_key]
            if not all(key):
                raise ConfigError(f"The table_merge {merge.id}: {part.name} lacks a column of join_key. Correct that.")
            # A nested field is part of its parent, and a value is no longer a document's once it is text.
            own = [column for column in part.columns if not column.parent or column in key]
            slots = [f"k{key.index(column)}" if column in key else f"t{number}c{at}" for at, column in enumerate(own)]
            readings = list(map(ColumnReading.unpaired, own))
            path = folder / f"part-{number}.parquet"
            write_copy(path, slots, readings, source.batches(part, readings))
            scans.append(f"{read_parquet([path])} t{number}")
            for column, slot in zip(own, slots, strict=True):
                if slot not in self._slots.values():
                    name = f"{part.name}_{column.name}" if closest(column.name, list(self._slots)) else column.name
                    self._slots[name] = slot
                    columns.append(_plain(column, name))
        using = f" using ({', '.join(f'k{at}' for at in range(len(merge.join_key)))})"
        self._rows = scans[0] + "".join(f" {merge.join_type} join {scan}{using}" for scan in scans[1:])
        self._table = TableMetadata(merge.target_table, None, tuple(columns))

    def close(self) -> None:
        self._database.close()

    def tables(self, schema: str | None) -> list[str]:
        return [self._table.name]

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        return self._table

    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        values = ", ".join(f"{self._slots[each.column.name]} as v{at}" for at, each in enumerate(readings))
        result = self._database.sql(f"select {values} from {self._rows}")
        for batch in arrow_batches(result.to_arrow_reader(rows_at_once(readings))):
            yield pl.DataFrame(batch).get_columns()


def _plain(column: ColumnMetadata, name: str) -> ColumnMetadata:
    return replace(
        column, name=name, parent=None, documents=None, kind="text" if column.kind == "mixed" else column.kind
    )
