"""A file of JSON records, whatever its name: an array, JSON Lines, or objects one after another."""

import json
from collections.abc import Callable, Generator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Literal

from platform_assets.core import limits
from platform_assets.ingestion.readers.json.records import Record, array_records, concatenated_records, line_records
from platform_assets.ingestion.readers.opening import opened, suffix_of
from platform_assets.ingestion.rejections.errors import FileError

Framing = Literal["array", "lines", "concatenated"]


class JSONFile:
    def __init__(self, path: Path, array_path: str, is_record: Callable[[dict[str, Any]], bool]) -> None:
        """`is_record` distinguishes a file of one record from an object that wraps the array of records."""
        self._path, self._array_path, self._is_record = path, array_path, is_record
        self._is_named_lines = suffix_of(path) in (".jsonl", ".ndjson")
        self.unit = "line" if self._is_named_lines else "record"

    def records(self) -> Generator[Record]:
        with opened(self._path) as stream:
            framing = self._framing(stream)
            self.unit = "line" if framing == "lines" else "record"
            stream.seek(0)
            if framing == "lines":
                yield from line_records(stream)
            elif framing == "concatenated":
                yield from concatenated_records(stream)
            else:
                yield from array_records(stream, self._array_path)

    def _framing(self, stream: BinaryIO) -> Framing:
        first = stream.readline(limits.ROW_SIZE).removeprefix(b"\xef\xbb\xbf").strip()
        is_too_long = stream.tell() >= limits.ROW_SIZE
        more = stream.read(4096).strip()
        if not first and not more:
            raise FileError("the file is empty. Export it again; an export with no records is [].")
        if not first:
            first, _, more = more.partition(b"\n")
        by_name: Framing = "lines" if self._is_named_lines else "array"
        if first.startswith(b"["):
            return "array"
        if self._array_path != "item":
            return by_name
        if first == b"null":  # A tombstone.
            return "lines"
        if not first.startswith(b"{") or (is_too_long and self._is_named_lines):
            return by_name
        line = first.decode(errors="replace").strip()
        try:
            record, end = json.JSONDecoder().raw_decode(line)
        except (ValueError, RecursionError):
            if self._starts_with_a_long_record(stream):
                return "concatenated"
            return "lines" if more and line.endswith("}") and line.count("{") == line.count("}") else by_name
        if line[end:].lstrip().startswith("{"):
            return "concatenated"
        return "lines" if end == len(line) and (more or self._is_record(record)) else by_name

    def _starts_with_a_long_record(self, stream: BinaryIO) -> bool:
        """Whether the object that the first line opens is a record, and not a wrapper or a damaged line."""
        stream.seek(0)
        values: list[Any] = []
        try:
            for _, value, *_ in islice(concatenated_records(stream), 2):
                values.append(value)
        except FileError:
            return bool(values)  # Reading the file reports the damage after its first record.
        return len(values) > 1 or self._is_named_lines or (self._is_record(values[0]) and not _wraps(values[0]))


def _wraps(value: Any) -> bool:
    """Whether there is an array of objects in it."""
    if isinstance(value, dict):
        return any(map(_wraps, value.values()))
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)
