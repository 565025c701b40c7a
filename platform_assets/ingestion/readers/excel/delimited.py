"""Delimited text under a workbook's name, which Excel opens as it does CSV."""

from pathlib import Path

from platform_assets.ingestion.readers.batch import Reader
from platform_assets.ingestion.readers.csv.reader import FileReader
from platform_assets.ingestion.readers.excel.formats import encoding_of, is_delimited
from platform_assets.ingestion.readers.opening import opened
from platform_assets.ingestion.sources.feeds import CSVFeed
from platform_assets.ingestion.sources.source import CSVSource, ExcelSource, Feed


def delimited_reader(source: ExcelSource, path: Path) -> Reader | None:
    with opened(path) as file:
        if not is_delimited(file):
            return None
        encoding = encoding_of(file) or source.encoding
    kind = CSVFeed if isinstance(source, Feed) else CSVSource
    shared = {name: getattr(source, name) for name in kind.model_fields if name in type(source).model_fields}
    return FileReader(kind.model_construct(None, **shared | {"encoding": encoding}), path)
