"""One reader per file format.

Each turns a file into batches of text cells, and validates no value. A format is a package with a `reader` module that
defines `FileReader`. `batch` has the protocol, and `layout` finds headers and totals rows.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.sources.source import JSONSource, Source

if TYPE_CHECKING:
    from platform_assets.ingestion.readers.batch import Reader


def reader_for(source: Source, path: Path) -> "Reader":
    """Returns the reader for a file. A format's libraries are imported only when such a file is read."""
    if isinstance(source, JSONSource) and isinstance(source.changes, Debezium):
        from platform_assets.ingestion.cdc.reader import DebeziumReader

        return DebeziumReader(source, source.changes, path)
    reader: Reader = import_module(f"{__name__}.{source.format}.reader").FileReader(source, path)
    return reader


def classes_by_suffix() -> dict[str, type[Source]]:
    """Each reader's module declares or imports its source class, so there is no list of formats to maintain."""
    return {
        suffix: kind
        for module in iter_modules(__path__)
        if module.ispkg and find_spec(f"{__name__}.{module.name}.reader")
        for kind in vars(import_module(f"{__name__}.{module.name}.reader")).values()
        if isinstance(kind, type) and issubclass(kind, Source)
        for suffix in kind.suffixes
    }
