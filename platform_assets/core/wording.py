"""Small pieces of the messages that people read."""

import json
from collections.abc import Sequence

from pydantic import ValidationError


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
        unknown = fault["type"] == "extra_forbidden"
        cause = "no such setting; check its spelling" if unknown else fault["msg"].removeprefix("Value error, ")
        found.append(f"{place}: {cause}" if place else cause)
    return "; ".join(found)
