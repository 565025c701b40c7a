"""A second table under the first. Its rows could pass for data, each value in the wrong field."""

import re

import numpy as np
import polars as pl

from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.grid import filled_cells, leading_columns
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.readers.layout.likeness import NO_VALUE, is_placeholder, is_typed, is_value
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import SheetSource
from platform_assets.ingestion.sources.source_columns import fields


class OtherTables:
    """Takes a file's batches in order, and rejects the file at a row that is another table's header."""

    def __init__(self, source: SheetSource, first: Batch) -> None:
        self._matcher = Matcher(fields(source))
        self._null_values = list(source.null_values)
        typed = {field.name for field in fields(source) if is_typed(field)}
        self._typed = [name for name in first.cells.columns if name in typed]
        # The columns in which a word stands out: those of numbers and dates, by the model or by their first rows.
        self._valued = self._typed or [cells.name for cells in first.cells[:2, :20] if _are_values(cells)]
        names = {name for each in first.headers.values() for name in (each, each.lower(), each.upper(), each.title())}
        self._names = pl.Series(list(names), dtype=pl.String).implode()
        self._last_lines: list[int] = []

    def check(self, batch: Batch) -> None:
        after_gap = self._after_gap(batch.lines)
        for at in self._suspects(batch, after_gap):
            if self._is_header(batch, at, after_gap[at]):
                raise FileError(
                    "this looks like the header of a second table. Send each table as its own file or sheet.",
                    batch.lines[at],
                )

    def _after_gap(self, own_lines: pl.Series) -> pl.Series:
        """The header is the first or second row after an empty one, since a table may have a title."""
        lines = np.concatenate([np.array(self._last_lines, np.int64), own_lines.to_numpy()])
        self._last_lines = lines[-3:].tolist()
        gaps = np.flatnonzero(np.diff(lines) > 1) + 1
        after_gap = np.zeros(len(lines) + 2, bool)
        after_gap[gaps] = after_gap[gaps + 1] = after_gap[gaps + 2] = True
        return pl.Series(after_gap[len(lines) - len(own_lines) : len(lines)])

    def _suspects(self, batch: Batch, after_gap: pl.Series) -> pl.Series:
        """A quick search for the rows that are worth a closer look."""
        if self._typed:
            cells = batch.cells[self._typed[0]]
            worded = (cells >= "A").fill_null(False)  # Digits and signs sort before letters.
            if worded.any():
                worded &= ~cells.str.contains(f"(?i)[0-9]|^{NO_VALUE.pattern}$") & ~cells.is_in(self._null_values)
            return (worded | (after_gap & cells.is_null())).arg_true()
        for cells in leading_columns(batch, 2):
            after_gap = after_gap | cells.is_in(self._names)
        return after_gap.arg_true()

    def _is_header(self, batch: Batch, at: int, after_gap: bool) -> bool:
        cells = filled_cells(batch, at)
        if len(cells) < 2 or any(map(is_value, cells)):
            return False
        row = batch.cells.row(at, named=True)
        if all(self._matcher.field(cell or "") == name for name, cell in row.items()):
            return False  # The same header again, which is a bad row.
        names = len(self._matcher.positions(cells))
        if names >= 2 and names >= len(cells) / 2:
            return True
        words = [row[name] for name in self._valued if row[name]]
        if any(is_placeholder(word) or word in self._null_values for word in words):
            return False
        if names and words and self._typed:
            return True
        return after_gap and bool(names or words) and _follows_a_break(batch, at)


def _follows_a_break(batch: Batch, at: int) -> bool:
    """Whether an empty line comes before the row or its title. A value of several lines leaves a gap too."""
    while at > 0:
        above = filled_cells(batch, at - 1)
        own_lines = sum(len(re.findall(r"\r\n?|\n", cell or "")) for cell in batch.record(at - 1).values())
        if batch.lines[at] - batch.lines[at - 1] > 1 + own_lines:
            return True
        if len(above) > 1:
            return False
        at -= 1
    return True


def _are_values(cells: pl.Series) -> bool:
    return all(is_value(cell or "") for cell in cells)
