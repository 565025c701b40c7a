"""Dates and times as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from platform_assets.ingestion.parsing import times
from platform_assets.ingestion.parsing.calendar_names import MONTHS, month_number, weekday_number
from platform_assets.ingestion.parsing.convention import Convention
from platform_assets.ingestion.parsing.date_format import NO_SUCH_DAY, WORD, WRONG_WEEKDAY, has_clock, parse_formatted
from platform_assets.ingestion.parsing.notation import PLAIN, Notation

ADVICE = 'Set date_format on the source, such as date_format="%d/%m/%Y" or date_format="%m/%d/%Y".'
DAY_FIRST, MONTH_FIRST = "day first", "month first"
MAX_LENGTH = 100

_FLAGS = re.ASCII | re.IGNORECASE
_DAY_AND_TIME = re.compile(rf"(?P<day>.+?)(?:T|,? ){times.CLOCK}", _FLAGS)
_WEEKDAY = rf"(?:(?P<weekday>{WORD}(?:-{WORD})?)\.?,? )?"
_ORDINAL = r"(?:st|nd|rd|th|er|\.?º|\.)?"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", _FLAGS)
_PLAIN_DAYS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        rf"(?P<y>\d{{4}})\.?[-/ ](?P<m>{WORD})\.?[-/ ](?P<d>\d\d?)\.?",
        rf"{_WEEKDAY}(?P<d>\d\d?){_ORDINAL}[-/ ]?(?:de )?(?P<m>{WORD})\.?,?[-/ ]?(?:del? )?(?P<y>\d{{4}})",
        rf"{_WEEKDAY}(?P<m>{WORD})\.?[-/ ](?P<d>\d\d?){_ORDINAL}(?:, ?|[-/ ])(?P<y>\d{{4}})",
    )
]
SHORT_YEAR = re.compile(rf"\d\d?([-/. ])(\d\d?|{WORD})[-/. ]\d\d", _FLAGS)
_SERIAL = re.compile(r"\d{1,7}(?:[.,]\d+)?", _FLAGS)


class NotADate(ValueError):
    """The text has no shape that a date can have."""


def declared_order(date_format: str | None) -> str | None:
    if not date_format or "%d" not in date_format or "%m" not in date_format or date_format[:2] in ("%Y", "%y"):
        return None
    return DAY_FIRST if date_format.index("%d") < date_format.index("%m") else MONTH_FIRST


def split_clock(text: str) -> tuple[str, re.Match[str] | None]:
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
    candidates = _candidates(split_clock(text)[0])
    return next(iter(candidates)) if len(candidates) == 1 else None


def leaves_iso_alone(date_format: str | None) -> bool:
    """Whether an ISO date certainly reads the same with this format as with none."""
    return not date_format or "%" not in date_format or bool(re.match("%[dmbB][-/. ]", date_format))


def parse_datetime(text: str, date_format: str | None, convention: Convention, notation: Notation = PLAIN) -> datetime:
    """A date with no time is its midnight. The result has a zone only if the text has one, or counts from the epoch."""
    day, clock = split_clock(text)
    if date_format in ("excel", "excel1904"):
        if _SERIAL.fullmatch(text.strip()):
            return from_serial(Decimal(text.strip().replace(",", ".")), since_1904=date_format == "excel1904")
    elif date_format in times.EPOCH_DIGITS:
        if number := times.EPOCH_NUMBER.fullmatch(text.strip()):
            return times.from_epoch(number, date_format, notation.truncate_nanoseconds)
    elif date_format:
        if whole := parse_formatted(clock[0] if clock else day, date_format, notation):
            return whole
        if clock and not has_clock(date_format) and (midnight := parse_formatted(day, date_format, notation)):
            return _at(midnight.date(), clock, notation)
        if date_format[:2] in ("%Y", "%y") and 0 < date_format.find("%d") < date_format.find("%m"):
            # Falling back to ISO would swap the day and the month.
            raise ValueError(f"this does not fit the source's date_format, {date_format}")
    return _at(_day(day, convention, notation.language), clock, notation)


def _plain_day(parts: dict[str, str], language: str | None) -> date:
    month = int(parts["m"]) if parts["m"].isascii() and parts["m"].isdigit() else month_number(parts["m"], language)
    weekday = weekday_number(parts["weekday"], language) if parts.get("weekday") else None
    if month is None or (parts.get("weekday") and weekday is None):
        raise ValueError(
            'this has a name that is no month or weekday. Correct it, or set language on the source, as in language="pt"'
        )
    try:
        day = date(int(parts["y"]), month, int(parts["d"]))
    except ValueError:
        raise ValueError(NO_SUCH_DAY) from None
    if weekday not in (None, day.weekday()):
        raise ValueError(WRONG_WEEKDAY)
    return day


def _day(day: str, convention: Convention, language: str | None) -> date:
    for pattern in _PLAIN_DAYS:
        if parts := pattern.fullmatch(day):
            return _plain_day(parts.groupdict(), language)
    if candidates := _candidates(day):
        if len(candidates) == 1:
            order = convention.proven(next(iter(candidates)), day)
        elif candidates[DAY_FIRST] == candidates[MONTH_FIRST]:
            order = DAY_FIRST
        else:
            either = " or ".join(f"{each.day} {MONTHS[each.month - 1]}" for each in candidates.values())
            order = convention.resolve(f"{day} could be {either}")
        if order not in candidates:
            raise ValueError(f"this is no date with the {order}, as the source's date_format has it")
        return candidates[order]
    if _YEAR_LAST.fullmatch(day):
        raise ValueError(NO_SUCH_DAY)
    if SHORT_YEAR.fullmatch(day):
        raise ValueError('the year needs four digits, or set date_format on the source, such as date_format="%d/%m/%y"')
    if _SERIAL.fullmatch(day):
        raise ValueError('this is a number. For spreadsheet serial dates, set date_format="excel" or "excel1904"')
    if times.EPOCH_NUMBER.fullmatch(day):
        raise ValueError(
            'this is a number. For a time since 1970, set date_format="epoch", "epoch_ms", "epoch_us" or "epoch_ns"'
        )
    raise NotADate("this is not a date. Write it like 2026-01-25, or set date_format on the source")


def _at(day: date, clock: re.Match[str] | None, notation: Notation) -> datetime:
    return datetime.combine(day, times.time_of(clock, notation.truncate_nanoseconds) if clock else time())


def from_serial(serial: Decimal, since_1904: bool) -> datetime:
    # The 1900 system counts a 29 February 1900 that never was, as day 60.
    if not 0 <= serial < 2_957_004 or (not since_1904 and int(serial) in (0, 60)):
        raise ValueError("this serial number is no day in a spreadsheet's calendar. Correct the date")
    start = datetime(1904, 1, 1) if since_1904 else datetime(1899, 12, 30 if serial > 60 else 31)
    # A spreadsheet keeps time to the millisecond; digits past that are noise of its binary fractions.
    return start + timedelta(milliseconds=round(serial * 86_400_000))
