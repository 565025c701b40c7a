"""For the formats that keep all sheets in one document: it is parsed once, and its rows wait on disk."""

import io
import pickle
from array import array
from collections.abc import Iterator
from functools import partial
from typing import IO
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.sheet import Cell, Row, Sheet
from platform_assets.ingestion.readers.sizes import Metered, too_large, too_many_columns
from platform_assets.ingestion.rejections.errors import FileError


def refuse_large_span(rows: int, cells: int) -> None:
    if rows > limits.XLS_ROWS or cells > limits.XLS_CELLS:
        raise FileError(
            f"its sheets span more than {limits.XLS_ROWS:,} rows or {limits.XLS_CELLS:,} cells, "
            "which is the limit for this format. Save it as .xlsx."
        )


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        """`file` is a temp file that nothing else can write to."""
        self._file, self._rows, self._cells = file, 0, 0
        self._offsets: list[array[int]] = []
        self.sheets: list[Sheet] = []

    def add_sheet(self, name: str, visible: bool = True, since_1904: bool = False) -> int:
        self._offsets.append(array("Q"))
        self.sheets.append(Sheet(name, visible, since_1904, partial(self._read, len(self.sheets))))
        return len(self.sheets) - 1

    def add_row(self, sheet: int, number: int, cells: dict[int, Cell], times: int = 1) -> None:
        if not cells:
            return
        if max(cells) >= limits.COLUMNS:
            raise too_many_columns(number)
        self._rows, self._cells = self._rows + times, self._cells + times * len(cells)
        refuse_large_span(self._rows, self._cells)
        self._offsets[sheet].append(self._file.seek(0, io.SEEK_END))
        if self._offsets[sheet][-1] > limits.XLSX_SIZE:
            raise too_large(limits.XLSX_SIZE)
        pickle.dump((number, times, cells), self._file)

    def _read(self, sheet: int) -> Iterator[Row]:
        for offset in self._offsets[sheet]:
            self._file.seek(offset)
            first, times, cells = pickle.load(self._file)
            for number in range(first, first + times):
                yield number, cells


def elements(stream: IO[bytes], opening: str, whole: tuple[str, ...]) -> Iterator[Element]:
    """Streams XML. It yields each `opening` tag as it starts, and each of `whole` with its content."""
    metered, held = Metered(stream), 0
    parents: list[Element] = []
    for event, element in iterparse(metered, ("start", "end")):
        if event == "start":
            parents.append(element)
            if element.tag == opening and not held:
                yield element
            held += element.tag in whole
            continue
        parents.pop()
        held -= element.tag in whole
        if not held and parents:
            if element.tag in whole:
                yield element
            del parents[-1][:]
            metered.row_ended()
