"""Dates, times and durations in the formats that store them as ISO 8601 text."""

import re
from datetime import datetime, time, timedelta

from platform_assets.ingestion.readers.excel.number_formats import is_duration
from platform_assets.ingestion.readers.excel.sheet import Cell

_DURATION = re.compile(r"(-?)P(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+(?:\.[0-9]+)?)S)?")
_ELAPSED = "[h]:mm:ss"
DAY_ZERO = datetime(1899, 12, 30)


def iso_cell(text: str, code: str = "", day_zero: datetime = DAY_ZERO) -> Cell:
    """`day_zero` is the date that the format gives a time which has none."""
    if found := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = (float(each or 0) for each in found.groups()[1:])
        return Cell("number", found[1] + repr(days + hours / 24 + minutes / 1440 + seconds / 86_400), _ELAPSED)
    try:
        timestamp = datetime.fromisoformat(f"{day_zero:%Y-%m-%d}T{text.lstrip('T')}" if ":" in text[:4] else text)
    except ValueError:
        return Cell("text", text)
    if timestamp.tzinfo:
        return Cell("timestamp", text)
    if is_duration(code) or timestamp.date() == day_zero.date():
        start = DAY_ZERO if timestamp >= datetime(1900, 3, 1) else day_zero  # Past Excel's 29 February 1900.
        return Cell("number", repr((timestamp - start) / timedelta(days=1)), _ELAPSED)
    # A spreadsheet keeps time to the millisecond, and writes 09:05 as 09:04:59.99999999999680.
    timestamp += timedelta(microseconds=round(timestamp.microsecond, -3) - timestamp.microsecond)
    return Cell("timestamp", timestamp.date().isoformat() if timestamp.time() == time() else timestamp.isoformat(" "))
