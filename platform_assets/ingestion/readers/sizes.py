"""Refuses what is too large to read, in the same words for every format."""

from typing import IO

from platform_assets.core import limits
from platform_assets.ingestion.rejections.errors import FileError


def too_large(limit: int, what: str = "a file of this format") -> FileError:
    return FileError(f"unpacked, {what} may have {limit >> 20:,} MB, and this has more. Split the file, or send CSV.")


def too_wide(line: int | None = None) -> FileError:
    return FileError(
        f"a row or record is over the limit of {limits.ROW_SIZE >> 20} MB. "
        "Check that this is the right file and that its quotes close, or leave out its largest values.",
        line,
    )


def too_many_columns(line: int | None = None) -> FileError:
    return FileError(f"the file has more than {limits.COLUMNS:,} columns. Remove those that are not needed.", line)


def too_deep(line: int | None = None) -> FileError:
    return FileError(f"the values are nested more than {limits.NESTING} deep. Flatten them.", line)


def refuse_decompression_bomb(packed: int, unpacked: int) -> None:
    if unpacked > max(limits.FREELY_UNPACKED, packed * limits.UNPACKED_PER_PACKED):
        raise FileError(
            f"this unpacks to over {limits.FREELY_UNPACKED >> 20} MB and to over {limits.UNPACKED_PER_PACKED} times "
            "its size, which is the limit. Check that it is the right file, then split it or send it uncompressed."
        )


class Metered:
    """Limits the size of a row, for a parser that would buffer one of any size.

    The caller reports where each row ends.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._held = stream, 0

    def read(self, size: int) -> bytes:
        if self._held > limits.ROW_SIZE:
            raise too_wide()
        # A parser scans an unfinished value anew with each piece, so the pieces grow with it.
        piece = self._stream.read(size and max(size, self._held // 8))
        self._held += len(piece)
        return piece

    def row_ended(self) -> int:
        """Marks the end of a row, and returns how many bytes have been read since the last one ended."""
        held, self._held = self._held, 0
        return held
