"""Small pieces of the messages that people read."""

import json
import re
from collections.abc import Sequence

from pydantic import ValidationError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CLEARER_MESSAGES = {
    "extra_forbidden": "no such setting; check its spelling",
    "tuple_type": "give a list, like [a, b]",
    "too_short": "give at least one",
    "model_type": "give keys and their values here",
    "date_from_datetime_parsing": "give a day of the calendar, like 2026-01-31",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"


def quoted(text: str, limit: int = 80) -> str:
    """Quotes and truncates untrusted text for a one-line message."""
    return json.dumps(text[:limit], ensure_ascii=False) + ("..." if len(text) > limit else "")


def printable(text: str) -> str:
    """Escapes control characters, so that untrusted text cannot start a line, move the cursor or recolour a terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def as_code(text: str) -> str:
    """Wraps untrusted text in a Markdown code span. Backslashes would not stop a bare URL from becoming a link."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


def listed(items: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def distinct_names(columns: Sequence[str]) -> list[str]:
    """A name that repeats gets its position: a, a_2."""
    return [f"{name}_{index + 1}" if name in columns[:index] else name for index, name in enumerate(columns)]


def describe_errors(error: ValidationError) -> str:
    """Describes invalid settings. Their values are left out, since one may be a secret."""
    found = []
    for detail in error.errors():
        parts = [str(part) for part in detail["loc"] if part != "[key]"]
        if detail["type"] == "extra_forbidden":  # To YAML, `password:secret` with no space is all one name.
            parts[-1] = re.sub(r"(?s)([:=]).+", r"\1...", parts[-1])
        place = ".".join(parts)
        cause = _CLEARER_MESSAGES.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "string_pattern_mismatch" and "email" in place.lower():
            cause = "give an address like name@example.com"
        found.append(f"{place}: {cause}" if place else cause)
    return "; ".join(found)
