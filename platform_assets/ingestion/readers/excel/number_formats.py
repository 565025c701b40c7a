"""What a cell's number format makes of its number: a date, a duration, or a code under a mask."""

import operator
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS

_TOKEN = re.compile(r'"[^"]*"|\[[^\[\]]*\]|[\\_*].|General|.', re.DOTALL | re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?[0-9]+(?:\.[0-9]+)?)\]")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
# openpyxl does not list the built-in dates of East Asia. Only that they are dates matters here.
BUILT_IN: dict[int, str] = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | BUILTIN_FORMATS


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif token[0] not in "_*":  # These only pad.
            sections[-1].append(token)
    return sections


@lru_cache(maxsize=1024)
def is_duration(code: str) -> bool:
    return any(_ELAPSED.fullmatch(token) for token in _sections(code)[0])


@lru_cache(maxsize=1024)
def is_date(code: str) -> bool:
    return not is_duration(code) and any(token.lower() in ("d", "m", "y", "h", "s") for token in _sections(code)[0])


def masked(number: Decimal, code: str) -> str | None:
    """The number as a mask such as 00000-0000 shows it. None if the format is no mask, or would hide a digit."""
    if number < 0 or code in ("", "General"):
        return None
    tokens = [token for token in _section_for(number, code) if token[0] != "[" or re.match(r"\[\$[^-]", token)]
    whole, _, fraction = f"{number.normalize():f}".partition(".")
    if fixed := re.fullmatch(r"(0+)\.(0+)", "".join(tokens)):
        return f"{whole.zfill(len(fixed[1]))}.{fraction.ljust(len(fixed[2]), '0')}"
    slots = [at for at, token in enumerate(tokens) if token in ("0", "#", "?")]
    if fraction or not slots or _shows_quantity(tokens):
        return None
    shown = [token[1:-1] if token[0] == '"' else token[-1] for token in tokens]
    has_prefix = any(character.isalnum() for character in "".join(shown[: slots[0]]))
    if not has_prefix and slots[-1] - slots[0] < len(slots) and tokens.count("0") < 2:
        return None
    digits = whole.lstrip("0")
    for at in reversed(slots):
        taken = digits if at == slots[0] else digits[-1:]
        shown[at] = taken or ("0" if tokens[at] == "0" else "")
        digits = digits[:-1]
    return "".join(shown).strip()


def _section_for(number: Decimal, code: str) -> list[str]:
    for section in _sections(code):
        conditions = filter(None, map(_CONDITION.fullmatch, section))
        if all(_COMPARISONS[each[1]](number, Decimal(each[2])) for each in conditions):
            return section
    return []


def _shows_quantity(tokens: list[str]) -> bool:
    """Grouping, scaling, a fraction or a currency dresses an amount, and is no part of a code."""
    if any(token in (".", ",", "%", "/", "E", "e", "@") for token in tokens):
        return True
    return any(unicodedata.category(character) == "Sc" for character in "".join(tokens))
