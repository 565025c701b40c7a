"""Rejects the input that ijson's C parser would mishandle, before it reaches the parser."""

import re

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import Metered

# The parser turns the first half of an emoji, if the second does not follow, into "?" or into another character.
_HALF_A_CHARACTER = re.compile(rb"\\u[dD][89abAB]..(?:[^\\]|\\[^u]|\\u[^dD]|\\u[dD][^c-fC-F])")
# It continues after Python has refused a whole number this long, and its state is then not to be trusted.
_SHAPES = bytes.maketrans(b"123456789:,[-\t\r\n", b"000000000       ")
_ENDLESS_NUMBER = b" " + b"0" * (limits.JSON_DIGITS + 1)


class Screened:
    """Raises ValueError, as the parser does."""

    def __init__(self, stream: Metered) -> None:
        self._stream, self._before = stream, b" "

    def read(self, size: int) -> bytes:
        piece = self._stream.read(size)
        seen = self._before + piece
        if b"\\" in seen:
            seen = seen.replace(b"\\\\", b"__")  # An escaped backslash starts no escape.
            if _HALF_A_CHARACTER.search(seen):
                raise ValueError("a \\u escape is only half of a character")
        if _ENDLESS_NUMBER in seen.translate(_SHAPES):
            raise ValueError(f"a number is over the limit of {limits.JSON_DIGITS:,} digits")
        self._before = seen[-len(_ENDLESS_NUMBER) :]
        return piece
