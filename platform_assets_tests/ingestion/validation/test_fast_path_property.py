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


ODD_NUMBERS = [
    "+5",
    "-0",
    "007",
    "-5",
    "101",
    "5.0",
    "1.000",
    "1,5",
    "1e2",
    "1E+14",
    "0x10",
    "1_0",
    "--5",
    "+-5",
    "+",
    "-",
    "٣",
    " 5",
    "5 ",
    "5\n",
    " ",
    "\xa0",
]
ODD_NUMBERS += ["9" * 18, "9" * 19, "0" * 400 + "1", None]
ODD_DATES = [
    "0000-01-01",
    "0999-12-31",
    "2026-02-29",
    "2024-02-29",
    "2026-13-01",
    "2026-01-00",
    "2026/01/25",
    "2026-1-025",
    "+026-01-25",
]
ODD_DATES += [" " * 10, None]
ODD_TIMES = [
    "T23:59:59",
    " 24:00:00",
    " 10:60:00",
    " 23:59:60",
    "t10:00:00",
    "_10:00:00",
    "T10+01:00",
    "T10:00+01",
    " 10.00.00",
    "T10:00:0Z",
    "T10",
]
ODD_TIMES += ["", " 10:00:00Z", " 10:00:00.5", " 10:00:00.123456000Z", " 10:00:00.1234567", " 10:00:00+01:00"]
ODD_DATETIMES = [f"2026-01-25{time}" for time in ODD_TIMES] + [day and f"{day} 10:00:00" for day in ODD_DATES]


@pytest.mark.parametrize(
    ("name", "plain", "odd_cells"),
    [
        *((name, "7", ODD_NUMBERS) for name in ("int", "bounded int", "even int", "positive money")),
        ("date", "2026-01-25", ODD_DATES),
        *(
            (name, f"2026-01-25 10:00:00{zone}", ODD_DATETIMES)
            for name in ("datetime", "aware", "naive")
            for zone in ("", "Z")
        ),
    ],
)
def test_both_paths_agree_on_one_odd_cell_in_a_plain_column(name, plain, odd_cells):
    """Such a column is cast whole, which the mixed columns above seldom are."""
    model = create_model("Row", id=int, value=FIELDS[name][0])
    source = CSVSource(file_pattern="*", source_model=model, table_name="t", grain=["id"])
    for odd in odd_cells:
        for cells in ([plain, odd, plain], [odd]):
            assert verdict(source, cells, [False] * 3, True) == verdict(source, cells, [False] * 3, False), odd


def test_ordinary_rows_never_reach_pydantic(monkeypatch):
    class Row(TableModel):
        id: int
        value: Annotated[EmailStr, Field(max_length=40), BeforeValidator(str.lower)]

    for method in ("row", "cell"):
        monkeypatch.delattr(PydanticValidator, method)
    source = CSVSource(file_pattern="*", source_model=Row, table_name="t", grain=["id"])
    assert verdict(source, ["Ana.Lima@Example.com"], [False], by_column=True)[1] == [(0, "ana.lima@example.com", 0)]
