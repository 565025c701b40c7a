"""The zip archive of an .xlsx workbook, read within limits: a small one can unpack to any size."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import Metered, refuse_decompression_bomb, too_large

# A spreadsheet allows 255 characters. openpyxl's time on one grows with the square of its length.
_ENDLESS_FORMAT = re.compile(rb"""formatCode\s*=\s*(?:"[^"]{4096}|'[^']{4096})""")


class Package(zipfile.ZipFile):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        # zipfile holds these two methods, and no other, to the sizes that the archive states.
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in self.infolist()):
            raise ValueError("it is compressed in a way that no spreadsheet uses")
        unpacked = sum(part.file_size for part in self.infolist())
        if unpacked > limits.XLSX_SIZE:
            raise too_large(limits.XLSX_SIZE)
        refuse_decompression_bomb(file.seek(0, io.SEEK_END), unpacked)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """Reads a part within a size limit. openpyxl loads these parts whole, into objects many times their size."""
        size = self.getinfo(name).file_size
        if size > limits.XLSX_STYLES:
            raise too_large(limits.XLSX_STYLES, "a workbook's styles or list of sheets")
        with self.open(name) as part:
            content = part.read(size)
        if _ENDLESS_FORMAT.search(content):
            raise ValueError("a number format is thousands of characters long")
        return content

    def children(self, name: str, parent_tag: str, tag: str) -> Iterator[Element]:
        """Streams a part, and holds one child at a time."""
        parent = None
        with self.open(name) as part:
            metered = Metered(part)
            for event, element in iterparse(metered, ("start", "end")):
                if event == "start":
                    parent = element if element.tag == parent_tag else parent
                elif element.tag == tag and parent is not None:
                    yield element
                    parent.clear()
                    metered.row_ended()
                elif element is parent:
                    break  # Links and merged ranges follow, in any number.
            while part.read(limits.MB):  # The checksum is tested at the end.
                pass
