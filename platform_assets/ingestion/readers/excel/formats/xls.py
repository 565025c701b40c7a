"""Reads an Excel 97-2003 workbook, which xlrd holds in memory."""

import io
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import xlrd

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.package import password_protected
from platform_assets.ingestion.readers.excel.formats.spool import refuse_large_span
from platform_assets.ingestion.readers.excel.merges import bounded, with_merges
from platform_assets.ingestion.readers.excel.number_formats import BUILT_IN, is_date
from platform_assets.ingestion.readers.excel.sheet import Area, Cell, Row, Sheet, boolean_cell
from platform_assets.ingestion.readers.excel.sums import sums_column_compiled
from platform_assets.ingestion.readers.sizes import too_large

_FORMULA, _END, _UNCALCULATED, _CALCULATED_BY, _BEGIN = 0x06, 0x0A, 0x5E, 0x1C1, 0x809  # Records of [MS-XLS].
_PLACEHOLDERS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")  # Zero, and empty text.
Places = set[tuple[int, int]]


def sheets(file: BinaryIO) -> list[Sheet]:
    book = _opened(file)
    rows = cells = 0
    for sheet in book:  # Each is read as it comes. One far cell makes xlrd keep all the empty ones before it.
        rows, cells = rows + sheet.nrows, cells + sum(map(sheet.row_len, range(sheet.nrows)))
        refuse_large_span(rows, cells)
    has_records = book.biff_version >= 50
    calculated = has_records and any(kind == _CALCULATED_BY for kind, _ in _records(book.mem, book.base))
    codes = BUILT_IN | {key: each.format_str[:255] for key, each in book.format_map.items() if each.format_str}
    formats = {number: codes.get(style.format_key, "") for number, style in enumerate(book.xf_list)}
    found = []
    for sheet in book:
        records = _records(book.mem, book._sh_abs_posn[sheet.number]) if has_records else iter(())
        areas = (Area(top + 1, bottom, left, right - 1) for top, bottom, left, right in sheet.merged_cells)
        read = partial(
            with_merges, partial(_rows, sheet, formats, *_formulas(records, calculated)), bounded(areas).copy
        )
        found.append(Sheet(sheet.name, not sheet.visibility, bool(book.datemode), read))
    book.release_resources()
    return found


def _opened(file: BinaryIO) -> Any:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise ValueError("the file is empty")
    if size > limits.XLS_SIZE:
        raise too_large(limits.XLS_SIZE)
    file.seek(0)
    content = file.read()
    try:
        return xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            logfile=io.StringIO(),
            ignore_workbook_corruption=True,  # Some programs misnumber a sector, which Excel accepts.
        )
    except xlrd.XLRDError as error:
        # A locked .xlsx is wrapped in the container of an .xls.
        if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in content:
            raise password_protected() from None
        raise


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """The records that bear on formulas, in one section and the charts within it. xlrd keeps only their results."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        at += 4 + size
        if kind in (_FORMULA, _UNCALCULATED, _CALCULATED_BY):
            yield kind, stream[at - size : at]
        elif kind in (_BEGIN, _END):
            depth += 1 if kind == _BEGIN else -1
            if not depth:
                return


def _formulas(records: Iterator[tuple[int, bytes]], calculated: bool) -> tuple[Places, Places]:
    """The formulas that have no value, and those that add up their column.

    Zero and empty text are real results if a spreadsheet signed the file, or if any formula has another result.
    """
    blank, sums, stale = set(), set(), False
    for kind, data in records:
        stale = stale or kind == _UNCALCULATED
        if kind == _FORMULA:
            row, column, _, result, _, _, size = struct.unpack_from("<HHH8sHIH", data)
            if result in _PLACEHOLDERS:
                blank.add((row + 1, column))
            else:
                calculated = True
            if sums_column_compiled(data[22 : 22 + size], column, row_bytes=2):
                sums.add((row + 1, column))
    return set() if calculated and not stale else blank, sums


def _rows(sheet: Any, formats: dict[int, str], uncalculated: Places, sums: Places) -> Iterator[Row]:
    for number, row in enumerate(sheet.get_rows(), 1):
        cells = {}
        for column, each in enumerate(row):
            if (number, column) in uncalculated:
                cells[column] = Cell("formula", "=", sums_column=(number, column) in sums)
            elif each.value != "":
                cell = _cell(each, formats)
                cells[column] = cell._replace(sums_column=True) if (number, column) in sums else cell
        yield number, cells


def _cell(cell: Any, formats: dict[int, str]) -> Cell:
    match cell.ctype:
        case xlrd.XL_CELL_DATE | xlrd.XL_CELL_NUMBER:
            code = formats.get(cell.xf_index, "")
            shows_date = is_date(code) if code else cell.ctype == xlrd.XL_CELL_DATE
            return Cell("date" if shows_date else "number", repr(cell.value), code)
        case xlrd.XL_CELL_BOOLEAN:
            return boolean_cell(cell.value)
        case xlrd.XL_CELL_ERROR:
            return Cell("error", xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    return Cell("text", cell.value)
