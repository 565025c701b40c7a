"""Renders single values in their canonical form. Text that is not of the expected kind is returned unchanged."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa

from platform_assets.migration.snapshot.types import intervals

_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)?)?(?: ?(Z|UTC|[+-]\d\d(?::?\d\d){0,2}))?", re.ASCII
)
# A year that Python has no date for, as PostgreSQL or DuckDB writes it in UTC.
_DISTANT = re.compile(r"(\d{4,}-\d\d-\d\d)( \(BC\))?( \d\d:\d\d:\d\d(?:\.\d*[1-9])?)?(?:\+00)?( BC)?", re.ASCII)
_WIDEST_EXPONENT = (
    7000  # This exceeds any engine's. A JSON number can have more, and would take gigabytes to write out.
)


def number(value: str | int | float | Decimal) -> str:
    """Every digit, with no exponent and no trailing zeros. A float is the shortest decimal that gives it back."""
    # Where floats are further apart than whole numbers, the shortest decimal would equal an integer that is not it.
    exact = not isinstance(value, float) or abs(value) >= 2**53
    try:
        parsed = Decimal(value if exact else repr(value))
    except InvalidOperation:
        return str(value)
    if not parsed.is_finite():
        return "NaN" if parsed.is_nan() else str(parsed)
    if abs(parsed.adjusted()) > _WIDEST_EXPONENT and parsed:
        return str(parsed)
    plain = f"{parsed:f}" if parsed else "0"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


def timestamp(text: str) -> str:
    """The timestamp in UTC, with every digit of the fraction. A time with no zone is taken as UTC."""
    parts = _TIMESTAMP.fullmatch(text)
    if parts:
        day, minute, second, fraction, zone = parts.groups("")
        with suppress(ValueError, OverflowError):
            found = datetime.fromisoformat(f"{day} {minute or '00:00'}{second}{zone.replace('UTC', '') or 'Z'}")
            return f"{found.astimezone(UTC).replace(tzinfo=None)}{fraction.rstrip('0').rstrip('.')}"
    distant = _DISTANT.fullmatch(text)
    if distant:
        day, era_within, clock, era_after = distant.groups("")
        return f"{day}{clock or ' 00:00:00'}{' BC' if era_within or era_after else ''}"
    # MySQL's zero date has as many zeros as its column has digits.
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"[0-9: -]{19}\.[0-9]+", text) else text


def structure(value: Any) -> str:
    """JSON with its keys in order, and its numbers in canonical form."""
    if isinstance(value, dict):
        pairs = sorted((str(key), structure(each)) for key, each in value.items())
        return "{" + ",".join(f"{structure(key)}:{each}" for key, each in pairs) + "}"
    if isinstance(value, list | tuple) and not isinstance(value, pa.MonthDayNano):
        return "[" + ",".join(map(structure, value)) + "]"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float | Decimal):
        finite = value.is_finite() if isinstance(value, Decimal) else isinstance(value, int) or math.isfinite(value)
        return number(value) if finite else json.dumps(number(value))
    text = plain(value).replace(" ", "T", 1) if isinstance(value, datetime) else plain(value)
    # Half of a surrogate pair is allowed in JSON, and is not UTF-8.
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()


def json_text(text: str, or_string: bool) -> str:
    try:
        return structure(json.loads(text, parse_float=Decimal, parse_int=Decimal))
    except (ValueError, InvalidOperation, RecursionError):
        return structure(text) if or_string else text


def plain(value: Any) -> str:
    """The canonical text of a value that a driver returned as a Python object."""
    if isinstance(value, str):
        return value
    if isinstance(value, pa.MonthDayNano):
        return intervals.render(*value)
    if isinstance(value, timedelta):
        return intervals.render(0, 0, value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0))
    if isinstance(value, dict | list | tuple | bool):
        return structure(value)
    if isinstance(value, int | float | Decimal):
        return number(value)
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime):
        return timestamp(value.isoformat())
    return value.isoformat() if isinstance(value, date | time) else str(value)
