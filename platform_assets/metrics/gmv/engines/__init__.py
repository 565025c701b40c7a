"""What runs the queries of GMV's silver and gold. History, explanations and monitors always run on DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.metrics.gmv.engines.duckdb import DuckDBEngine
from platform_assets.metrics.gmv.engines.engine import Engine
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.spark import open_spark


@contextmanager
def open_engine(lake: Lake) -> Iterator[Engine]:
    settings = lake.project.settings.gmv
    if settings.engine == "duckdb":
        yield DuckDBEngine(lake)
        return
    with open_spark(lake, settings.spark) as spark:
        from platform_assets.metrics.gmv.engines.spark import SparkEngine

        engine = SparkEngine(lake, spark)
        try:
            yield engine
        finally:
            engine.forget()
