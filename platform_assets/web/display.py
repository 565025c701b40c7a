"""The template filters that format values, times and states for a page."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby

from markupsafe import Markup, escape

from platform_assets.ingestion.sources.matching import FROM_GRID, exported_from

SHOWN_CHARACTERS = 2000
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Splits a value into `(kind, text)` pieces, so that a page can show what the eye would miss.

    The kind is `plain`, `space` for a surprising space, or `code` for a hidden character.
    """
    start, end = len(text) - len(text.lstrip(" ")), len(text.rstrip(" "))

    def marked(at: int, character: str) -> tuple[str, str]:
        if character == " " and (not start <= at < end or "  " in text[at - 1 : at + 2]):
            return "space", character
        if not character.isprintable():
            return "code", _ESCAPES.get(character, f"U+{ord(character):04X}")
        return "plain", character

    for kind, group in groupby(map(marked, range(SHOWN_CHARACTERS), text), key=lambda each: each[0]):
        yield kind, "".join(shown for _, shown in group)
    if len(text) > SHOWN_CHARACTERS:
        yield "code", f"and {len(text) - SHOWN_CHARACTERS:,} more characters"


def prose(message: str | None) -> Markup:
    """Escapes one of our messages, and shows what it has between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message or ""))))


def utc_time(timestamp: str | datetime) -> str:
    """A time with no zone is in UTC already."""
    time = datetime.fromisoformat(timestamp) if isinstance(timestamp, str) else timestamp
    return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M} UTC"


def number(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"


def duration(milliseconds: int) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{milliseconds / 1000:.1f} s"


def words(name: str) -> str:
    """A name like InvoiceNo keeps its capitals."""
    text = name.replace("_", " ")
    return text.capitalize() if text.isupper() or text.islower() else text


def file_label(name: str) -> str:
    """Nobody has seen the file in which the console saves a correction, so its name would tell them nothing."""
    return "A correction in the console" if exported_from(name) and FROM_GRID in name else name
