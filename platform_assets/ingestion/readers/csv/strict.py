"""Parses a block of CSV row by row, so that each damaged row is known by its line."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from platform_assets.core import limits
from platform_assets.core.wording import counted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.csv.dialect import Dialect
from platform_assets.ingestion.readers.csv.quotes import open_quote, swallows_rows
from platform_assets.ingestion.readers.layout.footer import is_footer
from platform_assets.ingestion.readers.layout.grid import SURPLUS, batch_of, grid_of, text_damage
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.readers.sizes import too_wide
from platform_assets.ingestion.readers.text import Text, ends_line
from platform_assets.ingestion.rejections.errors import FileError, RowError
from platform_assets.ingestion.sources.fields import ModelField

CELLS_PER_BATCH = 1_000_000

_Row = tuple[int, list[str], list[str], RowError | None]  # Its line, cells, lines of text and damage.

_ESCAPE_ADVICE = '. If a backslash escapes it, set escape="\\\\" on the source'
_STRAY_QUOTE = (
    'text follows a closing quote. Put the whole value in quotes, with "" for each quote in it, '
    "or set quoting=False on the source if quote marks are only text"
)


@dataclass
class StrictParser:
    text: Text
    header: Header
    dialect: Dialect
    fields: Sequence[ModelField]
    has_footer: bool
    least_cells: int  # A row may lack the cell after a separator that only the header ends in.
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
            if len(raw_lines) > 1 and self.dialect.quoting and '"' in raw_lines[0]:
                if swallows_rows(raw_lines, self.dialect, self.header, self.fields):
                    raise open_quote(line)
                alike = sum(each.count(self.dialect.delimiter) == width - 1 for each in raw_lines)
                if alike > max(1, len(raw_lines) / 2):
                    suspect[line] = open_quote(line)
            if not row_error and len(cells) != width:
                row_error = self._wrong_width(len(cells), line, raw_lines[-1])
            if row_error:
                damage[line] = row_error
            rows.append(cells if len(cells) == width else [*cells[:width], *[None] * (width - len(cells))])
            surplus.append(self.dialect.delimiter.join(cells[width:]) if len(cells) > width else None)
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

        taken = 0

        def feed() -> Iterator[str]:
            nonlocal taken
            size = 0
            for line in chain(own, self.text):
                size = size + len(line) if raw_lines else len(line)
                if raw_lines and size > limits.ROW_SIZE:
                    raise too_wide(first + start)
                raw_lines.append(line)
                taken += 1
                yield line

        rows = self.dialect.rows(feed(), strict=True)
        while taken < len(own):
            start = taken
            raw_lines.clear()
            try:
                cells, row_error = next(rows), None
            except csv.Error as error:
                if len(raw_lines) > 1 or "expected after" not in str(error):
                    raise open_quote(first + start, raw_lines[0]) from None
                advice = _STRAY_QUOTE + self._escape_advice(raw_lines[0], '"')
                cells, row_error = self.dialect.split(raw_lines[0]), RowError(None, None, "stray_quote", advice)
            if row_error or any(map(str.strip, cells)):
                yield first + start, cells, raw_lines, row_error

    def _escape_advice(self, line: str, characters: str) -> str:
        has_escape = any(f"\\{each}" in line for each in characters)
        return _ESCAPE_ADVICE if has_escape and not self.dialect.escaped else ""

    def _wrong_width(self, cells: int, line: int, last_line: str) -> RowError | None:
        width = len(self.header.names)
        if self.least_cells <= cells < width:
            return None
        found = f"the row has {counted(cells, 'value')} and the header has {width}"
        escape = self._escape_advice(last_line, self.dialect.delimiter + "\r\n")
        if cells > width:
            advice = f"Put quotes around a value that holds the separator{escape}"
            return RowError(None, None, "row_too_wide", f"{found}. {advice}")
        if not ends_line(last_line) and not self.has_footer and not is_footer(last_line):
            raise FileError(
                f"the file is cut off: it ends inside a row ({found}). Send the whole file again, "
                "or set skip_footer on the source if this line is a footer.",
                line,
            )
        if '"' in self.dialect.split(last_line):
            escape += ". If quote marks are only text, set quoting=False on the source"
        return RowError(None, None, "row_too_short", f"{found}. Give every column a value or an empty cell{escape}")
