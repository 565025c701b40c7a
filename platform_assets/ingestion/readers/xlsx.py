"""Streams an .xlsx workbook.

openpyxl finds the sheets and styles. The cells are read here, since it takes a formula with no stored value for
an empty cell, trusts a sheet's stated size, and leaves `_x000D_` in text.
"""

import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from platform_assets.ingestion.readers.opening import too_large
from platform_assets.ingestion.readers.sheet import Cell, Row, Sheet

MAX_UNPACKED = 2**31
MAX_HELD = 2**28  # Of all that is not a sheet or an image, and so is held in memory. Mostly the shared strings.

_DATA, _ROW, _VALUE, _FORMULA, _INLINE, _STRINGS, _STRING, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("sheetData", "row", "v", "f", "is", "sst", "si", "r", "t")
)
_FAR_EAST_DATES = {*range(27, 37), *range(50, 59)}  # Built-in formats that openpyxl does not list.


def _children(part: BinaryIO, parent_tag: str, tag: str) -> Iterator[Element]:
    parent = None
    for event, element in iterparse(part, ("start", "end")):
        if event == "start":
            parent = element if element.tag == parent_tag else parent
        elif element.tag == tag and parent is not None:
            yield element
            parent.clear()


def _string(element: Element) -> str:
    text = "".join(each.text or "" for each in (*element.findall(_TEXT), *element.findall(f"{_RUN}/{_TEXT}")))
    return _unescaped(text)


def _unescaped(text: str) -> str:
    # An emoji may be escaped as two halves.
    return str(unescape(text).encode("utf-16", "surrogatepass").decode("utf-16")) if "_x" in text else text


class _Package(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as strings:
                self.shared_strings = [_string(each) for each in _children(strings, _STRINGS, _STRING)]


def sheets(file: BinaryIO) -> list[Sheet]:
    parts = zipfile.ZipFile(file).infolist()
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise too_large(MAX_UNPACKED)
    if (
        sum(part.file_size for part in parts if not part.filename.startswith(("xl/worksheets/", "xl/media/")))
        > MAX_HELD
    ):
        raise too_large(MAX_HELD)
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which are not read.
    package = _Package(file, read_only=True, keep_links=False)
    package.read()
    book = package.wb
    formats = [_format(book, style.numFmtId) for style in book._cell_styles]
    # A program that cannot calculate stores 0 for each formula, and asks the spreadsheet to do it on opening.
    uncalculated = b'fullCalcOnLoad="1"' in package.archive.read(package.parser.workbook_part_name)
    return [
        Sheet(
            sheet.title,
            sheet.sheet_state == "visible",
            book.epoch.year == 1904,
            partial(_rows, sheet, package.shared_strings, formats, uncalculated),
        )
        for sheet in book.worksheets
    ]


def _format(book: Any, number: int) -> tuple[str, bool]:
    """A style's number format, and whether that shows a date."""
    custom = number - BUILTIN_FORMATS_MAX_SIZE
    code = BUILTIN_FORMATS.get(number, "") if custom < 0 else book._number_formats[custom]
    return code, number in _FAR_EAST_DATES or (is_date_format(code) and not is_timedelta_format(code))


def _rows(sheet: Any, strings: list[str], formats: list[tuple[str, bool]], uncalculated: bool) -> Iterator[Row]:
    number = 0
    with sheet._get_source() as part:
        for row in _children(part, _DATA, _ROW):
            number, column, cells = int(row.get("r") or number + 1), -1, {}
            for element in row:
                place = element.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) - 1 if place else column + 1
                kind, value = element.get("t", "n"), element.findtext(_VALUE)
                unknown = (not value and (kind != "str" or value is None)) or (uncalculated and value == "0")
                if unknown and (formula := element.find(_FORMULA)) is not None:
                    cell = Cell("formula", f"={formula.text or ''}")
                elif kind == "inlineStr":
                    cell = Cell("text", "".join(map(_string, element.findall(_INLINE))))
                elif not value:
                    continue
                elif kind == "n":
                    code, is_date = formats[int(element.get("s") or 0)]
                    cell = Cell("date" if is_date else "number", value, code)
                elif kind == "s":
                    cell = Cell("text", strings[int(value)])
                elif kind == "b":
                    cell = Cell("text", "TRUE" if value in ("1", "true") else "FALSE")
                else:
                    cell = Cell("error" if kind == "e" else "text", _unescaped(value))
                if cell.value:
                    cells[column] = cell
            yield number, cells
