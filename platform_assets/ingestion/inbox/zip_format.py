"""Reads a zip archive within limits. No name in it is ever used as a path to unpack to."""

import io
import re
import struct
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISLNK

from platform_assets.core import limits
from platform_assets.ingestion.inbox.names import base_name, is_hidden
from platform_assets.ingestion.readers.sizes import refuse_decompression_bomb, too_large
from platform_assets.ingestion.rejections.errors import FileError

_DAMAGE = (zipfile.BadZipFile, EOFError, zlib.error, struct.error, ValueError, NotImplementedError, OverflowError)
_ENCRYPTED = 0x1
_TOO_MANY = f"a zip may have {limits.ZIP_MEMBERS:,} files, listed in {limits.ZIP_DIRECTORY >> 20} MB. Split it."


@dataclass(frozen=True)
class Contents:
    members: dict[str, zipfile.ZipInfo] = field(default_factory=dict)  # By path, without folders and hidden files.
    refusal: FileError | None = None  # Why none of them may be read.


class _BoundedReader(io.BufferedReader):
    """`zipfile` reads the whole directory at once, and then holds many times its size."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > limits.ZIP_DIRECTORY:
            raise FileError(_TOO_MANY)
        return super().read(size)


def read_contents(path: Path) -> Contents:
    """Reads only the directory. Its sizes can be relied on, since `zipfile` unpacks no more than they state."""
    try:
        with _BoundedReader(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
        # If a zip is cut off, the directory that is found may be that of a workbook or a zip inside it.
        if min((entry.header_offset for entry in entries), default=0) != 0:
            raise zipfile.BadZipFile("it does not start with a file")
    except FileError as error:
        return Contents(refusal=error)
    except _DAMAGE as error:
        return Contents(refusal=_damaged(error))
    named = [(re.sub(r"^(\./)+", "", entry.filename.replace("\\", "/")), entry) for entry in entries]
    files = [(name, entry) for name, entry in named if base_name(name) and not any(map(is_hidden, name.split("/")))]
    try:
        _check(files, path.stat().st_size)
    except FileError as error:
        return Contents(dict(files), error)
    return Contents(dict(files))


def _check(files: list[tuple[str, zipfile.ZipInfo]], packed_size: int) -> None:
    if len(files) > limits.ZIP_MEMBERS:
        raise FileError(_TOO_MANY)
    size = sum(entry.file_size for _, entry in files)
    if size > limits.ZIP_SIZE:
        raise too_large(limits.ZIP_SIZE, "a zip")
    refuse_decompression_bomb(packed_size, size)
    counts = Counter(name.lower() for name, _ in files)
    for name, entry in files:
        refuse_decompression_bomb(entry.compress_size, entry.file_size)
        if {"", ".", ".."} & set(name.split("/")) or re.match(r"[A-Za-z]:/", name):
            raise FileError(f"the path {name!r} leads outside the zip. Zip the files again, from their own folder.")
        if counts[name.lower()] > 1:
            raise FileError(f"the zip has {name!r} more than once. Give each file its own name.")
        if entry.flag_bits & _ENCRYPTED:
            raise FileError(f"{name!r} is encrypted. Send the zip without a password.")
        if S_ISLNK(entry.external_attr >> 16):
            raise FileError(f"{name!r} is a link. Zip the file itself.")
        # With the other methods, `zipfile` cannot bound what one read unpacks.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FileError(f"{name!r} is compressed by another method than Deflate. Zip it again with Deflate.")


def unpack(path: Path, member: zipfile.ZipInfo, target: Path) -> FileError | None:
    """Returns the damage, if there is any. The target then has what could be read."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        try:
            with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
                while block := stream.read(limits.MB):
                    file.write(block)
            if file.tell() != member.file_size:
                raise zipfile.BadZipFile("a file is shorter than it is listed")
        except _DAMAGE as error:
            return _damaged(error)
    return None


def _damaged(error: Exception) -> FileError:
    return FileError(f"the zip is cut off or damaged ({error}). If it is not still being written, send it again.")
