"""Dates and times as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

from platform_assets.ingestion.parsing.convention import Convention

ADVICE = 'Set date_format on the source, such as date_format="%d/%m/%Y" or date_format="%m/%d/%Y".'
DAY_FIRST, MONTH_FIRST = "day first", "month first"
MAX_LENGTH = 100

# Not from `calendar`, whose names follow the machine's locale.
_MONTH_NAMES = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_MONTHS = {name.lower()[:cut]: number for number, name in enumerate(_MONTH_NAMES, 1) for cut in (3, 9)} | {"sept": 9}

_FLAGS = re.ASCII | re.IGNORECASE
_CLOCK = (
    r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<oh>\d\d)(?::?(?P<om>[0-5]\d))?)?"
)
_TIME = re.compile(_CLOCK, _FLAGS)
_DAY_AND_TIME = re.compile(rf"(?P<day>.+?)(?:T|,? ){_CLOCK}", _FLAGS)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", _FLAGS)
_PLAIN_DAYS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>\d{4})[-/ ](?P<m>[a-z]+)[-/ ](?P<d>\d\d?)",
        _WEEKDAY + r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?(?P<y>\d{4})",
        _WEEKDAY + r"(?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<y>\d{4})",
    )
]
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](?:\d\d?|[a-z]+)[-/. ]\d\d", _FLAGS)
_SERIAL = re.compile(r"\d{1,7}(?:[.,]\d+)?", _FLAGS)


def declared_order(date_format: str | None) -> str | None:
    if not date_format or "%d" not in date_format or "%m" not in date_format or date_format[:2] in ("%Y", "%y"):
        return None
    return DAY_FIRST if date_format.index("%d") < date_format.index("%m") else MONTH_FIRST


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    text = " ".join(text[: MAX_LENGTH + 1].split()) if len(text) <= MAX_LENGTH else ""
    timed = _DAY_AND_TIME.fullmatch(text)
    return (timed["day"], timed) if timed else (text, None)


def _candidates(day: str) -> dict[str, date]:
    """Returns the date that the text means under each order of day and month that fits it."""
    candidates = {}
    if parts := _YEAR_LAST.fullmatch(day):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        for order, month_and_day in ((DAY_FIRST, (second, first)), (MONTH_FIRST, (first, second))):
            with suppress(ValueError):
                candidates[order] = date(year, *month_and_day)
    return candidates


def order_shown_by(text: str) -> str | None:
    candidates = _candidates(_split(text)[0])
    return next(iter(candidates)) if len(candidates) == 1 else None


def parse_datetime(text: str, date_format: str | None, convention: Convention) -> datetime:
    """A date with no time is its midnight. The result has a zone only if the text has one."""
    day, clock = _split(text)
    if date_format in ("excel", "excel1904"):
        if _SERIAL.fullmatch(text.strip()):
            return from_serial(Decimal(text.strip().replace(",", ".")), since_1904=date_format == "excel1904")
    elif date_format:
        with suppress(ValueError):
            return datetime.strptime(text.strip(), date_format)
        with suppress(ValueError):
            return _at(datetime.strptime(day, date_format).date(), clock)
        if date_format[:2] in ("%Y", "%y") and 0 < date_format.find("%d") < date_format.find("%m"):
            # Falling back to ISO would swap the day and the month.
            raise ValueError(f"this does not fit the source's date_format, {date_format}")
    return _at(_day(day, convention), clock)


def _day(day: str, convention: Convention) -> date:
    for pattern in _PLAIN_DAYS:
        if parts := pattern.fullmatch(day):
            month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.get(parts["m"].lower(), 0)
            with suppress(ValueError):
                return date(int(parts["y"]), month, int(parts["d"]))
            raise ValueError("there is no such day in the calendar. Correct the date")
    if candidates := _candidates(day):
        if len(candidates) == 1:
            order = convention.proven(next(iter(candidates)), day)
        elif candidates[DAY_FIRST] == candidates[MONTH_FIRST]:
            order = DAY_FIRST
        else:
            either = " or ".join(f"{each.day} {_MONTH_NAMES[each.month - 1]}" for each in candidates.values())
            order = convention.resolve(f"{day} could be {either}")
        if order not in candidates:
            raise ValueError(f"this is no date with the {order}, as the source's date_format has it")
        return candidates[order]
    if _YEAR_LAST.fullmatch(day):
        raise ValueError("there is no such day in the calendar. Correct the date")
    if _SHORT_YEAR.fullmatch(day):
        raise ValueError('the year needs four digits, or set date_format on the source, such as date_format="%d/%m/%y"')
    if _SERIAL.fullmatch(day):
        raise ValueError('this is a number. For spreadsheet serial dates, set date_format="excel" or "excel1904"')
    raise ValueError("this is not a date. Write it like 2026-01-25, or set date_format on the source")


def _at(day: date, clock: re.Match[str] | None) -> datetime:
    return datetime.combine(day, _time(clock) if clock else time())


def parse_time(text: str) -> time:
    clock = _TIME.fullmatch(" ".join(text.split()))
    if not clock:
        raise ValueError("this is not a time of day. Write it like 14:30:00")
    return _time(clock)


def _time(clock: re.Match[str]) -> time:
    hour, fraction = int(clock["h"]), (clock["fraction"] or "").ljust(6, "0")
    if fraction[6:].strip("0"):
        raise ValueError("a time is kept to the microsecond, and this one is finer. Round it at its origin")
    with suppress(ValueError):
        if clock["half"]:
            hour = range(1, 13).index(hour) + 1
            hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
        offset = timedelta(hours=int(clock["oh"] or 0), minutes=int(clock["om"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset) if clock["utc"] or clock["sign"] else None
        return time(hour, int(clock["m"]), int(clock["s"] or 0), int(fraction[:6]), zone)
    raise ValueError("there is no such time of day. Correct the time")


def from_serial(serial: Decimal, since_1904: bool) -> datetime:
    # The 1900 system counts a 29 February 1900 that never was, as day 60.
    if not 0 <= serial < 2_957_004 or (not since_1904 and int(serial) in (0, 60)):
        raise ValueError("this serial number is no day in a spreadsheet's calendar. Correct the date")
    start = datetime(1904, 1, 1) if since_1904 else datetime(1899, 12, 30 if serial > 60 else 31)
    # A spreadsheet keeps time to the millisecond; digits past that are noise of its binary fractions.
    return start + timedelta(milliseconds=round(serial * 86_400_000))
