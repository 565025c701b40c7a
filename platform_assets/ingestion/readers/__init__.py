"""One reader per format. Each turns a file into batches of text cells, and judges no value."""

from pathlib import Path

from platform_assets.ingestion.readers.batch import Reader
from platform_assets.ingestion.sources import CSVSource, Source


def reader_for(source: Source, path: Path) -> Reader:
    assert isinstance(source, CSVSource)
    from platform_assets.ingestion.readers.csv import CSVReader

    return CSVReader(source, path)
