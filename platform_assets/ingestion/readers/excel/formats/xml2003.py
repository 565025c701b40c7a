"""Reads the format that Excel calls XML Spreadsheet 2003."""

from dataclasses import replace
from datetime import datetime
from typing import BinaryIO
from xml.etree.ElementTree import Element

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.iso import iso_cell
from platform_assets.ingestion.readers.excel.formats.spool import Spool, elements
from platform_assets.ingestion.readers.excel.number_formats import is_date
from platform_assets.ingestion.readers.excel.sheet import Cell, Sheet, boolean_cell
from platform_assets.ingestion.readers.excel.sums import sums_column_r1c1

NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_SS, _EXCEL = f"{{{NAMESPACE}}}", "{urn:schemas-microsoft-com:office:excel}"
_DAY_ZERO = datetime(1899, 12, 31)
_NAMED_FORMATS = {"Fixed": "0.00"} | dict.fromkeys(
    ["General Number", "Standard", "Currency", "Euro Currency", "Percent", "Scientific", "Yes/No", "True/False"], ""
)


def _attribute(element: Element, name: str, default: str = "") -> str:
    return element.get(_SS + name) or element.get(name) or default


def sheets(file: BinaryIO, spool: Spool) -> list[Sheet]:
    start = file.read(1024)
    file.seek(len(start) - len(start.lstrip()))  # Templates leave empty lines first, which XML forbids.
    formats: dict[str, str] = {}
    column_styles: dict[int, str] = {}
    sheet, number, column, since_1904 = 0, 0, 0, False
    whole = (f"{_SS}Row", f"{_SS}Column", f"{_SS}Style", f"{_EXCEL}Date1904", f"{_EXCEL}Visible")
    for element in elements(file, f"{_SS}Worksheet", whole):
        match element.tag.partition("}")[2]:
            case "Date1904":
                since_1904 = True
            case "Style":
                own = element.find(f"{_SS}NumberFormat")
                code = formats.get(_attribute(element, "Parent"), "") if own is None else _attribute(own, "Format")
                formats[_attribute(element, "ID")] = _NAMED_FORMATS.get(code, code[:255])
            case "Worksheet":
                sheet = spool.add_sheet(_attribute(element, "Name"), since_1904=since_1904)
                number, column, column_styles = 0, 0, {}
            case "Visible" if "Hidden" in (element.text or ""):
                spool.sheets[sheet] = replace(spool.sheets[sheet], visible=False)
            case "Column":
                first = int(_attribute(element, "Index", str(column + 1)))
                column = first + int(_attribute(element, "Span", "0"))
                spanned = range(max(first - 1, 0), min(column, limits.COLUMNS))
                column_styles |= dict.fromkeys(spanned, _attribute(element, "StyleID"))
            case "Row":
                number = int(_attribute(element, "Index", str(number + 1)))
                spool.add_row(sheet, number, _cells(element, formats, column_styles))
                number += int(_attribute(element, "Span", "0"))
    return spool.sheets


def _cells(row: Element, formats: dict[str, str], column_styles: dict[int, str]) -> dict[int, Cell]:
    cells, column = {}, -1
    for element in row.findall(f"{_SS}Cell"):
        column = int(_attribute(element, "Index", str(column + 2))) - 1
        style = _attribute(element, "StyleID") or _attribute(row, "StyleID") or column_styles.get(column, "")
        formula, across = _attribute(element, "Formula"), int(_attribute(element, "MergeAcross", "0"))
        cell = _cell(element.find(f"{_SS}Data"), formula, formats.get(style, ""))
        if cell.value:
            down = int(_attribute(element, "MergeDown", "0"))
            cells[column] = cell._replace(sums_column=sums_column_r1c1(formula, column), down=down, across=across)
        column += across
    return cells


def _cell(data: Element | None, formula: str, code: str) -> Cell:
    kind, value = ("", "") if data is None else (_attribute(data, "Type"), "".join(data.itertext()))
    if formula and not value and kind != "String":
        return Cell("formula", formula)
    if kind == "Number":
        return Cell("date" if is_date(code) else "number", value.strip(), code)
    if kind == "DateTime":
        return iso_cell(value.strip(), code, _DAY_ZERO)
    if kind == "Boolean" and value:
        return boolean_cell(value.strip().lower() in ("1", "true"))
    return Cell("error" if kind == "Error" else "text", value)
