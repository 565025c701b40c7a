"""Reads an Excel 97-2003 workbook, which xlrd holds in memory."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import xlrd

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.sheet import Cell, Row, Sheet
from platform_assets.ingestion.readers.sizes import too_large
from platform_assets.ingestion.rejections.errors import FileError


def sheets(file: BinaryIO) -> list[Sheet]:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise ValueError("the file is empty")
    if size > limits.XLS_SIZE:
        raise too_large(limits.XLS_SIZE)
    file.seek(0)
    book = xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, ragged_rows=True, on_demand=True, logfile=io.StringIO()
    )
    rows = cells = 0
    for sheet in book:  # Each is read as it comes. One far cell makes xlrd keep all the empty ones before it.
        rows, cells = rows + sheet.nrows, cells + sum(map(sheet.row_len, range(sheet.nrows)))
        if rows > limits.XLS_ROWS or cells > limits.XLS_CELLS:
            raise FileError(
                f"its sheets span more than {limits.XLS_ROWS:,} rows or {limits.XLS_CELLS:,} cells, "
                "which is the limit for .xls. Save it as .xlsx."
            )
    book.release_resources()
    return [Sheet(each.name, not each.visibility, bool(book.datemode), partial(_rows, book, each)) for each in book]


def _rows(book: Any, sheet: Any) -> Iterator[Row]:
    for number, row in enumerate(sheet.get_rows(), 1):
        yield number, {column: _cell(book, each) for column, each in enumerate(row) if each.value != ""}


def _cell(book: Any, cell: Any) -> Cell:
    match cell.ctype:
        case xlrd.XL_CELL_DATE:
            return Cell("date", repr(cell.value))
        case xlrd.XL_CELL_NUMBER:
            return Cell(
                "number", repr(cell.value), book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
            )
        case xlrd.XL_CELL_BOOLEAN:
            return Cell("text", "TRUE" if cell.value else "FALSE")
        case xlrd.XL_CELL_ERROR:
            return Cell("error", xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    return Cell("text", cell.value)
