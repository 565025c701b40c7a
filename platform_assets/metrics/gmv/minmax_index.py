"""Which ids and release dates each bronze file holds, so that a day's work opens few of many years' files.

One range for a file would do little, since a single late event stretches it over months. So each has several.
It is a cache: a file that it does not list is simply read.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import source_of
from platform_assets.storage.parquet import FORMAT_KEY, refuse_newer

FORMAT = 1
FILE = "silver/bronze_spans.parquet"
# With no more files than this, reading them all is quicker than asking which to read.
FEW_FILES = 60
# A range ends at a gap wider than this share of the whole, so a batch of rows has at most this many.
_PARTS = 16

_COLUMNS = {
    "purchase": ["purchase_id", "prod_item_id", "release_date"],
    "product_item": ["prod_item_id"],
    "purchase_extra_info": ["purchase_id"],
}
_SCHEMA = pa.schema([("path", pa.string()), ("field", pa.string()), ("low", pa.int64()), ("high", pa.int64())])


def _ranges(values: pa.Array) -> Iterator[tuple[int, int]]:
    import numpy as np

    numbers = np.sort(values.drop_null().to_numpy(zero_copy_only=False).astype(np.int64))
    if len(numbers):
        gaps = np.diff(numbers.view(np.uint64))  # Unsigned, since one can be wider than 2^63.
        ends = np.flatnonzero(gaps > max(1, (int(numbers[-1]) - int(numbers[0])) // _PARTS))
        yield from zip(numbers[np.r_[0, ends + 1]].tolist(), numbers[np.r_[ends, -1]].tolist(), strict=True)


class MinMaxIndex:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._listed: dict[str, int] | None = None

    def _open(self, full_refresh: bool = False) -> dict[str, int]:
        """Makes the table `minmax`, and returns the files in it, with the rows that each had."""
        if self._listed is None or full_refresh:
            sql, path = self._lake.sql, self._lake.data / FILE
            sql.execute("create or replace table minmax (path varchar, field varchar, low bigint, high bigint)")
            self._lake.files.refresh(FILE)
            if refuse_newer(path, FORMAT) and not full_refresh:
                with suppress(duckdb.Error):  # If it is damaged, the next build writes it again.
                    sql.execute(f"insert into minmax select path, field, low, high from {read_parquet([path])}")
            self._listed = self._counts()
        return self._listed

    def _counts(self) -> dict[str, int]:
        return dict(self._lake.sql.execute("select path, low from minmax where field is null").fetchall())

    def cover(self, events: Mapping[str, int], full_refresh: bool) -> None:
        """Adds the files that it lacks, or that had other than the log's number of events. The caller holds the lock."""
        if len(events) <= FEW_FILES:
            return
        lake, listed = self._lake, self._open(full_refresh)
        new = [path for path, count in events.items() if listed.get(path) != count]
        if not new:
            return
        lake.files.ensure_local(new)
        lake.sql.execute("delete from minmax where path in (select unnest(?))", [new])
        rows = [row for path in new for row in self._rows_of(path)]
        if rows:
            lake.sql.from_arrow(pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA)).insert_into("minmax")
        self._listed = self._counts()
        with lake.files.writing(FILE) as temp_file:
            lake.sql.execute(
                f"copy minmax to {literal(temp_file)} (format parquet, kv_metadata {{'{FORMAT_KEY}': '{FORMAT}'}})"
            )

    def _rows_of(self, path: str) -> list[tuple[str, str | None, int | None, int | None]]:
        """The first only says how many rows the file has. One that cannot be read is left for its reader to report."""
        try:
            with pq.ParquetFile(self._lake.data / path, pre_buffer=False) as file:
                count = file.metadata.num_rows
                batches = file.iter_batches(2**20, columns=_COLUMNS[source_of(path)], use_threads=False)
                found = [
                    (path, name, *ends)
                    for each in batches
                    for name in each.column_names
                    for ends in _ranges(each[name])
                ]
        except (OSError, pa.ArrowException):
            return []
        return [(path, None, count, None), *found]

    def _events(self, feed: str, bronze_paths: Sequence[str], column: str, narrowing: str) -> str:
        """`narrowing` picks among the column's ranges."""
        paths = [path for path in bronze_paths if source_of(path) == feed]
        if len(bronze_paths) > FEW_FILES:
            listed = self._open()
            ranges = f"from minmax where field = '{column}' and starts_with(path, 'bronze/{feed}/')"
            found = self._lake.sql.execute(f"select distinct path from ({ranges}) {narrowing}").fetchall()
            holding = {path for (path,) in found}
            paths = [path for path in paths if path in holding or path not in listed]
        return bronze.events(self._lake, feed, paths)

    def events_with(self, feed: str, bronze_paths: Sequence[str], column: str, values: str) -> str:
        """A query for the events whose `column` is among those that the query `values` gives."""
        number = "given - date '1970-01-01'" if column == "release_date" else "given"
        # A range holds one of the values if it holds the first that is not below its start.
        narrowing = f"asof join (select {number} as number from ({values}) as each (given)) on low <= number where number <= high"
        return f"from ({self._events(feed, bronze_paths, column, narrowing)}) where {column} in ({values})"

    def events_between(self, feed: str, bronze_paths: Sequence[str], column: str, low: int, high: int) -> str:
        events = self._events(feed, bronze_paths, column, f"where low <= {high} and high >= {low}")
        return f"from ({events}) where {column} between {low} and {high}"
