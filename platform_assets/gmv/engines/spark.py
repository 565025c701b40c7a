"""Silver and gold on Spark. sqlglot translates each query, and the executors read and write the lake themselves."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlglot
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from platform_assets.core.errors import CouldNotRun
from platform_assets.gmv.engines.engine import WEEK
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.lake import Lake, feed_of
from platform_assets.storage.atomic import move

_DRAFTS = "silver/spark_drafts"
_DEFAULTS = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
_ON_ONE_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "8",
}
# The figures rest on these. Without ANSI mode, a sum that overflows is NULL.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
}


@contextmanager
def on_spark(lake: Lake) -> Iterator["SparkEngine"]:
    """The session stays for the process, since starting one takes seconds."""
    given = lake.settings.spark
    is_local = bool(re.fullmatch(r"local(\[.*\])?", given.url))
    chosen = {name: value.get_secret_value() for name, value in given.conf.items()}
    try:
        builder = SparkSession.builder.appName("platform-assets").master(given.url)
        conf: dict[str, Any] = _DEFAULTS | (_ON_ONE_MACHINE if is_local else {}) | chosen | _FIXED
        session = builder.config(map=conf).getOrCreate().newSession()
        for name, value in _FIXED.items():
            session.conf.set(name, value)
        engine = SparkEngine(lake, session, is_local)
        try:
            yield engine
        finally:
            engine.forget()
    except (PySparkException, Py4JError) as error:
        cause = re.split(r"\n\s*at |\nJVM stacktrace|\n== SQL", str(error))[0].strip()
        for name, value in chosen.items():
            if value and re.search("secret|password|token|key", name, re.IGNORECASE):
                cause = cause.replace(value, "***")
        raise CouldNotRun(
            f"Spark at {given.url} could not do the work: {cause[:1000]}\n"
            "Check gmv.spark, that Java 17 or later is installed, and that every executor can reach the lake."
        ) from None


class SparkEngine:
    def __init__(self, lake: Lake, session: SparkSession, is_local: bool) -> None:
        self._lake, self._session, self._is_local = lake, session, is_local
        self._kept: list[DataFrame] = []
        # On this machine, Spark reads the same copy of the lake as DuckDB does, and needs no driver for S3.
        self._root = str(lake.data) if is_local else re.sub("^s3://", "s3a://", lake.files.location)
        if "://" not in self._root:
            self._root = f"file://{self._root}"

    def _frame(self, select: str) -> DataFrame:
        (text,) = sqlglot.transpile(select, "duckdb", "spark", unsupported_level=sqlglot.ErrorLevel.RAISE)
        return self._session.sql(text)

    def _shape(self, table: str) -> StructType:
        return from_arrow_schema(
            self._lake.sql.sql(f"from {table} limit 0").to_arrow_table().schema, prefer_timestamp_ntz=True
        )

    def _pattern(self, name: str) -> str:
        """Hadoop would take `[` in a folder's name as a pattern."""
        return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", f"{self._root}/{name}")

    def view(self, name: str, select: str) -> None:
        self._frame(select).createOrReplaceTempView(name)

    def keep(self, name: str, select: str) -> None:
        self._kept.append(self._frame(select).persist())
        self._kept[-1].createOrReplaceTempView(name)

    def forget(self) -> None:
        for frame in self._kept:
            frame.unpersist()

    def share(self, *names: str) -> None:
        for name in names:
            rows = self._lake.sql.sql(f"from {name}").to_arrow_table()
            self._session.createDataFrame(rows, self._shape(name)).createOrReplaceTempView(name)

    def files(self, name: str, paths: Sequence[Path]) -> None:
        patterns = [self._pattern(path.relative_to(self._lake.data).as_posix()) for path in paths]
        self._session.read.parquet(*patterns).createOrReplaceTempView(name)

    def events(self, name: str, feed: str, bronze_paths: Sequence[str]) -> None:
        shape = self._shape(f"shapes.{feed}")
        if not (paths := [path for path in bronze_paths if feed_of(path) == feed]):
            self._session.createDataFrame([], shape).createOrReplaceTempView(name)
            return
        if self._is_local:
            self._lake.files.need(paths)
        # Each file's folder gives its _load_id.
        reader = self._session.read.schema(shape).option("basePath", f"{self._root}/bronze/{feed}")
        reader.parquet(*map(self._pattern, paths)).createOrReplaceTempView(name)

    def events_with(self, name: str, feed: str, bronze_paths: Sequence[str], column: str, among: str) -> None:
        self.events(f"all_{feed}", feed, bronze_paths)
        self.view(name, f"select * from all_{feed} where {column} in (select {column} from {among})")

    def take_note(self, log: FeedLog, afresh: bool) -> None:
        """Only the drafts that a killed build left need seeing to."""
        for name in self._lake.files.names(_DRAFTS):
            self._lake.files.remove(name)

    def slices(self, log: FeedLog, scratch: Path) -> Iterator[None]:
        """Spark makes its own."""
        for feed in FEEDS:
            self.events(feed, feed, log.bronze_paths)
        yield

    def rows(self, select: str) -> list[dict[str, Any]]:
        return [row.asDict() for row in self._frame(select).collect()]

    def write(self, select: str, scratch: Path) -> list[Path]:
        files, name = self._lake.files, f"{_DRAFTS}/{uuid.uuid4().hex}"
        rows = self._frame(f"select *, {WEEK} as week from ({select})").repartition("week")
        rows.write.partitionBy("week").parquet(f"file://{scratch / name}" if self._is_local else f"{self._root}/{name}")
        if not self._is_local:
            files.refresh(f"{name}/")
            for each in files.names(name):
                move(files.root / each, scratch / each)
                files.remove(each)
        return sorted((scratch / name).glob("*/*.parquet"))
