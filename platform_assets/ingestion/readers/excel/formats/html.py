"""Reads the tables of a web page, which many programs save as .xls. Each table is a sheet, and each cell is text."""

import email
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import BinaryIO, cast

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.formats.spool import Spool
from platform_assets.ingestion.readers.excel.sheet import Cell, Sheet
from platform_assets.ingestion.readers.sizes import too_deep, too_large, too_many_columns
from platform_assets.ingestion.rejections.errors import FileError

_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_ERROR = re.compile(r"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!)")
_SPACES = re.compile(r"[ \t\r\n\f]+")


def sheets(file: BinaryIO, spool: Spool, marked_encoding: str | None, default_encoding: str) -> list[Sheet]:
    content = file.read(limits.XLS_SIZE + 1)
    if len(content) > limits.XLS_SIZE:
        raise too_large(limits.XLS_SIZE)
    pages = [(content, marked_encoding)]
    if content.lstrip()[:13].lower() == b"mime-version:":  # Excel's Single File Web Page.
        parts = [part for part in email.message_from_bytes(content).walk() if part.get_content_type() == "text/html"]
        pages = [(cast(bytes, part.get_payload(decode=True)), None) for part in parts]
    for page, encoding in pages:
        stated = _CHARSET.search(page[: 2**16])
        parser = _Tables(spool)
        parser.feed(_decoded(page, encoding or (stated[1].decode() if stated else default_encoding)))
        if parser.tables:
            raise FileError("this web page ends within a table, so it may be cut off. Export it again.")
    if not spool.sheets:
        raise ValueError("it is a web page or XML with no table")
    return spool.sheets


def _decoded(page: bytes, encoding: str) -> str:
    try:
        # In a web page, these labels mean the encoding that extends them.
        return page.decode("cp1252" if encoding.lower() in ("iso-8859-1", "us-ascii") else encoding)
    except UnicodeError:
        raise FileError(
            f"this web page is not {encoding} text. Save it as .xlsx, or if it states no encoding, set one on the "
            'source, such as encoding="cp1252".'
        ) from None


@dataclass
class _Table:
    sheet: int
    number: int = 0
    in_row: bool = False
    column: int = 0
    cells: dict[int, Cell] = field(default_factory=dict)
    covered: dict[int, int] = field(default_factory=dict)  # By column, the last row under a merged cell.
    text: list[str] | None = None  # Of the open cell.
    down: int = 0
    across: int = 0


def _span(value: str | None) -> int:
    return max(int(value) - 1, 0) if value and value.strip().isdecimal() else 0


class _Tables(HTMLParser):
    """HTML lets a cell or a row end where the next one starts."""

    def __init__(self, spool: Spool) -> None:
        super().__init__()
        self._spool = spool
        self.tables: list[_Table] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            if len(self.tables) >= limits.NESTING:
                raise too_deep()
            self.tables.append(_Table(self._spool.add_sheet(f"Table {len(self._spool.sheets) + 1}")))
        elif self.tables:
            table = self.tables[-1]
            if tag == "tr" or (tag in ("td", "th") and not table.in_row):
                self._end_row(table)
                table.number, table.in_row = table.number + 1, True
            if tag in ("td", "th"):
                self._end_cell(table)
                while table.covered.get(table.column, 0) >= table.number:
                    table.column += 1
                spans = dict(attrs)
                table.text, table.down, table.across = [], _span(spans.get("rowspan")), _span(spans.get("colspan"))
            elif tag in ("br", "p", "div", "li") and table.text:
                table.text.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if self.tables and tag in ("td", "th"):
            self._end_cell(self.tables[-1])
        elif self.tables and tag in ("tr", "table"):
            self._end_row(self.tables.pop() if tag == "table" else self.tables[-1])

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # Not in a script or a style.
            # A table within a cell is also that cell's text.
            for table in self.tables[-2:]:
                if table.text is not None:
                    table.text.append(_SPACES.sub(" ", data))

    def _end_cell(self, table: _Table) -> None:
        if table.text is None:
            return
        end = table.column + table.across + 1
        if end > limits.COLUMNS:
            raise too_many_columns(table.number)
        text = "\n".join(line.strip() for line in "".join(table.text).replace("\xa0", " ").strip().split("\n"))
        if text:
            cell = Cell("error" if _ERROR.fullmatch(text) else "text", text, down=table.down, across=table.across)
            table.cells[table.column] = cell
        if table.down:
            table.covered |= dict.fromkeys(range(table.column, end), table.number + table.down)
        table.column, table.text = end, None

    def _end_row(self, table: _Table) -> None:
        self._end_cell(table)
        self._spool.add_row(table.sheet, table.number, table.cells)
        table.cells, table.column, table.in_row = {}, 0, False
