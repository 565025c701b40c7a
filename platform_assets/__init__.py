"""The public names: what a `sources/*.py` file imports, `Platform` and `build_definitions`.

All other modules are internal, except `definitions` and the names that `defs` exports.
"""

from platform_assets.api import LoadResult, Platform, PlatformMetric, ValidationResult
from platform_assets.core.errors import BadData, ConfigError, CouldNotRun
from platform_assets.core.models import Money, TableModel
from platform_assets.embedding import build_definitions
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.sources.changes import Changes
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import CSVSource, ExcelSource, JSONSource, ParquetSource

__all__ = [
    "BadData",
    "CSVSource",
    "Changes",
    "ConfigError",
    "CouldNotRun",
    "DatabaseSource",
    "Debezium",
    "ExcelSource",
    "JSONSource",
    "LoadResult",
    "Money",
    "ParquetSource",
    "Platform",
    "PlatformMetric",
    "TableModel",
    "ValidationResult",
    "build_definitions",
]
