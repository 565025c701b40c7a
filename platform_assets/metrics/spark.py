"""A Spark session on the lake. sqlglot translates each query, and the executors read and write the lake themselves."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platform_assets.core.config.settings import SparkSettings
from platform_assets.core.errors import CouldNotRun, MissingExtra
from platform_assets.metrics.lake import Lake
from platform_assets.storage.atomic import move

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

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


@dataclass(frozen=True)
class Spark:
    lake: Lake
    session: "SparkSession"
    is_local: bool

    @property
    def root(self) -> str:
        """On this machine, Spark reads the same copy of the lake as DuckDB does, and needs no driver for S3."""
        root = str(self.lake.data) if self.is_local else re.sub("^s3://", "s3a://", self.lake.files.location)
        return root if "://" in root else f"file://{root}"

    @property
    def temp_folder(self) -> str:
        """In the lake, where every executor can reach it."""
        return self.lake.name("silver/spark_drafts")

    def frame(self, select: str) -> "DataFrame":
        """`select` is in DuckDB's dialect."""
        import sqlglot

        (text,) = sqlglot.transpile(select, "duckdb", "spark", unsupported_level=sqlglot.ErrorLevel.RAISE)
        return self.session.sql(text)

    def pattern(self, name: str) -> str:
        """For a file in the lake. Hadoop would take `[` in a folder's name as a pattern."""
        return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", f"{self.root}/{name}")

    def write(self, rows: "DataFrame", scratch: Path, partition_by: tuple[str, ...] = ()) -> Path:
        """Writes Parquet files, and returns the folder on this machine that they end in."""
        files, name = self.lake.files, f"{self.temp_folder}/{uuid.uuid4().hex}"
        place = f"file://{scratch / name}" if self.is_local else f"{self.root}/{name}"
        rows.write.partitionBy(*partition_by).parquet(place)
        if not self.is_local:
            files.refresh(f"{name}/")
            for each in files.names(name):
                move(files.root / each, scratch / each)
                files.remove(each)
            shutil.rmtree(files.root / name, ignore_errors=True)
        return scratch / name

    def clear_temp_folder(self) -> None:
        for name in self.lake.files.names(self.temp_folder):
            self.lake.files.remove(name)


@contextmanager
def open_spark(lake: Lake, settings: SparkSettings) -> Iterator[Spark]:
    """The session stays for the process, since starting one takes seconds."""
    try:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise MissingExtra(lake.naming.setting("engine: spark"), "spark") from None
    is_local = bool(re.fullmatch(r"local(\[.*\])?", settings.url))
    chosen = {name: value.get_secret_value() for name, value in settings.conf.items()}
    try:
        builder = SparkSession.builder.appName("platform-assets").master(settings.url)
        conf: dict[str, Any] = _DEFAULTS | (_ON_ONE_MACHINE if is_local else {}) | chosen | _FIXED
        session = builder.config(map=conf).getOrCreate().newSession()
        for name, value in _FIXED.items():
            session.conf.set(name, value)
        yield Spark(lake, session, is_local)
    except (PySparkException, Py4JError) as error:
        cause = re.split(r"\n\s*at |\nJVM stacktrace|\n== SQL", str(error))[0].strip()
        for name, value in chosen.items():
            if value and re.search("secret|password|token|key", name, re.IGNORECASE):
                cause = cause.replace(value, "***")
        raise CouldNotRun(
            f"Spark at {settings.url} could not do the work: {cause[:1000]}\n"
            f"Check {lake.naming.setting('spark')}, that Java 17 or later is installed, "
            "and that every executor can reach the lake."
        ) from None
