"""The source options under which a column of text could be numbers or times."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import polars as pl

from platform_assets.ingestion.parsing import dates, numbers, times
from platform_assets.ingestion.parsing.calendar_names import month_number
from platform_assets.ingestion.parsing.date_format import WORD

Options = dict[str, Any]

NULL_WORDS = ("NULL", "\\N", "null", "(null)", "None", "NaN", "N/A", "n/a", "NA", "-")
_LANGUAGES = ("pt", "es", "fr", "de", "it", "nl", "sv", "da", "nb", "fi", "tr", "ro", "id", "ru", "pl", "cs", "hr")
_TIME_NAME = re.compile(r"(^|_)(at|timestamp|ts|epoch|created|updated|modified|date|time)$")
_BIRTH_NAME = re.compile(r"birth|(^|_)(born|dob)(_|$)")
_SAMPLED = 1000


def epoch_options(name: str, text: pl.Series) -> Options:
    """Only the name tells these from other whole numbers. The years 2001 to 2039 have ten digits of seconds."""
    if _TIME_NAME.search(name):
        for unit, digits in times.EPOCH_DIGITS.items():
            if text.str.contains(rf"^(1[0-9]|2[01])[0-9]{{{8 + digits}}}$").all():
                return {"date_format": unit}
    return {}


def number_options(text: pl.Series) -> Iterator[Options]:
    if text.str.ends_with("%").all():
        yield {"percent": "fraction"}
    signs = set(filter(None, map(numbers.currency_in, text.head(_SAMPLED))))
    if len(signs) == 1:
        yield {"currency": signs.pop()}


def time_options(name: str, text: pl.Series) -> Iterator[Options]:
    """Each is a reading to try. One is proposed only if no other gives different values."""
    common: Options = {}
    if text.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]").any():
        common["truncate_nanoseconds"] = True
    days = [dates.split_clock(each)[0] for each in text.head(_SAMPLED)]
    if not all(re.search(r"\d", day) for day in days):
        return
    for language in _languages(days):
        for date_format in _short_year_formats(days[0]):
            options = common | language | date_format
            if date_format and _BIRTH_NAME.search(name):
                options["latest_year"] = datetime.now(UTC).year
            if options:
                yield options


def _languages(days: list[str]) -> list[Options]:
    found = (re.search(rf"\d(?:er|\.?º|\.)?[-/ ](?:de )?({WORD})\.?[-/ ](?:del? )?\d\d", day) for day in days)
    names = {each[1] for each in found if each}
    if all(month_number(name, None) for name in names):
        return [{}]
    return [{"language": each} for each in _LANGUAGES if all(month_number(name, each) for name in names)]


def _short_year_formats(day: str) -> list[Options]:
    found = dates.SHORT_YEAR.fullmatch(day)
    if not found:
        return [{}]
    separator, middle = found.groups()
    orders = ["dmy", "mdy"] if middle.isdigit() else ["dby"]
    if separator == "-" and middle.isdigit():
        orders.append("ymd")
    return [{"date_format": separator.join(f"%{letter}" for letter in order)} for order in orders]
