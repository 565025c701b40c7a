"""Delimited text. Arrow parses blocks that are plainly regular; `strict` takes the rest."""

import codecs
import csv
from collections.abc import Generator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from platform_assets.core import limits
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.csv.strict import StrictParser
from platform_assets.ingestion.readers.layout.grid import LINE, batch_of, text_damage
from platform_assets.ingestion.readers.layout.header import (
    SEARCHED_ROWS,
    Header,
    Matcher,
    header_too_long,
    likely_header,
)
from platform_assets.ingestion.readers.opening import opened
from platform_assets.ingestion.readers.text import BLOCK, Text, UTF8Blocks
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import CSVSource
from platform_assets.ingestion.sources.source_columns import fields

DELIMITERS = ",;\t|"

csv.field_size_limit(max(2 * limits.ROW_SIZE, csv.field_size_limit()))


def _searched(head: list[str]) -> list[str]:
    """Truncates the lines to search for a header, since the last may be a row far longer than any header."""
    return [line[: limits.HEADER_SIZE + 1] for line in head]


def _mostly_empty_lines(block: bytes, width: int) -> bool:
    """Detects a block that Arrow would inflate, since it pads each empty line to the header's width.

    Complete rows never have more cells than bytes.
    """
    # In pieces that stay in the processor's cache, which is several times as quick.
    pieces = np.split(np.frombuffer(block, np.uint8), range(2**16, len(block), 2**16))
    lines = max(sum(int(np.count_nonzero(each == end)) for each in pieces) if end in block else 0 for end in b"\r\n")
    return lines * width > max(len(block), 2 * BLOCK)


class FileReader:
    unit = "line"

    def __init__(self, source: CSVSource, path: Path) -> None:
        self._source, self._path = source, path
        self._delimiter, self._spaced = ",", False
        self.notes: list[str] = []
        self.likely_point = False

    def batches(self) -> Generator[Batch]:
        with opened(self._path) as stream:
            text = UTF8Blocks(stream) if self._source.encoding == "utf-8" else Text(stream, self._source.encoding)
            header = self._find_header(text)
            strict = StrictParser(text, header, self._delimiter, self._spaced)
            while block := text.block(len(header.names)):
                first = text.lines_read + 1
                grid = self._regular(block, first, len(header.names))
                if grid is None:
                    yield from strict.batches(block.decode(), first)
                else:
                    text.lines_read += len(grid)
                    yield batch_of(grid, header, text_damage(grid, header))

    def layout(self) -> FileLayout:
        with opened(self._path) as stream:
            head = _searched(self._head(Text(stream, self._source.encoding)))

        @cache
        def rows(delimiter: str) -> list[list[str]]:
            return list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))

        def fit(delimiter: str) -> tuple[int, int]:
            width = len(likely_header(rows(delimiter)))
            fitting_rows = sum(len(row) == width for row in rows(delimiter)) if width > 1 else 0
            return fitting_rows, width

        return FileLayout(likely_header(rows(max(DELIMITERS, key=fit))))

    def _head(self, text: Text) -> list[str]:
        for _ in islice(text, self._source.skip_rows):
            pass
        head, size = [], 0
        for line in islice(text, SEARCHED_ROWS):
            head.append(line)
            size += len(line)
            if size > limits.HEADER_SIZE:
                break
        if not any(line.strip() for line in head):
            raise FileError("the file has no header and no rows. Export it again, or lower skip_rows if that is set.")
        if "\0" in head[0]:
            raise text.wrong_encoding(None)
        return head

    def _find_header(self, text: Text) -> Header:
        head, matcher = self._head(text), Matcher(fields(self._source))
        skipped, searched = text.lines_read - len(head), _searched(head)
        best: tuple[tuple[int, bool], int, int, str, list[str]] | None = None
        for start in range(len(head)):
            for delimiter in self._source.delimiter or DELIMITERS:
                rows = csv.reader(searched[start : start + 20], delimiter=delimiter, skipinitialspace=True)
                names = next(rows, [])[: limits.COLUMNS + 1]
                rank = matcher.rank(names)
                if best is None or rank > best[0]:
                    best = (rank, start, start + rows.line_num, delimiter, names)
            if best and best[0][0] > len(matcher.fields):
                break
        assert best
        _, start, end, self._delimiter, names = best
        if len(names) <= limits.COLUMNS and sum(map(len, head[:end])) > limits.HEADER_SIZE:
            raise header_too_long(skipped + start + 1)
        above = [next(csv.reader([line], delimiter=self._delimiter), []) for line in head[:start]]
        header = matcher.header(names, skipped + start + 1, above)
        # "a, b, c" in the header shows that the space belongs to the separator, and not to the values.
        self._spaced = len(names) > 1 and head[start].count(f"{self._delimiter} ") >= len(names) - 1
        self.likely_point = self._delimiter == "," and len(names) > 1
        self.notes = header.notes
        text.unread(head[end:])
        return header

    def _regular(self, block: bytes, first: int, width: int) -> pl.DataFrame | None:
        """The block's cells, if each line is one row of the header's width with well-formed quotes."""
        if self._spaced or not self._delimiter.isascii() or block.startswith(codecs.BOM_UTF8):
            return None
        if _mostly_empty_lines(block, width):
            return None
        if b'"' in block:
            delimiter = f"\\x{ord(self._delimiter):02x}"
            cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{delimiter}]*)'
            whole = rf"\A(?:{cell}[\r\n{delimiter}])*{cell}\z"
            if not pc.match_substring_regex(pa.scalar(block), whole).as_py():
                return None
        names = [str(position) for position in range(width)]
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(block),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 28),
                arrow_csv.ParseOptions(delimiter=self._delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        return pl.DataFrame(cells).with_columns(pl.int_range(first, first + cells.num_rows).alias(LINE))
