"""Streams an .xlsb workbook: the parts of an .xlsx, as the binary records that [MS-XLSB] describes."""

import io
import struct
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, cast

from xlrd import error_text_from_code
from xlrd.sheet import unpack_RK

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.package import Package
from platform_assets.ingestion.readers.excel.merges import bounded, with_merges
from platform_assets.ingestion.readers.excel.number_formats import BUILT_IN, is_date
from platform_assets.ingestion.readers.excel.sheet import Area, Cell, Row, Sheet, boolean_cell
from platform_assets.ingestion.readers.excel.sums import sums_column_compiled
from platform_assets.ingestion.readers.sizes import too_many_columns, too_wide

_ROW, _BLANK, _RK, _ERROR, _BOOLEAN, _REAL, _TEXT, _SHARED = range(8)
_TEXT_FORMULA, _REAL_FORMULA, _BOOLEAN_FORMULA, _ERROR_FORMULA = range(8, 12)
_SHORT_CELLS = range(12, 19)  # As _BLANK to _SHARED, but in the next column, which they do not state.
_STRING, _FORMAT, _STYLE, _RICH_TEXT, _DATA_END, _PROPERTIES, _SHEET, _CALCULATION = 19, 44, 47, 62, 146, 153, 156, 157
_MERGE, _TABLE, _CELL_STYLES, _CELL_STYLES_END = 176, 343, 617, 618


def _records(package: Package, name: str | None, *limit: Any) -> Iterator[tuple[int, bytes]]:
    if name is None:
        return
    with io.BufferedReader(cast(io.RawIOBase, package.open(name, *limit))) as part:
        while part.peek(1):
            kind, size = _varint(part), _varint(part)
            if size > limits.ROW_SIZE:
                raise too_wide()
            data = part.read(size)
            if len(data) < size:
                raise ValueError("a record is cut off")
            yield kind, data


def _varint(part: io.BufferedIOBase) -> int:
    number = 0
    for shift in (0, 7, 14, 21):
        byte = part.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number


def _integer(data: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size], "little")


def _text(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + 2 * _integer(data, at)].decode("utf-16-le")


def _area(data: bytes) -> Area:
    top, bottom, left, right = struct.unpack_from("<4I", data)
    return Area(top + 1, bottom + 1, left, right)


def sheets(package: Package, workbook: str) -> list[Sheet]:
    records = list(_records(package, workbook, limits.XLSX_STYLES, "a workbook's list of sheets"))
    since_1904 = any(kind == _PROPERTIES and data[0] & 1 for kind, data in records)
    uncalculated = any(kind == _CALCULATION and _integer(data, 24, 1) & 1 for kind, data in records)
    shared = package.beside(workbook, "sharedStrings")
    strings = [
        _text(data, 1)
        for kind, data in _records(package, shared, limits.XLSX_STRINGS, "a workbook's shared strings")
        if kind == _STRING
    ]
    formats, parts, found = _formats(package, workbook), package.links(workbook, "worksheet"), []
    for data in (data for kind, data in records if kind == _SHEET and _integer(data, 8) < 2**31):
        part, name = parts.get(_text(data, 8)), _text(data, 12 + 2 * _integer(data, 8))
        if part:
            cells = partial(_rows, package, part, strings, formats, uncalculated)
            rows = partial(with_merges, cells, cache(partial(_merges, package, part)))
            found.append(Sheet(name, not _integer(data, 0), since_1904, rows, tuple(_totals(package, part))))
    return found


def _formats(package: Package, workbook: str) -> dict[int, str]:
    codes, of_cells = dict(BUILT_IN), False
    formats: dict[int, str] = {}
    for kind, data in _records(package, package.beside(workbook, "styles"), limits.XLSX_STYLES, "a workbook's styles"):
        if kind == _FORMAT:
            codes[_integer(data, 0, 2)] = _text(data, 2)[:255]
        elif kind in (_CELL_STYLES, _CELL_STYLES_END):
            of_cells = kind == _CELL_STYLES
        elif kind == _STYLE and of_cells:
            formats[len(formats)] = codes.get(_integer(data, 2, 2), "")
    return formats


def _merges(package: Package, part: str) -> list[Area]:
    return bounded(_area(data) for kind, data in _records(package, part) if kind == _MERGE)


def _totals(package: Package, part: str) -> Iterator[Area]:
    for table in package.links(part, "table").values():
        for kind, data in _records(package, table):
            if kind == _TABLE and _integer(data, 28):
                yield _area(data)._replace(top=_area(data).bottom)


def _rows(
    package: Package, part: str, strings: list[str], formats: dict[int, str], uncalculated: bool
) -> Iterator[Row]:
    number, column, size = 0, -1, 0
    cells: dict[int, Cell] = {}
    for kind, data in _records(package, part):
        if kind in (_ROW, _DATA_END):
            if number:
                yield number, cells
            number, column, size, cells = _integer(data, 0) + 1, -1, 0, {}
            if kind == _DATA_END:
                return
        elif kind < _STRING or kind == _RICH_TEXT:
            if kind in _SHORT_CELLS:
                kind, column = kind - _SHORT_CELLS.start + _BLANK, column + 1
            else:
                column, data = _integer(data, 0), data[4:]
            size += len(data)
            if size > limits.ROW_SIZE:
                raise too_wide(number)
            cell = _cell(kind, data[4:], formats.get(_integer(data, 0, 3), ""), strings)
            if kind == _REAL_FORMULA:
                cell = Cell("formula", "=") if uncalculated and not float(cell.value) else cell
                tokens = data[18 : 18 + _integer(data, 14)]
                cell = cell._replace(sums_column=sums_column_compiled(tokens, column, row_bytes=4))
            if cell.value:
                if column >= limits.COLUMNS:
                    raise too_many_columns(number)
                cells[column] = cell
    raise ValueError("a sheet is cut off")


def _cell(kind: int, value: bytes, code: str, strings: list[str]) -> Cell:
    if kind in (_RK, _REAL, _REAL_FORMULA):
        number = unpack_RK(value[:4]) if kind == _RK else struct.unpack_from("<d", value)[0]
        return Cell("date" if is_date(code) else "number", repr(number), code)
    if kind in (_TEXT, _TEXT_FORMULA, _RICH_TEXT):
        return Cell("text", _text(value, 1 if kind == _RICH_TEXT else 0))
    if kind in (_BOOLEAN, _BOOLEAN_FORMULA):
        return boolean_cell(value[0])
    if kind in (_ERROR, _ERROR_FORMULA):
        return Cell("error", error_text_from_code.get(value[0], "#ERROR"))
    return Cell("text", strings[_integer(value, 0)] if kind == _SHARED else "")
