"""What runs the queries of silver and gold. History, explanations and monitors always run on the lake's DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.errors import MissingExtra
from platform_assets.gmv.engines.duckdb import DuckDBEngine
from platform_assets.gmv.engines.engine import Engine
from platform_assets.gmv.lake import Lake


@contextmanager
def open_engine(lake: Lake) -> Iterator[Engine]:
    if lake.settings.engine == "duckdb":
        yield DuckDBEngine(lake)
        return
    try:
        from platform_assets.gmv.engines.spark import on_spark
    except ImportError:
        raise MissingExtra("gmv.engine: spark", "spark") from None
    with on_spark(lake) as engine:
        yield engine
