"""Runs a field's own validators over a column of text."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from platform_assets.ingestion.validation import translation

Validator = Callable[[Any], Any]

_MIN_TRANSLATED_CELLS = 1000  # Fewer are quicker in Python.


def apply_validators(validators: Sequence[Validator], text: pl.Series) -> pl.Series:
    """Returns the text after the validators, and null wherever one of them fails or gives something else."""
    for validator in validators:
        expression = translation.translate(validator) if len(text) >= _MIN_TRANSLATED_CELLS else None
        if expression is None:
            text = _call_on_each(validator, text)
            continue
        others = (~translation.is_covered(text)).arg_true()
        translated = text.to_frame("text").select(expression).to_series()
        text = translated.scatter(others, _call_on_each(validator, text.gather(others))) if len(others) else translated
    return text


def _call_on_each(validator: Validator, text: pl.Series) -> pl.Series:
    given = text.to_list()
    try:
        if text.has_nulls():
            results = [None if each is None else validator(each) for each in given]
        else:
            results = list(map(validator, given))
    except Exception:
        results = [_try_validator(validator, each) for each in given]
    if not set(map(type, results)) <= {str, type(None)}:
        results = [each if type(each) is str else None for each in results]
    return pl.Series(results, dtype=pl.String)


def _try_validator(validator: Validator, text: str | None) -> Any:
    try:
        return None if text is None else validator(text)
    except Exception:
        return None
