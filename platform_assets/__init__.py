"""Everything a `sources/*.py` file imports. All other modules are internal, except `definitions`."""

from platform_assets.core.models import Money, TableModel
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.sources.changes import Changes
from platform_assets.ingestion.sources.source import CSVSource, ExcelSource, JSONSource, ParquetSource

__all__ = ["CSVSource", "Changes", "Debezium", "ExcelSource", "JSONSource", "Money", "ParquetSource", "TableModel"]
