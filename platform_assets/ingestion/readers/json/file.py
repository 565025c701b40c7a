"""A file of JSON records, which may be an array or JSON Lines whatever its name."""

import json
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

from platform_assets.core import limits
from platform_assets.ingestion.readers.json.records import Record, array_records, line_records
from platform_assets.ingestion.readers.opening import opened, suffix_of
from platform_assets.ingestion.rejections.errors import FileError


class JSONFile:
    def __init__(self, path: Path, array_path: str, is_record: Callable[[dict[str, Any]], bool]) -> None:
        """`is_record` distinguishes a file of one record from an object that wraps the array of records."""
        self._path, self._array_path, self._is_record = path, array_path, is_record
        self.unit = "line" if suffix_of(path) in (".jsonl", ".ndjson") else "record"

    def records(self) -> Generator[Record]:
        with opened(self._path) as stream:
            first = stream.readline(limits.ROW_SIZE).removeprefix(b"\xef\xbb\xbf").strip()
            more = stream.read(4096).strip()
            stream.seek(0)
            if not first and not more:
                raise FileError("the file is empty. Export it again; an export with no records is [].")
            if first.startswith(b"["):
                self.unit = "record"
            elif self._array_path == "item" and self._starts_json_lines(first, has_more=bool(more)):
                self.unit = "line"
            yield from line_records(stream) if self.unit == "line" else array_records(stream, self._array_path)

    def _starts_json_lines(self, line: bytes, has_more: bool) -> bool:
        if line == b"null":  # A tombstone.
            return True
        if not (line.startswith(b"{") and line.endswith(b"}")):
            return False
        try:
            return has_more or self._is_record(json.loads(line))
        except (ValueError, RecursionError):
            return False
