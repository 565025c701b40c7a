"""The narrowest type that takes every value of a column without changing one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.validation import fast_path
from platform_assets.warehouse.schema import Column, Kind

MAX_PLACES = 12
# With this share of its values, a type is worth a comment even though it cannot be used.
_MOSTLY = 0.6
_NEARLY_ALL = 0.9
_GIVE_UP_AFTER = 50

_LABEL = re.compile(
    r"(^|_)(zip|zipcode|postal|postcode|cep|phone|tel|mobile|fax|code|sku|iban|cpf|cnpj|ssn|version|part)(_|$)"
)
_MONEY = re.compile(
    r"(^|_)(amount|price|cost|total|value|salary|fee|revenue|balance|tax|paid|discount)(_usd|_eur|_gbp|_brl)?$"
)


@dataclass(frozen=True)
class Guess:
    annotation: str
    comment: str = ""


def guess_type(name: str, values: pl.DataFrame, likely_point: bool) -> Guess:
    """`values` has each distinct `text` of the column that is not empty, with `typed` and its first `line`."""
    text = values["text"].str.strip_chars()
    if text.is_empty():
        return Guess("str", "empty in the sample")
    if text.str.to_lowercase().is_in(["true", "false", "yes", "no"]).all():
        return Guess("bool")
    if text.str.contains(r"^(\+|0[0-9]+$|[0-9]+[eE][0-9]+$)").any() or (
        _LABEL.search(name) and text.str.contains(r"^[0-9 .eE]+$").all()
    ):
        return Guess("str")  # A number would lose the zeros of 0042.
    if text.str.contains(r"^-?[0-9]{1,18}$").all():
        return Guess("Money" if _MONEY.search(name) and text.str.len_chars().max() <= 16 else "int")  # type: ignore[operator]
    if values.select(fast_path.valid_email(fast_path.TEXT).is_not_null().all()).item():
        return Guess("EmailStr")
    kinds: list[tuple[Kind, Callable[[str, list[Any]], Guess]]] = [
        ("decimal", _number),
        ("timestamp", _timestamp),
        ("time", lambda name, read: Guess("str" if any(each.tzinfo for each in read) else "dt.time")),
    ]
    for kind, describe in kinds:
        column = Column(name, kind)
        untyped = CellParser(
            column,
            None,
            None,
            lambda: values.filter(~pl.col("typed"))["text"],
            likely_point and not _MONEY.search(name),
        )
        exact, read, failed = CellParser(column, typed=True), [], []
        for cell, typed, line in values.iter_rows():
            try:
                read.append((exact if typed else untyped)(cell))
            except AmbiguousFormat as error:
                wanted = "a Decimal" if kind == "decimal" else "a date"
                return Guess("str", f"to make this {wanted}: {error.cause}")
            except ValueError:
                failed.append(f"{quoted(cell, 30)} in row {line}")
                if len(failed) > max(_GIVE_UP_AFTER, len(read)):
                    break
        if not failed:
            return describe(name, read)
        is_mostly = len(read) >= _MOSTLY * (len(read) + len(failed))
        meant = describe(name, read).annotation if is_mostly else "str"
        if meant != "str":
            odd = ", ".join(failed[:2])
            # Words among whole numbers are often codes. A few among dates or amounts are mistakes.
            if meant != "int" and len(read) >= _NEARLY_ALL * (len(read) + len(failed)):
                return Guess(meant, f"{odd} will go to the DLQ")
            return Guess("str", f"would be {meant}, but for {odd}")
    if text.str.contains(r"^\W{0,3}[$€£¥]|[$€£¥%]$").all():
        return Guess("str", "has a unit; a before validator that strips it would let this be a number")
    return Guess("str")


def _number(name: str, read: list[Decimal]) -> Guess:
    places = max(0, *(-int(number.as_tuple().exponent) for number in read))
    digits = max(number.adjusted() for number in read) + 1
    if digits > 18 or (places and digits > 16):
        return Guess("str")
    if places > MAX_PLACES:
        return Guess("float")
    if places == 2 or (places < 2 and digits <= 16 and _MONEY.search(name)):
        return Guess("Money")
    return Guess(f"Annotated[Decimal, Field(decimal_places={max(places, 4)})]" if places else "int")


def _timestamp(name: str, read: list[datetime]) -> Guess:
    if all(timestamp.tzinfo for timestamp in read):
        return Guess("AwareDatetime")
    return Guess(
        "dt.date" if all(timestamp.time() == time() and not timestamp.tzinfo for timestamp in read) else "dt.datetime"
    )
