"""One module per format that a spreadsheet saves. The content tells which, since programs use any name for any."""

import codecs
import re
from typing import BinaryIO

from platform_assets.ingestion.readers.excel.formats import html, ods, xls, xlsb, xlsx, xml2003
from platform_assets.ingestion.readers.excel.formats.package import Package
from platform_assets.ingestion.readers.excel.formats.spool import Spool
from platform_assets.ingestion.readers.excel.sheet import Sheet

_START = 2**16
_MARKUP = re.compile(r"\s*(<[a-z!?]|mime-version:)", re.IGNORECASE)


def encoding_of(file: BinaryIO) -> str | None:
    """The encoding that a byte order mark states."""
    file.seek(0)
    start = file.read(3)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8" if start == codecs.BOM_UTF8 else None


def _start(file: BinaryIO) -> str:
    encoding = encoding_of(file) or "utf-8"
    file.seek(0)
    start = file.read(_START).decode(encoding, "replace").removeprefix("\ufeff")
    file.seek(0)
    return start


def is_delimited(file: BinaryIO) -> bool:
    start = _start(file)
    return bool(start.strip()) and not _MARKUP.match(start) and not re.search(r"[\x00-\x08]", start[:1024])


def sheets_of(file: BinaryIO, spool: Spool, encoding: str) -> list[Sheet]:
    start = _start(file)
    if start.startswith("PK"):
        package = Package(file)
        if package.has("content.xml"):
            return ods.packed_sheets(package, spool)
        workbook = package.workbook()
        return xlsb.sheets(package, workbook) if workbook.endswith(".bin") else xlsx.sheets(package, workbook)
    if not _MARKUP.match(start):
        return xls.sheets(file)
    if re.search(r"<(\w+:)?Workbook\s", start) and xml2003.NAMESPACE in start:
        return xml2003.sheets(file, spool)
    if "<office:document" in start:
        return ods.sheets(file, spool)
    marked = encoding_of(file)
    file.seek(0)
    return html.sheets(file, spool, marked, encoding)
