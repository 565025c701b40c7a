"""Times of day, and times that are counted from an epoch."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone

# How many digits of a second each unit counts.
EPOCH_DIGITS = {"epoch": 0, "epoch_ms": 3, "epoch_us": 6, "epoch_ns": 9}
EPOCH_NUMBER = re.compile(r"(-?)([0-9]{1,21})(?:[.,]([0-9]{1,20}))?")
OFFSET = r"[+-]\d\d(?::?[0-5]\d){0,2}"  # Before time zones, a city's offset had seconds.
CLOCK = (
    r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    rf" ?(?P<utc>Z|UTC|GMT)?(?P<offset>{OFFSET})?"
)
_TIME = re.compile(CLOCK, re.ASCII | re.IGNORECASE)


def parse_time(text: str, truncate: bool) -> time:
    clock = _TIME.fullmatch(" ".join(text.split()))
    if not clock:
        raise ValueError("this is not a time of day. Write it like 14:30:00")
    return time_of(clock, truncate)


def time_of(clock: re.Match[str], truncate: bool) -> time:
    hour, fraction = int(clock["h"]), microseconds(clock["fraction"] or "", truncate)
    with suppress(ValueError):
        if clock["half"]:
            hour = hour_of_day(range(1, 13).index(hour) + 1, clock["half"])
        zone = zone_of(clock["offset"] or "Z") if clock["utc"] or clock["offset"] else None
        return time(hour, int(clock["m"]), int(clock["s"] or 0), fraction, zone)
    raise ValueError("there is no such time of day. Correct the time")


def hour_of_day(hour: int, half: str) -> int:
    return hour % 12 + (12 if half.lower() == "pm" else 0)


def zone_of(offset: str) -> timezone:
    digits = offset[1:].replace(":", "").ljust(6, "0")
    length = timedelta(hours=int(digits[:2]), minutes=int(digits[2:4]), seconds=int(digits[4:]))
    return timezone(-length if offset[0] == "-" else length)


def microseconds(fraction: str, truncate: bool) -> int:
    if fraction[6:].strip("0") and not truncate:
        raise ValueError(
            "a time is kept to the microsecond, and this one is finer. "
            "To drop the digits after the sixth, set truncate_nanoseconds=True on the source"
        )
    return int(fraction[:6].ljust(6, "0"))


def from_epoch(number: re.Match[str], unit: str, truncate: bool) -> datetime:
    sign, whole, fraction = number.groups("")
    places = EPOCH_DIGITS[unit] + len(fraction)
    seconds, rest = divmod(int(sign + whole + fraction), 10**places)
    try:
        elapsed = timedelta(seconds=seconds, microseconds=microseconds(str(rest).zfill(places), truncate))
        return datetime(1970, 1, 1, tzinfo=UTC) + elapsed
    except OverflowError:
        raise ValueError(
            f'this is out of range for date_format="{unit}". The units are {", ".join(EPOCH_DIGITS)}'
        ) from None
