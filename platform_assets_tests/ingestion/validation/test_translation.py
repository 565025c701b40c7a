"""A validator that runs on a whole column gives what calling it on each cell gives."""

import random
import re

import polars as pl
import pytest

from platform_assets.ingestion.validation.translation import translate
from platform_assets.ingestion.validation.user_validators import apply_validators

NOT_PHONE, SPACES, LETTERS = re.compile(r"[^0-9+]"), re.compile(r"\s+"), re.compile(r"[a-c\]]", re.IGNORECASE)
SEEN = []


class Model:
    @classmethod
    def tidy(cls, value):
        """A docstring."""
        if not isinstance(value, str):
            return value
        value = SPACES.sub(" ", value)
        return value.strip().upper()


def with_a_side_effect(value):
    SEEN.append(value)
    return value.lower()


def with_a_check(value):
    if "@" not in value:
        raise ValueError("no @")
    return value.lower()


TRANSLATED = [
    Model.tidy,
    str.strip,
    lambda v: NOT_PHONE.sub("", v),
    lambda v: LETTERS.sub("<>", v).casefold(),
    lambda v: re.sub(r"\D", "_", v),
    lambda v: re.sub(r"[^\w.]+", "-", str(v)),
    lambda v: re.sub("[é]", "e", v),
    lambda v: v.lower() if v else None,
    lambda v: None if v is None else v.lstrip("0 ").rstrip(),
    lambda v: v.replace("aa", "$0").replace(".", "").removeprefix("+").removesuffix("a"),
]
CALLED = [
    with_a_side_effect,
    with_a_check,
    lambda v: v.strip() or None,
    lambda v: v.title(),
    lambda v: v.strip(""),
    lambda v: v.replace("", "-"),
    lambda v: v.replace("a", "b", 1),
    lambda v: v.replace("a", "ß").upper(),
    lambda v: NOT_PHONE.sub("", v, count=1),
    lambda v: NOT_PHONE.sub(r"\g<0>!", v),
    lambda v: re.sub(r"\d*", "-", v),
    lambda v: re.sub(r"[z-a]", "", v),
    lambda v: re.sub(r"[a]|[b]", "", v),
    lambda v: v.lower,
]


def called(validator, cell):
    try:
        result = None if cell is None else validator(cell)
    except Exception:
        return None
    return result if type(result) is str else None


@pytest.mark.parametrize("validator", TRANSLATED + CALLED)
def test_a_column_gets_what_each_cell_would(validator):
    chance = random.Random(0)
    alphabets = ["aaAbC0 1+.-@]\\$_  ", [chr(code) for code in range(128)], "aA1 \t\n\x1cßİ٣é\u2003"]
    cells = [None, *("".join(chance.choices(chance.choice(alphabets), k=chance.randrange(7))) for _ in range(2000))]

    assert (translate(validator) is not None) == (validator in TRANSLATED)
    assert apply_validators([validator], pl.Series(cells)).to_list() == [called(validator, each) for each in cells]
