"""Streams an .xlsx workbook.

openpyxl finds the sheets and styles. The cells are read here, since it takes a formula with no stored value for
an empty cell, trusts a sheet's stated size, and leaves `_x000D_` in text.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE, is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.sheet import Cell, Row, Sheet
from platform_assets.ingestion.readers.excel.xlsx_package import Package
from platform_assets.ingestion.readers.sizes import too_large, too_many_columns

_DATA, _ROW, _VALUE, _FORMULA, _INLINE, _STRINGS, _STRING, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("sheetData", "row", "v", "f", "is", "sst", "si", "r", "t")
)
_FAR_EAST_DATES = {*range(27, 37), *range(50, 59)}  # Built-in formats that openpyxl does not list.


def _string(element: Element) -> str:
    text = "".join(each.text or "" for each in (*element.findall(_TEXT), *element.findall(f"{_RUN}/{_TEXT}")))
    return _unescaped(text)


def _unescaped(text: str) -> str:
    # An emoji may be escaped as two halves.
    return str(unescape(text).encode("utf-16", "surrogatepass").decode("utf-16")) if "_x" in text else text


def _shared_strings(package: Package, listed: Any) -> list[str]:
    if not listed:
        return []
    name = listed.PartName[1:]
    if package.getinfo(name).file_size > limits.XLSX_STRINGS:
        raise too_large(limits.XLSX_STRINGS, "a workbook's shared strings")
    return [_string(each) for each in package.children(name, _STRINGS, _STRING)]


def sheets(file: BinaryIO) -> list[Sheet]:
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which are not read.
    reader = ExcelReader(file, read_only=True, keep_links=False)
    reader.archive = package = Package(file)
    # Not `reader.read()`, which also parses charts, and a whole sheet if that does not state its size.
    reader.read_manifest()
    reader.read_workbook()
    book = reader.wb
    apply_stylesheet(package, book)
    strings = _shared_strings(package, reader.package.find(SHARED_STRINGS))
    formats = [_format(book, style.numFmtId) for style in book._cell_styles]
    # A program that cannot calculate stores 0 for each formula, and asks the spreadsheet to do it on opening.
    uncalculated = b'fullCalcOnLoad="1"' in package.read(reader.parser.workbook_part_name)
    parts = {link.target: sheet for sheet, link in reader.parser.find_sheets() if "chartsheet" not in link.Type}
    return [
        Sheet(
            sheet.name,
            sheet.state == "visible",
            book.epoch.year == 1904,
            partial(_rows, package, part, strings, formats, uncalculated),
        )
        for part, sheet in parts.items()
        if part in package.NameToInfo
    ]


def _format(book: Any, number: int) -> tuple[str, bool]:
    """A style's number format, and whether that shows a date."""
    custom = number - BUILTIN_FORMATS_MAX_SIZE
    code = BUILTIN_FORMATS.get(number, "") if custom < 0 else book._number_formats[custom]
    return code, number in _FAR_EAST_DATES or (is_date_format(code) and not is_timedelta_format(code))


def _rows(
    package: Package, part: str, strings: list[str], formats: list[tuple[str, bool]], uncalculated: bool
) -> Iterator[Row]:
    number = 0
    for row in package.children(part, _DATA, _ROW):
        number, column, cells = int(row.get("r") or number + 1), -1, {}
        for element in row:
            place = element.get("r")
            column = column_index_from_string(place.rstrip("0123456789")) - 1 if place else column + 1
            kind, value = element.get("t", "n"), element.findtext(_VALUE)
            unknown = (not value and (kind != "str" or value is None)) or (uncalculated and value == "0")
            formula = element.find(_FORMULA) if unknown else None
            if formula is not None:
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
                if column >= limits.COLUMNS:
                    raise too_many_columns(number)
                cells[column] = cell
        yield number, cells
