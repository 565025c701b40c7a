"""Streams an .xlsx workbook, strict or not, and so .xlsm, .xltx and .xltm.

Of the styles only the number formats are read, so that a flaw in a fill or a font stops nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from xml.etree.ElementTree import Element

from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.escape import unescape

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.iso import iso_cell
from platform_assets.ingestion.readers.excel.formats.package import Package, children, namespace_of
from platform_assets.ingestion.readers.excel.merges import bounded, with_merges
from platform_assets.ingestion.readers.excel.number_formats import BUILT_IN, is_date
from platform_assets.ingestion.readers.excel.sheet import Area, Cell, Row, Sheet, boolean_cell
from platform_assets.ingestion.readers.excel.sums import sums_column
from platform_assets.ingestion.readers.sizes import too_many_columns

_TRUE = ("1", "true")
_MERGE = re.compile(rb"""<(?:\w{1,40}:)?mergeCell\s[^<>]{0,200}?ref\s*=\s*["']([$\w]{2,12}:[$\w]{2,12})["']""")


@dataclass(frozen=True)
class _Book:
    package: Package
    strings: list[str]
    formats: dict[str, str]  # By the number of the style.
    # A program that cannot calculate stores 0 for each formula, and asks the spreadsheet to do it on opening.
    uncalculated: bool


def sheets(package: Package, workbook: str) -> list[Sheet]:
    root, parts = package.xml(workbook), package.links(workbook, "worksheet")
    uncalculated = any(each.get("fullCalcOnLoad") in _TRUE for each in root.iterfind("{*}calcPr"))
    since_1904 = any(each.get("date1904") in _TRUE for each in root.iterfind("{*}workbookPr"))
    book = _Book(package, _shared_strings(package, workbook), _formats(package, workbook), uncalculated)
    found = []
    for sheet in root.iterfind("{*}sheets/{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), "")
        if link in parts and package.has(parts[link]):
            part, visible = parts[link], sheet.get("state", "visible") == "visible"
            rows = partial(with_merges, partial(_rows, book, part), cache(partial(_merges, package, part)))
            found.append(Sheet(sheet.get("name", ""), visible, since_1904, rows, tuple(_totals(package, part))))
    return found


def _string(element: Element) -> str:
    namespace = namespace_of(element)
    texts = (*element.findall(f"{namespace}t"), *element.findall(f"{namespace}r/{namespace}t"))
    return _unescaped("".join(each.text or "" for each in texts))


def _unescaped(text: str) -> str:
    # An emoji may be escaped as two halves.
    return str(unescape(text).encode("utf-16", "surrogatepass").decode("utf-16")) if "_x" in text else text


def _shared_strings(package: Package, workbook: str) -> list[str]:
    name = package.beside(workbook, "sharedStrings")
    if not name:
        return []
    with package.open(name, limits.XLSX_STRINGS, "a workbook's shared strings") as part:
        return [_string(each) for each in children(part, "sst", "si")] if package.size(name) else []


def _formats(package: Package, workbook: str) -> dict[str, str]:
    name = package.beside(workbook, "styles")
    if not name or not package.size(name):
        return {}
    root = package.xml(name)
    codes = {str(number): code for number, code in BUILT_IN.items()}
    codes |= {each.get("numFmtId", ""): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return {str(number): codes.get(style.get("numFmtId", "0"), "") for number, style in enumerate(styles)}


def _area(reference: str) -> Area:
    left, top, right, bottom = range_boundaries(reference)
    return Area(top or 1, bottom or 2**20, (left or 1) - 1, (right or limits.COLUMNS) - 1)


def _totals(package: Package, part: str) -> Iterator[Area]:
    for table in map(package.xml, filter(package.has, package.links(part, "table").values())):
        if table.get("totalsRowCount", "0") != "0":
            area = _area(table.attrib["ref"])
            yield area._replace(top=area.bottom)


def _merges(package: Package, name: str) -> list[Area]:
    """They follow the rows. A search of the bytes takes a hundredth of the time of parsing the sheet twice."""

    def areas() -> Iterator[Area]:
        rest = b""
        with package.open(name) as part:
            while block := part.read(limits.MB):
                text, end = rest + block.replace(b"\0", b""), 0  # The zeros of UTF-16.
                for found in _MERGE.finditer(text) if b"mergeCell" in text else ():
                    yield _area(found[1].decode())
                    end = found.end()
                rest = text[max(end, len(text) - 512) :]

    return bounded(areas())


def _rows(book: _Book, name: str) -> Iterator[Row]:
    number = 0
    shared_sums: set[str | None] = set()  # Only the first cell of a shared formula has its text.
    arrays: list[Area] = []  # Only the first cell of an array has a formula, though all have the placeholder.
    with book.package.open(name) as part:
        for row in children(part, "sheetData", "row"):
            number, column, cells, namespace = int(row.get("r") or number + 1), -1, {}, namespace_of(row)
            value_tag, formula_tag = f"{namespace}v", f"{namespace}f"
            arrays = arrays and [area for area in arrays if area.bottom >= number]
            for element in row:
                place = element.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) - 1 if place else column + 1
                value, formula = element.findtext(value_tag), element.find(formula_tag)
                cell = _cell(book, element, value)
                if formula is not None:
                    is_empty_text = element.get("t") == "str" and value == "" and not book.uncalculated
                    if not (cell or is_empty_text) or (book.uncalculated and value in ("0", "0.0")):
                        cell = Cell("formula", f"={formula.text or ''}")
                        if formula.get("t") == "array" and formula.get("ref"):
                            arrays.append(_area(formula.attrib["ref"]))
                    if cell and (formula.get("si") in shared_sums or sums_column(formula.text or "", column)):
                        cell = cell._replace(sums_column=True)
                        shared_sums.add(formula.get("si", ""))
                elif arrays and value == "0" and any(area.left <= column <= area.right for area in arrays):
                    cell = Cell("formula", "=")
                if cell:
                    if column >= limits.COLUMNS:
                        raise too_many_columns(number)
                    cells[column] = cell
            yield number, cells


def _cell(book: _Book, element: Element, value: str | None) -> Cell | None:
    kind = element.get("t", "n")
    if kind == "inlineStr":
        text = "".join(map(_string, element.findall(f"{namespace_of(element)}is"))) or value
    elif not value:
        return None
    elif kind in ("n", "d"):
        code = book.formats.get(element.get("s", "0"), "")
        return iso_cell(value, code) if kind == "d" else Cell("date" if is_date(code) else "number", value, code)
    elif kind == "b":
        return boolean_cell(value in _TRUE)
    else:
        text = book.strings[int(value)] if kind == "s" else _unescaped(value)
    return Cell("error" if kind == "e" else "text", text) if text else None
