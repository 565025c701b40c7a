"""Opens a file that may be gzipped."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from platform_assets.ingestion.readers.sizes import refuse_decompression_bomb, too_large
from platform_assets.ingestion.rejections.errors import FileError

_GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except _GZIP_ERRORS as error:
        raise FileError(
            f"the gzip data is cut off or damaged ({error}). Compress the file and send it again."
        ) from None


def unpacked_blocks(path: Path) -> Iterator[bytes]:
    """Yields a gzipped file's content, and stops a decompression bomb as soon as the ratio shows it."""
    with opened(path) as stream:
        packed = cast(gzip.GzipFile, stream).fileobj
        assert packed
        while block := stream.read(2**20):
            refuse_decompression_bomb(cast(BinaryIO, packed).tell(), stream.tell())
            yield block


@contextmanager
def seekable(path: Path, limit: int) -> Iterator[BinaryIO]:
    """For formats that are read out of order. A gzipped one is unpacked to disk first, up to `limit` bytes."""
    if not is_gzipped(path):
        with path.open("rb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as unpacked:
        for block in unpacked_blocks(path):
            unpacked.write(block)
            if unpacked.tell() > limit:
                raise too_large(limit)
        unpacked.seek(0)
        yield cast(BinaryIO, unpacked)
