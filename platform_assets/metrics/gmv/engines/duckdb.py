"""The embedded engine: the lake's own connection."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.gmv.engines.chunks import chunks
from platform_assets.metrics.gmv.engines.engine import UNTOUCHED, WEEK
from platform_assets.metrics.gmv.manifest import FORMAT
from platform_assets.metrics.gmv.minmax_index import MinMaxIndex
from platform_assets.metrics.lake import SESSION_SETTINGS, Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.storage.parquet import FORMAT_KEY

# Ids and amounts hardly repeat, and trying a dictionary on them is a third of the time of a write.
_PARQUET = (
    f"format parquet, dictionary_size_limit 400, write_bloom_filter false, kv_metadata {{'{FORMAT_KEY}': '{FORMAT}'}}"
)
_WEEKS_AT_ONCE = 3


class DuckDBEngine:
    def __init__(self, lake: Lake) -> None:
        self._lake, self._index, self._file_numbers = lake, MinMaxIndex(lake), count()

    def view(self, name: str, select: str) -> None:
        self._lake.view(name, select)

    def cache(self, name: str, select: str) -> None:
        self._lake.sql.execute(f"create or replace table kept_{name} as {select}")
        self.view(name, f"from kept_{name}")

    def share(self, *names: str) -> None:
        """They are here already."""

    def files(self, name: str, paths: Sequence[Path]) -> None:
        self.view(name, f"from {read_parquet(paths)}")

    def events(self, name: str, feed: str, bronze_paths: Sequence[str]) -> None:
        self.view(name, bronze.events(self._lake, feed, bronze_paths))

    def events_with(self, name: str, feed: str, bronze_paths: Sequence[str], column: str, among: str) -> None:
        self.cache(name, self._index.events_with(feed, bronze_paths, column, f"select {column} from {among}"))

    def update_index(self, log: LoadLog, full_refresh: bool) -> None:
        self._index.cover({load.bronze_path: load.rows for load in (*log.active, *log.undone)}, full_refresh)

    def chunks(self, log: LoadLog, scratch: Path) -> Iterator[None]:
        return chunks(self._lake, self._index, log, scratch)

    def rows(self, select: str) -> list[dict[str, Any]]:
        return self._lake.rows(select)

    def write(self, select: str, scratch: Path) -> list[Path]:
        folder = scratch / f"temp_files-{next(self._file_numbers)}"
        self._lake.sql.execute(
            f"copy (select *, {WEEK} as week from ({select})) to {literal(folder)} ({_PARQUET}, partition_by (week))"
        )
        return sorted(folder.glob("*/*.parquet"))

    def rewrite(self, weeks: Mapping[str, Sequence[Path]], scratch: Path) -> list[Path]:
        """A statement for each week takes half the time of one that has to sort the rows into weeks."""
        folder = scratch / f"temp_files-{next(self._file_numbers)}"

        def write(week: str) -> list[Path]:
            rows, path = f"from fresh where {WEEK} = {literal(week)}", folder / f"week={week}" / "rows.parquet"
            if weeks[week]:
                rows += f" union all from {read_parquet(weeks[week])} as replaced where {UNTOUCHED}"
            path.parent.mkdir(parents=True)
            with self._lake.sql.cursor() as cursor:
                cursor.execute(SESSION_SETTINGS)
                ((written,),) = cursor.execute(f"copy ({rows}) to {literal(path)} ({_PARQUET})").fetchall()
            return [path] if written else []

        with ThreadPoolExecutor(_WEEKS_AT_ONCE) as pool:
            return [path for paths in pool.map(write, sorted(weeks)) for path in paths]
