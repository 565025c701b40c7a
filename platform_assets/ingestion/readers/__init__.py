"""One reader per format. Each turns a file into batches of text cells, and judges no value."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from platform_assets.ingestion.sources import Source

if TYPE_CHECKING:
    from platform_assets.ingestion.readers.batch import Reader


def reader_for(source: Source, path: Path) -> "Reader":
    """A format's libraries are imported only when a file of it comes."""
    reader: Reader = import_module(f"{__name__}.{source.format}").FileReader(source, path)
    return reader
