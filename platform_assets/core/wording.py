"""Small pieces of the messages that people read."""

import json
from collections.abc import Sequence

from pydantic import ValidationError

_PLAINER = {
    "extra_forbidden": "no such setting; check its spelling",
    "tuple_type": "give a list, like [a, b]",
    "too_short": "give at least one",
    "model_type": "give keys and their values here",
    "date_from_datetime_parsing": "give a day of the calendar, like 2026-01-31",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(text: str, limit: int = 80) -> str:
    """Someone's text inside a one-line message."""
    return json.dumps(text[:limit], ensure_ascii=False) + ("..." if len(text) > limit else "")


def listed(items: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def faults(error: ValidationError) -> str:
    """What is wrong with some settings. Their values are left out, since one may be a secret."""
    found = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        cause = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "string_pattern_mismatch" and "email" in place.lower():
            cause = "give an address like name@example.com"
        found.append(f"{place}: {cause}" if place else cause)
    return "; ".join(found)
