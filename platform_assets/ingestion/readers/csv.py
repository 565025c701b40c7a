"""Delimited text. Arrow parses blocks that are plainly regular; Python's strict parser takes the rest."""

import csv
import io
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.csv as arrow_csv

from platform_assets.core.wording import counted
from platform_assets.ingestion.problems import FileFault, Problem
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.grid import LINE, SURPLUS, batch_of, grid_of
from platform_assets.ingestion.readers.header import SEARCHED_ROWS, Header, Matcher
from platform_assets.ingestion.readers.opening import opened
from platform_assets.ingestion.readers.text import MAX_LINE, Text, ends_line
from platform_assets.ingestion.sources import CSVSource, fields

DELIMITERS = ",;\t|"

csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))


class CSVReader:
    unit = "line"

    def __init__(self, source: CSVSource, path: Path) -> None:
        self._source, self._path = source, path
        self._delimiter, self._spaced = ",", False
        self.notes: list[str] = []
        self.likely_point = False

    def batches(self) -> Generator[Batch]:
        with opened(self._path) as stream:
            text = Text(stream, self._source.encoding)
            header = self._find_header(text)
            while True:
                first = text.lines_read + 1
                if not (block := text.block(len(header.names))):
                    return
                grid = self._regular(block, first, text.lines_read - first + 1, len(header.names))
                yield self._strict(block, first, text, header) if grid is None else batch_of(grid, header, {})

    def _find_header(self, text: Text) -> Header:
        for _ in islice(text, self._source.skip_rows):
            pass
        skipped, head = text.lines_read, list(islice(text, SEARCHED_ROWS))
        if not any(line.strip() for line in head):
            raise FileFault("the file has no header and no rows. Export it again, or lower skip_rows if that is set.")
        matcher = Matcher(fields(self._source))
        best: tuple[tuple[int, bool], int, int, str, list[str]] | None = None
        for start in range(len(head)):
            for delimiter in self._source.delimiter or DELIMITERS:
                rows = csv.reader(head[start : start + 20], delimiter=delimiter, skipinitialspace=True)
                names = next(rows, [])
                score = matcher.score(names)
                rank = (score, bool(score) or len(names) > 1)
                if best is None or rank > best[0]:
                    best = (rank, start, start + rows.line_num, delimiter, names)
            if best and best[0][0] == len(matcher.fields):
                break
        assert best
        (score, _), start, end, self._delimiter, names = best
        if not score and any("\0" in line for line in head):
            raise text.wrong_encoding(None)
        header = matcher.header(names, skipped + start + 1)
        # "a, b, c" in the header shows that the space belongs to the separator, and not to the values.
        self._spaced = len(names) > 1 and head[start].count(f"{self._delimiter} ") >= len(names) - 1
        self.likely_point = self._delimiter == "," and len(names) > 1
        above = sum(bool(line.strip(f"{DELIMITERS} \r\n")) for line in head[:start])
        self.notes = [f"Skipped {counted(above, 'line')} above the header."] * bool(above) + header.notes
        text.put_back(head[end:])
        return header

    def _regular(self, block: str, first: int, lines: int, width: int) -> pl.DataFrame | None:
        """The block's cells, if each line is one row of the header's width with well-formed quotes."""
        if self._spaced or not self._delimiter.isascii() or block.startswith("\ufeff"):
            return None
        if '"' in block:
            delimiter = f"\\x{ord(self._delimiter):02x}"
            cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{delimiter}]*)'
            if not pl.Series([block]).str.contains(rf"\A(?:{cell}[\r\n{delimiter}])*{cell}\z").item():
                return None
        names = [str(position) for position in range(width)]
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(block.encode()),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 28),
                arrow_csv.ParseOptions(delimiter=self._delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if cells.num_rows != lines:
            return None
        return pl.DataFrame(cells).with_columns(pl.int_range(first, first + lines).alias(LINE))

    def _strict(self, block: str, first: int, text: Text, header: Header) -> Batch:
        width = len(header.names)
        rows, lines, surplus, damage = [], [], [], {}
        for line, cells, last_line, problem in self._rows(block, first, text):
            if not problem and not any(cell.strip() for cell in cells):
                continue
            if not problem and len(cells) != width:
                problem = self._wrong_width(len(cells), header, line, last_line)
            if problem:
                damage[line] = problem
            rows.append(cells if len(cells) == width else [*cells[:width], *[None] * (width - len(cells))])
            surplus.append(self._delimiter.join(cells[width:]) if len(cells) > width else None)
            lines.append(line)
        return batch_of(
            grid_of(rows, width, lines).with_columns(pl.Series(SURPLUS, surplus, pl.String)), header, damage
        )

    def _rows(self, block: str, first: int, text: Text) -> Iterator[tuple[int, list[str], str, Problem | None]]:
        """Each row's line, cells, last line of text and damage. A quoted value may run on past the block."""
        own = io.StringIO(block, newline="").readlines()
        latest = ""

        def feed() -> Iterator[str]:
            nonlocal latest
            for latest in chain(own, text):  # noqa: UP028 - `yield from` would not set `latest`.
                yield latest

        rows = csv.reader(feed(), delimiter=self._delimiter, skipinitialspace=self._spaced, strict=True)
        while (start := rows.line_num) < len(own):
            try:
                cells, problem = next(rows), None
            except csv.Error as error:
                if rows.line_num > start + 1 or "expected after" not in str(error):
                    raise FileFault(
                        "a quote opens here and is not closed, so the rows after it cannot be told apart. "
                        'Close it, write a quote inside a value as "", or send the file again if it was cut off.',
                        first + start,
                    ) from None
                cells = re.split(re.escape(self._delimiter), latest.rstrip("\r\n"))
                advice = 'text follows a closing quote. Put the whole value in quotes, with "" for each quote in it'
                problem = Problem(None, None, "stray_quote", advice)
            yield first + start, cells, latest, problem

    def _wrong_width(self, cells: int, header: Header, line: int, last_line: str) -> Problem | None:
        width = len(header.names)
        if cells < width and all(name.startswith("(column ") for name in header.names[cells:]):
            return None  # Only the header ends in a separator.
        found = f"the row has {counted(cells, 'value')} and the header has {width}"
        if cells > width:
            return Problem(None, None, "row_too_wide", f"{found}. Put quotes around a value that holds the separator")
        if not ends_line(last_line):
            raise FileFault(f"the file is cut off: it ends inside a row ({found}). Send the whole file again.", line)
        return Problem(None, None, "row_too_short", f"{found}. Give every column a value or an empty cell")
