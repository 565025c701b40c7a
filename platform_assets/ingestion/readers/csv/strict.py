"""Parses a block of CSV row by row, so that each damaged row is known by its line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from platform_assets.core import limits
from platform_assets.core.wording import counted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.grid import SURPLUS, batch_of, grid_of, text_damage
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.readers.sizes import too_wide
from platform_assets.ingestion.readers.text import Text, ends_line
from platform_assets.ingestion.rejections.errors import FileError, RowError

CELLS_PER_BATCH = 1_000_000

_Row = tuple[int, list[str], list[str], RowError | None]  # Its line, cells, lines of text and damage.

# A value over this many lines, each with just the header's separators, is rows that two stray quotes have swallowed.
_SWALLOWED_ROWS = 4
_STRAY_QUOTE = RowError(
    None,
    None,
    "stray_quote",
    'text follows a closing quote. Put the whole value in quotes, with "" for each quote in it',
)


def _open_quote(line: int) -> FileError:
    return FileError(
        "a quote opens here and is not closed in its row, so the rows after it cannot be told apart. "
        'Close it, write a quote inside a value as "", or send the file again if it was cut off.',
        line,
    )


@dataclass
class StrictParser:
    text: Text
    header: Header
    delimiter: str
    spaced: bool
    _present: int = 0
    _missing: int = 0

    def batches(self, block: str, first: int) -> Iterator[Batch]:
        rows = self._rows(block, first)
        for row in rows:
            yield self._batch(chain([row], islice(rows, CELLS_PER_BATCH // len(self.header.names))))

    def _batch(self, pending: Iterable[_Row]) -> Batch:
        width = len(self.header.names)
        rows, lines, surplus, damage, suspect = [], [], [], {}, {}
        for line, cells, raw_lines, row_error in pending:
            self._present += len(cells)
            if len(cells) < width:
                self._count_missing(width - len(cells), line)
            if len(raw_lines) > 1:
                alike = sum(each.count(self.delimiter) == width - 1 for each in raw_lines)
                starts = {re.sub("[0-9]+", "0", each.partition(self.delimiter)[0]) for each in raw_lines}
                numbered = len(starts) == 1 and "0" in starts.pop()  # Each line starts with an id like the row's own.
                if alike == len(raw_lines) and width > 2 and (numbered or alike >= _SWALLOWED_ROWS):
                    raise _open_quote(line)
                if alike > max(1, len(raw_lines) / 2):
                    suspect[line] = _open_quote(line)
            if not row_error and len(cells) != width:
                row_error = self._wrong_width(len(cells), line, raw_lines[-1])
            if row_error:
                damage[line] = row_error
            rows.append(cells if len(cells) == width else [*cells[:width], *[None] * (width - len(cells))])
            surplus.append(self.delimiter.join(cells[width:]) if len(cells) > width else None)
            lines.append(line)
        grid = grid_of(rows, range(width), lines).with_columns(pl.Series(SURPLUS, surplus, pl.String))
        return replace(batch_of(grid, self.header, text_damage(grid, self.header) | damage), suspect=suspect)

    def _count_missing(self, cells: int, line: int) -> None:
        """Limits the padding of short rows. Under a wide header, a small file could otherwise take hours."""
        self._missing += cells
        if self._missing > max(limits.MISSING_CELLS, self._present * limits.MISSING_PER_PRESENT):
            raise FileError(
                f"the rows up to here lack over {limits.MISSING_CELLS:,} cells, which is the limit. The header has "
                f"{len(self.header.names):,} columns: remove those that the rows do not have.",
                line,
            )

    def _rows(self, block: str, first: int) -> Iterator[_Row]:
        """The rows that are not empty. A quoted value may run on past the block."""
        own = io.StringIO(block, newline="").readlines()
        raw_lines: list[str] = []
        self.text.lines_read += len(own)

        def feed() -> Iterator[str]:
            size = 0
            for line in chain(own, self.text):
                size = size + len(line) if raw_lines else len(line)
                if raw_lines and size > limits.ROW_SIZE:
                    raise too_wide(first + start)
                raw_lines.append(line)
                yield line

        rows = csv.reader(feed(), delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True)
        while rows.line_num < len(own):
            start = rows.line_num
            raw_lines.clear()
            try:
                cells, row_error = next(rows), None
            except csv.Error as error:
                if len(raw_lines) > 1 or "expected after" not in str(error):
                    raise _open_quote(first + start) from None
                cells, row_error = raw_lines[0].rstrip("\r\n").split(self.delimiter), _STRAY_QUOTE
            if row_error or any(map(str.strip, cells)):
                yield first + start, cells, raw_lines, row_error

    def _wrong_width(self, cells: int, line: int, last_line: str) -> RowError | None:
        width = len(self.header.names)
        if self.header.named <= cells < width:
            return None  # Only the header ends in a separator.
        found = f"the row has {counted(cells, 'value')} and the header has {width}"
        if cells > width:
            return RowError(None, None, "row_too_wide", f"{found}. Put quotes around a value that holds the separator")
        if not ends_line(last_line):
            raise FileError(f"the file is cut off: it ends inside a row ({found}). Send the whole file again.", line)
        return RowError(None, None, "row_too_short", f"{found}. Give every column a value or an empty cell")
