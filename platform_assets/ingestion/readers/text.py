"""A file's text, line by line or block by block, with a count of the lines so far."""

import io
from collections import deque
from collections.abc import Callable, Sequence
from typing import BinaryIO, Self

from platform_assets.ingestion.problems import FileFault

MAX_LINE = 16 * 2**20
BLOCK = 8 * 2**20
# A block of very short lines is cut sooner, since each row costs more memory than its text.
BLOCK_PER_COLUMN = 2**20

_ADVICE = 'Save the file as UTF-8, or set encoding on the source, such as encoding="cp1252" or encoding="utf-16".'


def ends_line(text: str) -> bool:
    return text.endswith(("\n", "\r"))


def _line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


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
        if not (line := self._take(lambda: self._returned.popleft() if self._returned else self._rest_of_line())):
            raise StopIteration
        return line

    def block(self, columns: int) -> str:
        """Some whole lines, or nothing at the end of the file."""
        returned = "".join(self._returned)
        self._returned.clear()
        size = min(BLOCK, BLOCK_PER_COLUMN * columns)
        return self._take(lambda: "".join((returned, self._file.read(size), self._rest_of_line())))

    def put_back(self, lines: Sequence[str]) -> None:
        self._returned.extend(lines)
        self.lines_read -= len(lines)

    def wrong_encoding(self, line: int | None) -> FileFault:
        return FileFault(f"this is not {self._encoding} text. {self._advice}", line)

    def _rest_of_line(self) -> str:
        if len(line := self._file.readline(MAX_LINE + 1)) > MAX_LINE:
            raise FileFault(f"a line is longer than {MAX_LINE:,} characters. Check that this is the right file.")
        return line

    def _take(self, read: Callable[[], str]) -> str:
        try:
            text = read()
        except UnicodeError:
            raise self.wrong_encoding(None) from None
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError as error:
                raise self.wrong_encoding(self.lines_read + _line_ends(text[: error.start]) + 1) from None
        if not self.lines_read:
            text = text.removeprefix("\ufeff")
        self.lines_read += _line_ends(text) + (bool(text) and not ends_line(text))
        return text
