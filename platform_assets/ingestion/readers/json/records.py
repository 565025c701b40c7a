"""Streams the records of a JSON array, or of JSON Lines. No number passes through a float."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, BinaryIO

import ijson

from platform_assets.core import limits
from platform_assets.core.wording import listed, quoted
from platform_assets.ingestion.parsing.nested import is_too_deep, refuse_half_characters
from platform_assets.ingestion.readers.json.screen import Screened
from platform_assets.ingestion.readers.sizes import Metered, too_deep
from platform_assets.ingestion.readers.text import Text, ends_line
from platform_assets.ingestion.rejections.errors import FileError, RowError

Record = tuple[int, Any, RowError | None, int]  # Its position, its value, its damage, and about how large it is.

_PARSE_ERRORS = (ijson.JSONError, UnicodeError, ValueError, ArithmeticError)


class NoSuchArray(FileError):
    def __init__(self, wanted: str, arrays: list[str]) -> None:
        found = f"Set array_path on the source to one of {listed([quoted(each) for each in arrays])}."
        super().__init__(
            f"there is no array at {quoted(wanted)}. {found if arrays else 'Put the records in an array.'}"
        )
        self.arrays = arrays


def _twice(key: str) -> RowError:
    return RowError(key, None, "repeated_key", "this key is in the record twice. Keep one of them")


def _events(stream: BinaryIO, multiple_values: bool) -> tuple[Iterator[tuple[str, Any]], Metered]:
    if stream.read(3) != b"\xef\xbb\xbf":
        stream.seek(0)
    metered = Metered(stream)
    return ijson.basic_parse(Screened(metered), multiple_values=multiple_values), metered


def _malformed(error: Exception, position: int) -> FileError:
    cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    return FileError(
        f"after {position:,} records the JSON is cut off, malformed or not in the UTF-8 encoding "
        f"({''.join(cause.splitlines()[:1]).rstrip('.')}). Export it again."
    )


def concatenated_records(stream: BinaryIO) -> Iterator[Record]:
    events, metered = _events(stream, multiple_values=True)
    position = 0
    try:
        for event, value in events:
            record, row_error = _build_record(event, value, events, position + 1)
            position += 1
            yield position, record, row_error, metered.row_ended()
    except _PARSE_ERRORS as error:
        raise _malformed(error, position) from None


def array_records(stream: BinaryIO, array_path: str) -> Iterator[Record]:
    # Not ijson.items, which gives nothing for a wrong path, keeps the last of two equal keys and has no limits.
    events, metered = _events(stream, multiple_values=False)
    position, previous = 0, ""
    path: list[str] = []
    arrays: dict[str, None] = {}
    inside = found = False
    try:
        for event, value in events:
            if inside and event != "end_array":
                position += 1
                yield position, *_build_record(event, value, events, position), metered.row_ended()
                continue
            metered.row_ended()
            # The path's last "item" may also be a key that holds the array, as in JSON that was made from XML.
            is_under_key = previous == "map_key" and ".".join(path) == array_path
            if event == "map_key":
                path[-1] = value[: limits.NAME_LENGTH]
            elif event in ("start_map", "start_array"):
                path.append("item")
                if len(path) > limits.NESTING:
                    raise too_deep(None)
                if event == "start_array" and len(arrays) < 20:
                    arrays[".".join(path)] = None
            elif event in ("end_map", "end_array"):
                path.pop()
            inside = event == "start_array" and (is_under_key or ".".join(path) == array_path)
            found |= inside
            previous = event
            if is_under_key and event == "start_map" and array_path != "item":  # XML's list of one.
                path.pop()
                position, found = position + 1, True
                yield position, *_build_record(event, value, events, position), metered.row_ended()
    except _PARSE_ERRORS as error:
        raise _malformed(error, position) from None
    if not found:
        raise NoSuchArray(array_path, list(arrays))


def _build_record(
    event: str, value: Any, events: Iterator[tuple[str, Any]], position: int
) -> tuple[Any, RowError | None]:
    """Builds one record from the parser's events, starting with the given one."""
    containers: list[Any] = [[]]
    key, row_error = "", None
    for _ in range(limits.RECORD_VALUES):
        if event == "map_key":
            key = value
        elif event in ("end_map", "end_array"):
            containers.pop()
        else:
            holder = containers[-1]
            if event in ("start_map", "start_array"):
                value = {} if event == "start_map" else []
                containers.append(value)
                if len(containers) > limits.NESTING:
                    raise too_deep(position)
            if type(holder) is list:
                holder.append(value)
            else:
                row_error = _twice(key) if key in holder else row_error
                holder[key] = value
        if len(containers) == 1:
            return containers[0][0], row_error
        event, value = next(events)
    raise FileError(f"the record has more than {limits.RECORD_VALUES:,} keys and values. Check array_path.", position)


def line_records(stream: BinaryIO) -> Iterator[Record]:
    repeated: list[str] = []

    def pairs(found: list[tuple[str, Any]]) -> dict[str, Any]:
        whole = dict(found)
        if len(whole) < len(found):
            seen: set[str] = set()
            for key, _ in found:
                if key in seen:
                    repeated.append(key)
                seen.add(key)
        return whole

    decoder = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=pairs)
    text = Text(stream, "utf-8", advice="Save the file with the UTF-8 encoding.")
    for line in text:
        if not line.strip():
            continue
        repeated.clear()
        try:
            record = decoder.decode(line)
            refuse_half_characters(line, record)
        except RecursionError:
            raise too_deep(text.lines_read) from None
        except (ValueError, ArithmeticError) as error:
            if not ends_line(line):
                raise FileError(
                    "the file is cut off inside a record. Send the whole file again.", text.lines_read
                ) from None
            cause = getattr(error, "msg", "a value cannot be read")
            damage = RowError(None, None, "not_json", f"this line is not JSON ({cause}). Correct it")
            yield text.lines_read, line.strip(), damage, len(line)
            continue
        if is_too_deep(line, record):
            raise too_deep(text.lines_read)
        yield text.lines_read, record, _twice(repeated[0]) if repeated else None, len(line)
