"""Opens a file that may be gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from platform_assets.ingestion.problems import FileFault

GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except GZIP_ERRORS as error:
        raise FileFault(
            f"the gzip data is cut off or damaged ({error}). Compress the file and send it again."
        ) from None
