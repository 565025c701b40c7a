"""Delimited text. Arrow parses blocks that are plainly regular; `strict` takes the rest."""

import codecs
import csv
import re
from collections.abc import Generator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from platform_assets.core import limits
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.csv.dialect import Dialect
from platform_assets.ingestion.readers.csv.head import Head
from platform_assets.ingestion.readers.csv.sniffing import sniffed
from platform_assets.ingestion.readers.csv.strict import StrictParser
from platform_assets.ingestion.readers.layout.grid import LINE, batch_of, text_damage
from platform_assets.ingestion.readers.opening import opened
from platform_assets.ingestion.readers.text import BLOCK, Text, UTF8Blocks
from platform_assets.ingestion.sources.source import CSVSource
from platform_assets.ingestion.sources.source_columns import fields

_NULL_NOTE = 'Cells with \\N were read as text. If that means NULL, set escape="\\\\" on the source.'

csv.field_size_limit(max(2 * limits.ROW_SIZE, csv.field_size_limit()))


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
        self._dialect = Dialect(",")
        self.notes: list[str] = []
        self.likely_point = False

    def batches(self) -> Generator[Batch]:
        with opened(self._path) as stream:
            text = UTF8Blocks(stream) if self._source.encoding == "utf-8" else Text(stream, self._source.encoding)
            head = Head(self._source, text)
            self._dialect, header, least_cells = head.find_table()
            self.likely_point = self._dialect.delimiter == "," and len(header.names) > 1
            self.notes = list(header.notes)
            has_footer = self._source.skip_footer > 0
            strict = StrictParser(text, header, self._dialect, fields(self._source), has_footer, least_cells)
            while block := text.block(len(header.names)):
                self._note_null_marks(block)
                first = text.lines_read + 1
                grid = self._regular(block, first, len(header.names))
                if grid is None:
                    yield from strict.batches(block.decode(), first)
                else:
                    text.lines_read += len(grid)
                    yield batch_of(grid, header, text_damage(grid, header, has_hash=b"#" in block))

    def layout(self) -> FileLayout:
        with opened(self._path) as stream:
            head = Head(self._source, Text(stream, self._source.encoding))
        return sniffed(head.lines_to_search(), head.dialects)

    def _note_null_marks(self, block: bytes) -> None:
        if b"\\" not in block or self._source.escape or "\\N" in self._source.null_values or _NULL_NOTE in self.notes:
            return
        if re.search(rb"\\N(?:[\r\n]|$|" + re.escape(self._dialect.delimiter.encode()) + b")", block):
            self.notes.append(_NULL_NOTE)

    def _regular(self, block: bytes, first: int, width: int) -> pl.DataFrame | None:
        """The block's cells, if each line is one row of the header's width with well-formed quotes."""
        dialect = self._dialect
        if dialect.spaced or not dialect.delimiter.isascii() or block.startswith(codecs.BOM_UTF8):
            return None
        if dialect.escaped and b"\\" in block:
            return None
        if _mostly_empty_lines(block, width):
            return None
        if dialect.quoting and b'"' in block:
            delimiter = f"\\x{ord(dialect.delimiter):02x}"
            cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{delimiter}]*)'
            whole = rf"\A(?:{cell}[\r\n{delimiter}])*{cell}\z"
            if not pc.match_substring_regex(pa.scalar(block), whole).as_py():
                return None
        names = [str(position) for position in range(width)]
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(block),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 28),
                arrow_csv.ParseOptions(
                    delimiter=dialect.delimiter, quote_char='"' if dialect.quoting else False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        return pl.DataFrame(cells).with_columns(pl.int_range(first, first + cells.num_rows).alias(LINE))
