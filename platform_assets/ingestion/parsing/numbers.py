"""Numbers as people write them: either decimal mark, thousands marks, an accountant's minus."""

import re
from decimal import Decimal

from platform_assets.ingestion.parsing.convention import Convention
from platform_assets.ingestion.parsing.notation import Notation

ADVICE = 'Set decimal on the source: decimal="." or decimal=",".'
MAX_LENGTH = 400

_PLAIN = str.maketrans("０１２３４５６７８９．，－−\u00a0\u202f\u2009’", "0123456789.,--   '")
_CURRENCY = re.compile(r"[A-Z]{0,3}[$£¥\u20a0-\u20bf]|\b(?:USD|EUR|GBP|BRL|CHF|JPY|CAD|AUD|INR|MXN|kr|zł|Kč)\b")
_SIGNED = re.compile(r"\((.+)\)|-(.+)|(.+)-|\+?(.+)")


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    threes = "|".join(rf"[1-9]\d{{0,2}}(?:[{each}]\d{{3}})+" for each in (group, " ", "'"))
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return re.compile(rf"(?=[{mark}]?\d)(\d*|{threes}{lakhs})(?:[{mark}](\d+))?(?:[eE]([+-]?\d{{1,3}}))?", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def _candidates(text: str) -> dict[str, Decimal]:
    """Returns the number that the text means under each decimal mark that fits it."""
    signed = _SIGNED.fullmatch(text.translate(_PLAIN).strip()) if len(text) <= MAX_LENGTH else None
    if not signed or not signed.lastindex:
        return {}
    sign = "" if signed.lastindex == 4 else "-"  # The first three groups are the ways to write a negative number.
    digits = signed[signed.lastindex]
    candidates = {}
    for mark, grammar in _GRAMMARS.items():
        if parts := grammar.fullmatch(digits):
            whole = parts[1] if parts[1].isdigit() else re.sub(r"\D", "", parts[1])
            candidates[mark] = Decimal(f"{sign}{whole}.{parts[2] or ''}E{parts[3] or 0}")
    return candidates


def mark_shown_by(text: str, whole: bool) -> str | None:
    """Returns the decimal mark that the text proves.

    In a column of whole numbers, 1,50 is a mistake and proves nothing.
    """
    candidates = _candidates(text)
    mark = next(iter(candidates)) if len(candidates) == 1 else None
    if mark and whole and candidates[mark] != candidates[mark].to_integral_value():
        return None
    return mark


def mark_of(text: str, convention: Convention) -> str | None:
    """The decimal mark to read this text by. None if it is no number, or reads the same either way."""
    return _mark(text, _candidates(text), convention)


def _mark(text: str, candidates: dict[str, Decimal], convention: Convention) -> str | None:
    if len(candidates) == 1:
        mark = next(iter(candidates))
        return convention.proven(mark, text) if convention.shown_by(text) else mark
    if candidates and candidates["."] != candidates[","]:
        small, large = sorted(candidates.values(), key=abs)
        ambiguity = f"{text.strip()} could be {large:f} or {small.normalize():f}"
        return convention.resolve(ambiguity, guessable="." in text)
    return None


def parse_number(text: str, convention: Convention, places: int = 2) -> Decimal:
    """`places` is how many decimal places the column has room for, which the advice for a bad cell must respect."""
    candidates = _candidates(text)
    if not candidates:
        raise ValueError(f"this is not a number. {_advice(text, _example(convention, places))}")
    mark = _mark(text, candidates, convention) or "."
    if mark not in candidates:
        raise ValueError(f'this is not a number with the decimal mark "{mark}", which the source declares')
    return candidates[mark]


def _example(convention: Convention, places: int) -> str:
    """A number that the column would accept."""
    return f"1234{convention.declared or '.'}{'56'[:places]}" if places else "1234"


def _advice(text: str, example: str) -> str:
    if "%" in text:
        return 'For 12% to be 0.12, set percent="fraction" on the source, and for it to be 12, percent="number"'
    if sign := currency_in(text):
        return f'If every amount is in {sign}, set currency="{sign}" on the source'
    return f"Write digits only, such as {example}, with no unit"


def currency_in(text: str) -> str | None:
    """The currency sign or code beside a number."""
    found = _CURRENCY.search(text) if len(text) <= MAX_LENGTH else None
    return found[0] if found and _candidates(_without_sign(text, found[0])) else None


def without_unit(text: str, notation: Notation) -> tuple[str, bool]:
    """Removes the one sign that the source allows. Also returns whether the number counts hundredths."""
    if notation.percent and "%" in text:
        return _without_sign(text, "%"), notation.percent == "fraction"
    return _without_sign(text, notation.currency) if notation.currency else text, False


def _without_sign(text: str, sign: str) -> str:
    """Only a minus, a plus or a parenthesis may stand further out than the sign."""
    before, found, after = (part.strip() for part in text.partition(sign.strip() or sign))
    is_outside = before in ("", "-", "−", "+", "(") or after in ("", "-", "−", ")")
    return before + after if found and is_outside else text


def hundredth(number: Decimal) -> Decimal:
    sign, digits, exponent = number.as_tuple()
    return Decimal((sign, digits, int(exponent) - 2))  # Division would round to 28 digits.


def refuse_shortened(number: Decimal) -> Decimal:
    """A spreadsheet saves 123456789012345 as 1.23457E+14, and the other digits are gone."""
    if number and number.adjusted() >= 11 and int(number.as_tuple().exponent) > 0:
        raise ValueError("a spreadsheet has shortened this number. Format the column as text and export it again")
    return number
