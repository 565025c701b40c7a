"""Reads an OpenDocument spreadsheet, zipped or flat."""

import re
from decimal import Decimal
from typing import IO
from xml.etree.ElementTree import Element

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.iso import iso_cell
from platform_assets.ingestion.readers.excel.formats.package import Package, password_protected
from platform_assets.ingestion.readers.excel.formats.spool import Spool, elements
from platform_assets.ingestion.readers.excel.sheet import Cell, Sheet, boolean_cell
from platform_assets.ingestion.readers.excel.sums import sums_column
from platform_assets.ingestion.readers.sizes import too_many_columns, too_wide

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_LIBREOFFICE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_WHITESPACE = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:[0-9]+")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'\s][0-9]{3})+")


def packed_sheets(package: Package, spool: Spool) -> list[Sheet]:
    if package.has("META-INF/manifest.xml") and b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise password_protected()
    with package.open("content.xml") as content:
        return sheets(content, spool)


def sheets(content: IO[bytes], spool: Spool) -> list[Sheet]:
    hidden, sheet, number = set(), 0, 1
    for element in elements(content, f"{_TABLE}table", (f"{_TABLE}table-row", f"{_STYLE}style")):
        if element.tag == f"{_STYLE}style":
            if any(each.get(f"{_TABLE}display") == "false" for each in element):
                hidden.add(element.get(f"{_STYLE}name"))
        elif element.tag == f"{_TABLE}table":
            visible = element.get(f"{_TABLE}style-name") not in hidden
            sheet, number = spool.add_sheet(element.get(f"{_TABLE}name", ""), visible), 1
        else:
            times = _count(element, "rows-repeated")
            spool.add_row(sheet, number, _cells(element, number), times)
            number += times
    return spool.sheets


def _count(element: Element, name: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{name}", 1)))


def _cells(row: Element, number: int) -> dict[int, Cell]:
    cells: dict[int, Cell] = {}
    column = size = 0
    for element in row:
        times = _count(element, "columns-repeated")
        cell = _cell(element) if element.tag == f"{_TABLE}table-cell" else None  # The others lie under a merged one.
        if cell and cell.value:
            size += len(cell.value)
            if size > limits.ROW_SIZE:
                raise too_wide(number)
            if column + times > limits.COLUMNS:
                raise too_many_columns(number)
            cell = cell._replace(
                sums_column=sums_column(element.get(f"{_TABLE}formula", ""), column),
                down=_count(element, "rows-spanned") - 1,
                across=_count(element, "columns-spanned") - 1,
            )
            cells |= dict.fromkeys(range(column, column + times), cell)
        column += times
    return cells


def _cell(element: Element) -> Cell:
    kind, formula = element.get(f"{_OFFICE}value-type"), element.get(f"{_TABLE}formula")
    paragraphs = element.findall(f"{_TEXT}p")
    if sum(int(each.get(f"{_TEXT}c", 1)) for each in element.iter(f"{_TEXT}s")) > limits.ROW_SIZE:
        raise too_wide()
    shown = "\n".join(map(_text, paragraphs))
    if element.get(_LIBREOFFICE_TYPE) == "error" or kind == "error" or (formula and _ERROR.fullmatch(shown)):
        return Cell("error", shown or "#ERROR")
    value = element.get(f"{_OFFICE}value")
    if formula and not paragraphs and (kind is None or (kind == "float" and value in (None, "0"))):
        return Cell("formula", formula.removeprefix("of:"))
    if kind in ("float", "percentage", "currency") and value:
        return Cell("number", value, _mask(value, shown) if kind == "float" else "")
    if kind in ("date", "time"):
        return iso_cell(element.get(f"{_OFFICE}{kind}-value", shown))
    if kind == "boolean":
        return boolean_cell(element.get(f"{_OFFICE}boolean-value", "").lower() in ("true", "1"))
    return Cell("text", element.get(f"{_OFFICE}string-value") or shown)


def _text(element: Element) -> str:
    if element.tag in _WHITESPACE:
        return _WHITESPACE[element.tag] * int(element.get(f"{_TEXT}c", 1) if element.tag == f"{_TEXT}s" else 1)
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _mask(value: str, shown: str) -> str:
    """The number format that gives the text which the file stores beside the number, if that has all its digits."""
    if shown == value or len(shown) > 255 or _GROUPED.fullmatch(shown):
        return ""
    if re.fullmatch(r"[0-9]+\.[0-9]+", shown) and Decimal(shown) == Decimal(value):
        return re.sub("[0-9]", "0", shown)
    if re.sub("[^0-9]", "", shown).lstrip("0") != value.lstrip("0"):
        return ""
    return "".join("0" if character.isdigit() else f"\\{character}" for character in shown)
