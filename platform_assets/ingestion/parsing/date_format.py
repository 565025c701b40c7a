"""Reads a text by a `strptime` format. Unlike `strptime`, it lets no part of the text override or hide another."""

import re
from datetime import UTC, date, datetime, time
from functools import lru_cache

from platform_assets.ingestion.parsing import times
from platform_assets.ingestion.parsing.calendar_names import month_number, weekday_number
from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.notation import Notation

NO_SUCH_DAY = "there is no such day in the calendar. Correct the date"
WRONG_WEEKDAY = "the weekday is not that of the date. Correct one of them"
WORD = r"[^\x00-@\[-`{-\xbf]+"  # Letters of any script, with their combining marks.

_SHORTHANDS = {"%c": "%a %b %d %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S", "%F": "%Y-%m-%d", "%D": "%m/%d/%y"}
_SHORTHANDS |= {"%T": "%H:%M:%S", "%R": "%H:%M", "%r": "%I:%M:%S %p", "%B": "%b", "%h": "%b", "%A": "%a", "%e": "%d"}
_WIDTHS = {"Y": 4, "G": 4, "j": 3, "u": 1, "w": 1} | dict.fromkeys("ymdHIMSUWV", 2)
_NAME = rf"{WORD}(?:-{WORD})??\.?"
_PATTERNS = {"b": _NAME, "a": _NAME, "p": "[ap]m", "f": r"\d+", "z": f"Z|{times.OFFSET}"}
_YEARS_AHEAD = 10  # Due dates and expiry dates lie this far ahead.
_FIRST_OF_1900S = 69  # As in POSIX.


class DoubtfulCentury(AmbiguousFormat):
    """A year of two digits could as well be in the past as in the future."""


@lru_cache(64)
def pattern_of(date_format: str) -> re.Pattern[str]:
    """Raises ValueError for a directive that is unknown or repeated."""
    expanded = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), date_format.strip())
    # An offset or a half of the day that the format spells out is part of the value all the same.
    expanded = re.sub(r"(%[MSf] ?)[+-]\d\d:?\d\d$", r"\1%z", expanded)
    expanded = re.sub(r"(%[MSf] ?)[AaPp][Mm]\b", r"\1%p", expanded)
    tokens = ["", *re.findall(r"%.?|\s+|.", expanded), ""]
    try:
        return re.compile("".join(map(_token_pattern, tokens, tokens[1:], tokens[2:])), re.ASCII | re.IGNORECASE)
    except (KeyError, re.error):
        raise ValueError("a directive is unknown or repeated") from None


def _token_pattern(before: str, token: str, after: str) -> str:
    if token == "%%" or not token.startswith("%"):
        return " " if token.isspace() else re.escape(token[0])
    letter = token[1:]
    if letter not in _WIDTHS:
        return f"(?P<{letter}>{_PATTERNS[letter]})"
    # With nothing between two numbers, 2026111 could be 11 January or 1 November.
    is_fixed = letter in "YGy" or before[1:] in _WIDTHS or after[1:] in _WIDTHS
    return rf"(?P<{letter}>\d{{{_WIDTHS[letter] if is_fixed else 1},{_WIDTHS[letter]}}})"


def has_clock(date_format: str) -> bool:
    return not pattern_of(date_format).groupindex.keys().isdisjoint("HIMSfpz")


def parse_formatted(text: str, date_format: str, notation: Notation) -> datetime | None:
    """None if the text does not fit the format. Raises ValueError if it fits and its parts disagree."""
    found = pattern_of(date_format).fullmatch(text)
    if not found:
        return None
    parts = found.groupdict()
    numbers = {letter: int(part) for letter, part in parts.items() if letter in _WIDTHS}
    day = _day(parts, numbers, notation, text)
    if day is None:
        return None
    if any(int(day.strftime(f"%{letter}")) != numbers[letter] for letter in numbers if letter not in "HIMS"):
        raise ValueError("the parts of this date disagree with each other. Correct it")
    if "a" in parts and weekday_number(parts["a"], notation.language) != day.weekday():
        raise ValueError(WRONG_WEEKDAY)
    return datetime.combine(day, _time(parts, numbers, notation, text))


def _day(parts: dict[str, str], numbers: dict[str, int], notation: Notation, text: str) -> date | None:
    known = dict(numbers)
    if "b" in parts:
        month = month_number(parts["b"], notation.language)
        if month is None:
            return None
        known["m"] = month
    if "a" in parts:
        weekday = weekday_number(parts["a"], notation.language)
        if weekday is None:
            return None
        known["u"] = weekday + 1
    if known.get("m", 1) > 12 or known.get("d", 1) > 31:
        return None
    if "y" in known and "Y" not in known:
        known["Y"] = _full_year(known["y"], notation.latest_year, text)
    try:
        if known.keys() >= {"Y", "m", "d"}:
            return date(known["Y"], known["m"], known["d"])
        letters = [letter for letter in known if letter not in "yHIMS"]  # A day of the year, or of a week.
        written = " ".join(str(known[letter]).zfill(_WIDTHS[letter]) for letter in letters)
        return datetime.strptime(written, " ".join(f"%{letter}" for letter in letters)).date()
    except ValueError:
        raise ValueError(NO_SUCH_DAY) from None


def _full_year(short: int, latest_year: int | None, text: str) -> int:
    if latest_year is not None:
        return latest_year - (latest_year - short) % 100
    this_year = datetime.now(UTC).year
    if 2000 + short <= this_year + _YEARS_AHEAD:
        return 2000 + short
    if short >= _FIRST_OF_1900S:
        return 1900 + short
    raise DoubtfulCentury(
        f"{text} could be in {1900 + short} or {2000 + short}. Set latest_year on the source to the latest year "
        f"that a date can have, such as latest_year={this_year} for births or latest_year=2068 for due dates."
    )


def _time(parts: dict[str, str], numbers: dict[str, int], notation: Notation, text: str) -> time:
    hour = numbers.get("H", numbers.get("I", 0))
    if "I" in numbers and "H" not in numbers and "p" not in parts:
        raise AmbiguousFormat(
            f"{text} could be before or after noon, since date_format has %I and no %p. "
            "Use %H for a 24-hour clock, or add %p."
        )
    if "p" in parts:
        meant = times.hour_of_day(hour, parts["p"])
        if meant != hour and not 1 <= hour <= 12:
            raise ValueError(f"the hour {hour} is not {parts['p']}. Correct the time")
        hour = meant
    fraction = times.microseconds(parts.get("f", ""), notation.truncate_nanoseconds)
    if "I" in numbers and numbers["I"] % 12 != hour % 12:
        raise ValueError("the two hours disagree. Correct the time")
    try:
        zone = times.zone_of(parts["z"]) if "z" in parts else None
        return time(hour, numbers.get("M", 0), numbers.get("S", 0), fraction, zone)
    except ValueError:
        raise ValueError("there is no such time of day. Correct the time") from None
