"""The narrowest type that takes every value of a column without changing one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.inference.options import Options, epoch_options, number_options, time_options
from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.notation import Notation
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
_EFFECTS = {
    "percent": 'percent="fraction" stores 12% as 0.12, and "number" would store 12',
    "truncate_nanoseconds": "truncate_nanoseconds drops the digits of a second after the sixth",
}


@dataclass(frozen=True)
class Guess:
    annotation: str
    comment: str = ""
    needs: Options = field(default_factory=dict)  # The source's options without which this type does not load.
    proves: Options = field(default_factory=dict)  # Those that the values show, and a later file may not.


def guess_type(name: str, values: pl.DataFrame, likely_point: bool, known: Options) -> Guess:
    """`values` has each distinct `text` of the column that is not empty, with `typed` and its first `line`.

    `known` has the source's options so far.
    """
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
        untyped, exact = _parsers(column, values, likely_point, known)
        read, failed = [], []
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
            return replace(describe(name, read), proves=untyped.proven_options())
        is_mostly = len(read) >= _MOSTLY * (len(read) + len(failed))
        meant = describe(name, read).annotation if is_mostly else "str"
        if meant != "str":
            odd = ", ".join(failed[:2])
            # Words among whole numbers are often codes. A few among dates or amounts are mistakes.
            if meant != "int" and len(read) >= _NEARLY_ALL * (len(read) + len(failed)):
                return Guess(meant, f"{odd} will go to the DLQ", proves=untyped.proven_options())
            return Guess("str", f"would be {meant}, but for {odd}")
    if text.str.contains(r"^\W{0,3}[$€£¥]|[$€£¥%]$").all():
        return Guess("str", "has a unit; with currency or percent on the source, this could be a number")
    return Guess("str")


def guess_with_options(name: str, values: pl.DataFrame, likely_point: bool, known: Options) -> Guess:
    """Also tries the options that would make numbers or times of the column."""
    plain, text = guess_type(name, values, likely_point, known), values["text"].str.strip_chars()
    if text.is_empty():
        return plain
    epoch = epoch_options(name, text)
    if epoch:
        if epoch["date_format"] == "epoch_ns" and not text.str.ends_with("000").all():
            epoch["truncate_nanoseconds"] = True
        return Guess("dt.datetime", "counted from 1970, to judge by its name and size", epoch)
    if plain.annotation != "str" and not plain.comment:
        return plain
    as_number = _best("decimal", name, values, likely_point, known, number_options(text))
    return as_number or _best("timestamp", name, values, likely_point, known, time_options(name, text)) or plain


def _best(
    kind: Kind, name: str, values: pl.DataFrame, likely_point: bool, known: Options, candidates: Iterable[Options]
) -> Guess | None:
    """The type under the first options that read every value, unless others read them differently."""
    readings: list[tuple[list[Any], Options, Options]] = []
    doubt = None
    for options in candidates:
        untyped, exact = _parsers(Column(name, kind), values, likely_point, known | options)
        try:
            read: list[Any] = [(exact if typed else untyped)(cell) for cell, typed, _ in values.iter_rows()]
        except AmbiguousFormat as error:
            doubt = f"set {_written(options)}. {error.cause}"
        except ValueError:
            continue
        else:
            readings.append((read, options, untyped.proven_options()))
    if any(read != readings[0][0] for read, *_ in readings):
        doubt = "set " + " or ".join(_written(options) for _, options, _ in readings)
    if doubt:
        return Guess("str", f"to make this {'a Decimal' if kind == 'decimal' else 'a date'}: {doubt}")
    if not readings:
        return None
    read, options, proven = readings[0]
    guess = _timestamp(name, read) if kind == "timestamp" else _number(name, read)
    if "currency" in options and guess.annotation == "int":
        guess = Guess("Money")
    if guess.annotation == "str":
        return None
    comment = "; ".join(_EFFECTS[option] for option in options if option in _EFFECTS)
    return Guess(guess.annotation, comment, options, proven)


def _written(options: Options) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _parsers(
    column: Column, values: pl.DataFrame, likely_point: bool, options: Options
) -> tuple[CellParser, CellParser]:
    """For the cells that are text, and for those that the format stores as numbers and dates."""
    notation = Notation.from_options(options)
    untyped = CellParser(
        column,
        options.get("decimal"),
        options.get("date_format"),
        lambda: values.filter(~pl.col("typed"))["text"],
        likely_point and not _MONEY.search(column.name),
        notation=notation,
    )
    return untyped, CellParser(column, typed=True, notation=notation)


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
