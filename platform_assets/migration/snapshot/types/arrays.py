"""Arrays whose elements have a declared type, and MySQL's sets, as JSON."""

import json
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.metadata import ColumnMetadata
from platform_assets.migration.snapshot.types import floats, intervals

# The type of an array as PostgreSQL or DuckDB names it, or as Arrow does.
_ARRAY = re.compile(r"([\w (),]+?)(?:\[\d*\])+|(?:\w*list<\w+: )+(\w+).*")
_ELEMENTS = {
    "timestamp": r"timestamp.*",
    "time": r"time(32|64|_ns|(\(\d\))? without time zone)?",
    "interval": r"interval.*|duration",
    "real": r"real|float",
}


def element_type(column: ColumnMetadata) -> str | None:
    """Only for an array whose elements are not written alike by every engine."""
    found = _ARRAY.fullmatch(column.type.lower())
    declared = (found[1] or found[2]) if found else ""
    return next((name for name, pattern in _ELEMENTS.items() if re.fullmatch(pattern, declared)), None)


def typed_array(text: str, element: str, is_own_type: bool) -> str:
    """`text` is canonical JSON. `is_own_type` is false if only the other side declares such elements."""

    def normalize(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(normalize, value))
        if element == "real":
            return (
                Decimal(floats.real(normalization.number(value), is_own_type)) if isinstance(value, Decimal) else value
            )
        return _TEXT_ELEMENTS[element](value) if isinstance(value, str) else value

    try:
        return normalization.structure(normalize(json.loads(text, parse_float=Decimal, parse_int=Decimal)))
    except (ValueError, InvalidOperation, RecursionError):
        return text


def _timestamp(text: str) -> str:
    return re.sub(r"^([0-9-]{10}) (?=[0-9:.]+$)", r"\1T", normalization.timestamp(text))


def _time(text: str) -> str:
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"[0-9:]{8}\.[0-9]+", text) else text


_TEXT_ELEMENTS: dict[str, Callable[[str], str]] = {
    "timestamp": _timestamp,
    "time": _time,
    "interval": intervals.interval,
}


def set_members(text: str) -> str:
    """A member of a SET cannot hold a comma."""
    return normalization.structure(sorted(text.split(",")) if text else [])


def array_members(text: str) -> str:
    """A set has no order. A member that is there twice stays so, and differs."""
    members = strings_in(text)
    return normalization.json_text(text, True) if members is None else normalization.structure(sorted(members))


def strings_in(text: str) -> list[str] | None:
    """None if the text is not a JSON array of strings."""
    try:
        members = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return members if isinstance(members, list) and all(isinstance(each, str) for each in members) else None
