"""Lengths of time, as PostgreSQL and DuckDB write an interval and MySQL a TIME."""

import re

_INTERVAL = re.compile(
    r"(?:([+-]?\d{1,12}) years? ?)?(?:([+-]?\d{1,12}) mon(?:th)?s? ?)?(?:([+-]?\d{1,12}) days? ?)?"
    r"(?:([+-]?)(\d{1,12}):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?)?",
    re.ASCII,
)
_SECOND = 10**9


def interval(text: str, days_as_hours: bool = False) -> str:
    """Months, days and time stay apart, since a month is not always 30 days, nor a day 24 hours.

    `days_as_hours` is for a comparison with a type that has only hours.
    """
    parts = _INTERVAL.fullmatch(text)
    if not parts or not text or text.endswith(" "):
        return text
    sign, fraction = parts[4], parts[8] or ""
    years, months, days, hours, minutes, seconds = (int(parts[at] or 0) for at in (1, 2, 3, 5, 6, 7))
    nanoseconds = (hours * 3600 + minutes * 60 + seconds) * _SECOND + int(fraction.ljust(9, "0"))
    if sign == "-":
        nanoseconds = -nanoseconds
    if days_as_hours:
        days, nanoseconds = 0, nanoseconds + days * 86_400 * _SECOND
    return render(years * 12 + months, days, nanoseconds)


def render(months: int, days: int, nanoseconds: int) -> str:
    years = int(months / 12)
    counts = {"year": years, "month": months - years * 12, "day": days}
    parts = [f"{count} {unit}" if abs(count) == 1 else f"{count} {unit}s" for unit, count in counts.items() if count]
    if nanoseconds or not parts:
        seconds, fraction = divmod(abs(nanoseconds), _SECOND)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:09}".rstrip("0").rstrip(".")
        parts.append(f"-{clock}" if nanoseconds < 0 else clock)
    return " ".join(parts)
