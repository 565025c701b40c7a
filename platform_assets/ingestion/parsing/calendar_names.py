"""The names of months and weekdays, in English and in a source's language."""

import unicodedata
from collections import defaultdict
from functools import cache

# Not from `calendar`, whose names follow the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SHORTEST = 3


def month_number(name: str, language: str | None) -> int | None:
    return _lookup(name, _numbers("months", language))


def weekday_number(name: str, language: str | None) -> int | None:
    """Monday is 0."""
    return _lookup(name, _numbers("days", language))


def _lookup(name: str, numbers: dict[str, int]) -> int | None:
    name = unicodedata.normalize("NFC", name).lower().rstrip(".")
    return numbers.get(name, numbers.get(_unaccented(name)))


def _unaccented(name: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFD", name) if not unicodedata.combining(each))


@cache
def _numbers(unit: str, language: str | None) -> dict[str, int]:
    """Every name and abbreviation that has one meaning. The language outranks English: Finnish "mar" is November."""
    english = enumerate(MONTHS, 1) if unit == "months" else enumerate(_WEEKDAYS)
    meanings = _abbreviations([(number, name.lower()) for number, name in english])
    if language:
        from babel import Locale, UnknownLocaleError

        try:
            contexts = getattr(Locale.parse(language.replace("-", "_")), unit)
        except UnknownLocaleError as error:
            raise ValueError(str(error)) from None
        names = [
            (number, name.lower().rstrip("."))
            for context in ("format", "stand-alone")
            for width in ("wide", "abbreviated")
            for number, name in contexts[context][width].items()
        ]
        meanings |= _abbreviations(names)
        meanings |= {name: {number for number, other in names if other == name} for _, name in names}
    return {name: min(numbers) for name, numbers in meanings.items() if len(numbers) == 1}


def _abbreviations(names: list[tuple[int, str]]) -> dict[str, set[int]]:
    meanings = defaultdict(set)
    for number, name in names:
        for length in range(_SHORTEST, len(name) + 1):
            meanings[name[:length]].add(number)
            meanings[_unaccented(name[:length])].add(number)
    return dict(meanings)
