"""A file's text, line by line or block by block, with a count of the lines so far."""

import io
import re
from collections import deque
from collections.abc import Sequence
from typing import BinaryIO, Self, cast

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import too_wide
from platform_assets.ingestion.rejections.errors import FileError

BLOCK = 4 * 2**20
# A block of very short lines is cut sooner, since each row costs more memory than its text.
BLOCK_PER_COLUMN = 2**20

_LINE_END = re.compile(rb"[\r\n]")
_ADVICE = 'Save the file as UTF-8, or set encoding on the source, such as encoding="cp1252" or encoding="utf-16".'


def ends_line(text: str) -> bool:
    return text.endswith(("\n", "\r"))


def _not_too_long(text: str) -> str:
    """Measures the last line. Those before it are within one block."""
    if len(text) > limits.ROW_SIZE:
        body = text.rstrip("\r\n")
        if len(body) - max(body.rfind("\n"), body.rfind("\r")) - 1 > limits.ROW_SIZE:
            raise too_wide()
    return text


class Text:
    def __init__(self, stream: BinaryIO, encoding: str, advice: str = _ADVICE) -> None:
        # Bytes that do not decode come through as surrogates, so that the error can name their line.
        self._file = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
        self._encoding, self._advice = encoding, advice
        self._returned: deque[str] = deque()
        self.lines_read = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else self._read(0)
        if not line:
            raise StopIteration
        if not line.isascii():
            self._checked(line)
        self.lines_read += 1
        return line.removeprefix("\ufeff") if self.lines_read == 1 else line

    def block(self, columns: int) -> bytes:
        """Some whole lines in UTF-8, or nothing at the end. Whoever parses them adds them to `lines_read`."""
        text = "".join((*self._returned, self._read(min(BLOCK, BLOCK_PER_COLUMN * columns))))
        self._returned.clear()
        return self._checked(text)

    def unread(self, lines: Sequence[str]) -> None:
        self._returned.extend(lines)
        self.lines_read -= len(lines)

    def wrong_encoding(self, line: int | None) -> FileError:
        return FileError(f"this is not {self._encoding} text. {self._advice}", line)

    def _read(self, size: int) -> str:
        """That many characters, and the rest of the line that they end in."""
        try:
            start, rest = self._file.read(size), self._file.readline(limits.ROW_SIZE + 2)
        except UnicodeError:
            raise self.wrong_encoding(None) from None
        return _not_too_long(start + rest)

    def _checked(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError as error:
            lines = io.StringIO(text[: error.end], newline="").readlines()
            raise self.wrong_encoding(self.lines_read + len(lines)) from None


class UTF8Blocks(Text):
    """A Text for UTF-8 that is mostly read in blocks. They stay bytes, which is four times as fast."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, "utf-8")
        self._stream = cast(io.BufferedReader, stream)

    def block(self, columns: int) -> bytes:
        returned = self._checked("".join(self._returned))
        self._returned.clear()
        block = b"".join((returned, self._stream.read(min(BLOCK, BLOCK_PER_COLUMN * columns)), self._rest_of_line()))
        try:
            _not_too_long(block.decode())
        except UnicodeDecodeError:
            self._checked(_not_too_long(_decoded(block)))
        return block

    def _read(self, size: int) -> str:
        return _not_too_long(_decoded(self._stream.read(size) + self._rest_of_line()))

    def _rest_of_line(self) -> bytes:
        line, end = bytearray(), None
        while not end and len(line) <= 4 * limits.ROW_SIZE:
            ahead = self._stream.peek(1)
            if not ahead:
                break
            end = _LINE_END.search(ahead)
            line += self._stream.read(end.end() if end else len(ahead))
        if line.endswith(b"\r") and self._stream.peek(1).startswith(b"\n"):
            line += self._stream.read(1)
        return bytes(line)


def _decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
