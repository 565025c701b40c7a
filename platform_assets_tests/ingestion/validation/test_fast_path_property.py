"""Validating a column at a time gives exactly what pydantic gives row by row."""

import re
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from types import SimpleNamespace
from typing import Annotated, Literal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    EmailStr,
    Field,
    NaiveDatetime,
    StringConstraints,
    create_model,
)

from platform_assets import CSVSource, Money, TableModel
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.validation.pydantic_path import PydanticValidator
from platform_assets.ingestion.validation.rows import RowValidator


def like(pattern):
    return st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True)


NUMBERS = (
    like(r"-?[0-9]{1,3}(\.[0-9]{1,4})?") | like(r"-?[0-9]{15,20}(\.[0-9]{1,2})?") | like(r"[ +(]?[0-9.,e]{1,6}[ )\n-]?")
)
WORDS = st.text("aB1 \t\n\x1c\u00a0ßİ@.-", max_size=6)
EMAILS = like(r"([aB1_+.é-]{1,4}|Info|info|a{55,65})@([ab1B-]{1,5}\.|xn--a\.|\.){0,2}(com|a|test|local|c0|1|COM)\n?")
DATETIMES = like(
    r"(2026|0000|0001|9999)-(01|02|13)-(01|29|31)([ T](00|23|24):(00|59):(00|59|60)(\.[0-9]{1,7})?(Z|\+01:00)?)?"
)


class Colour(StrEnum):
    A = "a"


def digits(text):
    return re.sub(r"[^0-9+]", "", text) or None


FIELDS = {
    "int": (int, NUMBERS),
    "bounded int": (Annotated[int, Field(gt=-5, le=100)], NUMBERS),
    "even int": (Annotated[int, Field(multiple_of=2)], NUMBERS),
    "money": (Money, NUMBERS),
    "bounded money": (Annotated[Money, Field(ge=Decimal("0.005"), lt=50)], NUMBERS),
    "positive money": (Annotated[Money, Field(gt=0)] | None, NUMBERS),
    "decimal": (Annotated[Decimal, Field(max_digits=4)], NUMBERS),
    "fraction": (Annotated[Decimal, Field(max_digits=3, decimal_places=3)], NUMBERS),
    "float": (Annotated[float, Field(ge=0.1)], NUMBERS),
    "cleaned money": (Annotated[Money, BeforeValidator(str.strip)], NUMBERS),
    "text": (Annotated[str, Field(min_length=2, max_length=4)], WORDS),
    "shaped text": (Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\w+$")], WORDS),
    "upper text": (Annotated[str, StringConstraints(to_upper=True, max_length=3)] | None, WORDS),
    "phone": (Annotated[str | None, Field(max_length=2), BeforeValidator(digits)], WORDS),
    "doubled": (Annotated[str, Field(max_length=4), AfterValidator(lambda text: text * 2)], WORDS),
    "email": (EmailStr, EMAILS),
    "cleaned email": (Annotated[EmailStr, Field(max_length=12), BeforeValidator(str.lower)], EMAILS),
    "enum": (Colour | None, WORDS),
    "literal": (Literal["a", "B"], WORDS),
    "date": (date, DATETIMES),
    "datetime": (datetime, DATETIMES),
    "aware": (AwareDatetime, DATETIMES),
    "naive": (NaiveDatetime | None, DATETIMES),
}


def verdict(source, cells, typed, by_column):
    frame = pl.DataFrame({"id": map(str, range(len(cells))), "value": cells}, {"id": pl.String, "value": pl.String})
    flags = pl.DataFrame({"id": [False] * len(cells), "value": typed[: len(cells)]})
    batch = Batch(
        frame, pl.int_range(len(cells), eager=True), {"id": "id", "value": "value"}, lambda at: {}, typed=flags
    )
    reader = SimpleNamespace(likely_point=True, batches=lambda: (each for each in [batch]))
    try:
        valid, bad = RowValidator(source, reader, by_column).split(batch)
    except FileError:
        return "rejected"
    return valid.schema, valid.rows(), [(row.line, row.errors) for row in bad]


@pytest.mark.parametrize("name", FIELDS)
@settings(max_examples=25)
@given(data=st.data(), strip=st.booleans(), decimal=st.sampled_from([".", ".", ",", None]))
def test_both_paths_agree(name, data, strip, decimal):
    annotation, texts = FIELDS[name]
    model = create_model("Row", __config__=ConfigDict(str_strip_whitespace=strip), id=int, value=annotation)
    source = CSVSource(file_pattern="*", source_model=model, table_name="t", grain=["id"], decimal=decimal)
    cells = data.draw(st.lists(texts | texts | st.none(), min_size=8, max_size=20))
    typed = data.draw(st.just([False] * 20) | st.lists(st.booleans(), min_size=20, max_size=20))
    assert verdict(source, cells, typed, by_column=True) == verdict(source, cells, typed, by_column=False)


def test_ordinary_rows_never_reach_pydantic(monkeypatch):
    class Row(TableModel):
        id: int
        value: Annotated[EmailStr, Field(max_length=40), BeforeValidator(str.lower)]

    for method in ("row", "cell"):
        monkeypatch.delattr(PydanticValidator, method)
    source = CSVSource(file_pattern="*", source_model=Row, table_name="t", grain=["id"])
    assert verdict(source, ["Ana.Lima@Example.com"], [False], by_column=True)[1] == [(0, "ana.lima@example.com", 0)]
