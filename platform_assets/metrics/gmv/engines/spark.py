"""GMV's silver and gold on Spark."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.gmv.engines.engine import UNTOUCHED, WEEK
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog, source_of
from platform_assets.metrics.spark import Spark


class SparkEngine:
    def __init__(self, lake: Lake, spark: Spark) -> None:
        self._lake, self._spark, self._session = lake, spark, spark.session
        self._persisted: list[DataFrame] = []

    def _schema(self, select: str) -> StructType:
        empty = self._lake.sql.sql(f"from ({select}) limit 0").to_arrow_table()
        return from_arrow_schema(empty.schema, prefer_timestamp_ntz=True)

    def view(self, name: str, select: str) -> None:
        self._spark.frame(select).createOrReplaceTempView(name)

    def cache(self, name: str, select: str) -> None:
        self._persisted.append(self._spark.frame(select).persist())
        self._persisted[-1].createOrReplaceTempView(name)

    def forget(self) -> None:
        for frame in self._persisted:
            frame.unpersist()

    def share(self, *names: str) -> None:
        for name in names:
            rows = self._lake.sql.sql(f"from {name}").to_arrow_table()
            self._session.createDataFrame(rows, self._schema(f"from {name}")).createOrReplaceTempView(name)

    def files(self, name: str, paths: Sequence[Path]) -> None:
        patterns = [self._spark.pattern(path.relative_to(self._lake.data).as_posix()) for path in paths]
        self._session.read.parquet(*patterns).createOrReplaceTempView(name)

    def events(self, name: str, feed: str, bronze_paths: Sequence[str]) -> None:
        schema = self._schema(bronze.no_events(feed))
        paths = [path for path in bronze_paths if source_of(path) == feed]
        if not paths:
            self._session.createDataFrame([], schema).createOrReplaceTempView(name)
            return
        if self._spark.is_local:
            self._lake.files.ensure_local(paths)
        # Each file's folder gives its _load_id.
        reader = self._session.read.schema(schema).option("basePath", f"{self._spark.root}/bronze/{feed}")
        reader.parquet(*map(self._spark.pattern, paths)).createOrReplaceTempView(name)

    def events_with(self, name: str, feed: str, bronze_paths: Sequence[str], column: str, among: str) -> None:
        self.events(f"all_{feed}", feed, bronze_paths)
        self.view(name, f"select * from all_{feed} where {column} in (select {column} from {among})")

    def update_index(self, log: LoadLog, full_refresh: bool) -> None:
        """Only the files that a killed build left need seeing to."""
        self._spark.clear_temp_folder()

    def chunks(self, log: LoadLog, scratch: Path) -> Iterator[None]:
        """Spark makes its own."""
        for feed in FEEDS:
            self.events(feed, feed, log.bronze_paths)
        yield

    def rows(self, select: str) -> list[dict[str, Any]]:
        return [row.asDict() for row in self._spark.frame(select).collect()]

    def write(self, select: str, scratch: Path) -> list[Path]:
        rows = self._spark.frame(f"select *, {WEEK} as week from ({select})").repartition("week")
        return sorted(self._spark.write(rows, scratch, ("week",)).glob("*/*.parquet"))

    def rewrite(self, weeks: Mapping[str, Sequence[Path]], scratch: Path) -> list[Path]:
        rows, replaced = "select * from fresh", [path for paths in weeks.values() for path in paths]
        if replaced:
            self.files("replaced", replaced)
            rows += f" union all select * from replaced where {UNTOUCHED}"
        return self.write(rows, scratch)
