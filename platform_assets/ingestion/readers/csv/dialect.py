"""How a file marks off its values: the separator, quotes, and escapes by backslash."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# As MySQL and PostgreSQL write them. After a backslash, any other character stands for itself.
_ESCAPES = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "Z": "\x1a"}
# While a line is split, an escaped character is a lone surrogate, which no decoded text has.
_HIDDEN = 0xD800
_SHOWN = {_HIDDEN + code: code for code in range(128)}
_NULL = chr(_HIDDEN + 128)
_SHOWN[ord(_NULL)] = ord("N")


def _hidden(escape: re.Match[str]) -> str:
    character = escape[1]
    if character == "N":
        return _NULL
    if not character:
        return chr(_HIDDEN + ord("\\"))
    if character in "\r\n" or not character.isascii():
        return escape[0]
    return chr(_HIDDEN + ord(_ESCAPES.get(character, character)))


def _masked(line: str) -> str:
    masked = re.sub(r"\\(.?)", _hidden, line, flags=re.DOTALL) if "\\" in line else line
    if masked.endswith("\\\r\n"):
        return masked[:-1] + "\\\n"
    # After an escaped line end, the csv module needs a plain one to finish the row.
    return masked if masked.endswith(("\r", "\n")) else masked + "\n"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoting: bool = True
    escaped: bool = False
    spaced: bool = False  # Whether a space after the separator belongs to it.

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        """Takes no more lines than each row needs, and can go on after a csv.Error."""
        rows = csv.reader(
            map(_masked, lines) if self.escaped else lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            escapechar="\\" if self.escaped else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        return map(_unmasked, rows) if self.escaped else rows

    def numbered(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, int, list[str]]]:
        """Each row with its first and last line."""
        last = first - 1

        def counted() -> Iterator[str]:
            nonlocal last
            for line in lines:
                last += 1
                yield line

        for cells in self.rows(counted()):
            yield first, last, cells
            first = last + 1

    def split(self, line: str) -> list[str]:
        """The line's cells if quote marks and backslashes are text."""
        return line.rstrip("\r\n").split(self.delimiter)


def _unmasked(cells: list[str]) -> list[str]:
    return ["" if cell == _NULL else cell if cell.isascii() else cell.translate(_SHOWN) for cell in cells]
