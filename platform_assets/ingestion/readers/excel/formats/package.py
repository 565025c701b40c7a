"""The zip archive of a workbook, read within limits: a small one can unpack to any size."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring, iterparse

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import Metered, refuse_decompression_bomb, too_large
from platform_assets.ingestion.rejections.errors import FileError

# A spreadsheet allows 255 characters.
_ENDLESS_FORMAT = re.compile(rb"""formatCode\s*=\s*(?:"[^"]{4096}|'[^']{4096})""")


def password_protected() -> FileError:
    return FileError("this workbook is locked with a password. Open it, remove the password and save it again.")


def _key(name: str) -> str:
    """Excel finds a part whatever its letter case or slashes."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


class Package:
    def __init__(self, file: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(file)
        parts = self._zip.infolist()
        # zipfile holds these two methods, and no other, to the sizes that the archive states.
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise ValueError("it is compressed in a way that no spreadsheet uses")
        unpacked = sum(part.file_size for part in parts)
        if unpacked > limits.XLSX_SIZE:
            raise too_large(limits.XLSX_SIZE)
        refuse_decompression_bomb(file.seek(0, io.SEEK_END), unpacked)
        self._parts = {_key(part.filename): part for part in parts}

    def has(self, name: str) -> bool:
        return _key(name) in self._parts

    def size(self, name: str) -> int:
        return self._parts[_key(name)].file_size

    def open(self, name: str, limit: int = limits.XLSX_SIZE, what: str = "a part") -> IO[bytes]:
        if not self.has(name):
            raise ValueError(f"it lacks the part {name}")
        part = self._parts[_key(name)]
        if part.file_size > limit:
            raise too_large(limit, what)
        return self._zip.open(part)

    def read(self, name: str) -> bytes:
        with self.open(name, limits.XLSX_STYLES, "a workbook's styles or list of sheets") as part:
            content = part.read(limits.XLSX_STYLES)
        if _ENDLESS_FORMAT.search(content):
            raise ValueError("a number format is thousands of characters long")
        return content

    def xml(self, name: str) -> Element:
        root: Element = fromstring(self.read(name))
        return root

    def links(self, name: str, kind: str) -> dict[str, str]:
        """The parts of a kind, such as "worksheet", that this part refers to, by the id of the reference."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id", ""): posixpath.normpath(posixpath.join(folder, link.get("Target", "").replace("\\", "/")))
            for link in (self.xml(listing) if self.has(listing) else ())
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def beside(self, workbook: str, kind: str) -> str | None:
        """The workbook's styles or shared strings, which some programs write and do not link."""
        usual = posixpath.join(posixpath.dirname(workbook), kind + posixpath.splitext(workbook)[1])
        return next(filter(self.has, [*self.links(workbook, kind).values(), usual]), None)

    def workbook(self) -> str:
        return next(iter(self.links("", "officeDocument").values()), "xl/workbook.xml")


def children(part: IO[bytes], parent_name: str, name: str) -> Iterator[Element]:
    """Streams a part, and holds one child at a time. The namespace is the root's, which differs in a strict file."""
    metered = Metered(part)
    events = iterparse(metered, ("start", "end"))
    _, root = next(events)
    parent_tag, tag = namespace_of(root) + parent_name, namespace_of(root) + name
    parent = root if root.tag == parent_tag else None
    for event, element in events:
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


def namespace_of(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]
