"""Makes one of GMV's feeds, in any format, from its options in the settings."""

from collections.abc import Mapping
from typing import Any

from platform_assets.ingestion.sources.source import CSVSource, ExcelSource, Feed, JSONSource, ParquetSource


class CSVFeed(Feed, CSVSource):
    pass


class ExcelFeed(Feed, ExcelSource):
    pass


class JSONFeed(Feed, JSONSource):
    pass


class ParquetFeed(Feed, ParquetSource):
    pass


FEED_CLASSES: dict[str, type[Feed]] = {each.format: each for each in (CSVFeed, ExcelFeed, JSONFeed, ParquetFeed)}
_DEFAULT_ENDINGS = {"csv": "*.csv", "excel": "*.xlsx", "json": "*.json*", "parquet": "*.parquet"}


def feed_of(options: Mapping[str, Any]) -> Feed:
    """`format` and `file_pattern` each default from the other. Raises ValueError, which may be pydantic's."""
    options = dict(options)
    format_ = options.pop("format", None) or _format_of(str(options.get("file_pattern", "")))
    if not isinstance(format_, str) or format_ not in FEED_CLASSES:
        raise ValueError(f"format: choose one of {', '.join(FEED_CLASSES)}")
    options.setdefault("file_pattern", options["table_name"] + _DEFAULT_ENDINGS[format_])
    return FEED_CLASSES[format_].model_validate(options)


def _format_of(pattern: str) -> str:
    ending = pattern.lower().rstrip("*").removesuffix(".gz")
    return next((name for name, feed in FEED_CLASSES.items() if ending.endswith(feed.suffixes)), "csv")
