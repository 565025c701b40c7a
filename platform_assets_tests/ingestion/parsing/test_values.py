"""What a cell's text becomes under ordinary pydantic fields. None means that the row is bad."""

import pytest

ABOVE = """
from pydantic_extra_types import pendulum_dt

class Colour(enum.Enum):
    RED = "red"

class Level(enum.IntEnum):
    LOW = 1

class Address(BaseModel):
    city: str
    rent: Decimal
"""

CASES = {
    "int": {"1.0": "1", " 7 ": "7", "1 234": "1234", "１２": "12", "1e3": "1000", "1.5": None, "1_0": None, "1.23457E+14": None, str(2**63): None, str(2**63 - 1): str(2**63 - 1)},
    "Money": {"(7.50)": "-7.50", "7.5-": "-7.50", "\u22127.5": "-7.50", "1,23,456.70": "123456.70", ".5": "0.50", "1.005": None, "NaN": None, "$1": None, "1,2345.00": None, "--1": None, "1e999": None},
    "Decimal": {"0.123456789": "0.123456789", "0.1234567891": None},
    "float": {"0.1": "0.1", "1.250": "1.25", "inf": None, "1e999": None},
    "bool": {"TRUE": "True", "no": "False", "2": None},
    "date": {"20260125": "2026-01-25", "Sun, 25th January 2026": "2026-01-25", "2026/1/5": "2026-01-05", "05/05/2026": "2026-05-05", "now": None, "26-01-10": None, "46047": None, "1769299200": None, "2026-02-30": None, "2026-01-25 10:00": None, "31 Foo 2026": None},
    "datetime": {"2026-01-25T10:00:00.5": "2026-01-25 10:00:00.500000", "2026-01-25 21:00-0330": "2026-01-26 00:30:00", "25 Jan 2026 1:05 pm": "2026-01-25 13:05:00", "2026-01-25 10:00:00.0000001": None, "2026-01-25 23:59:60": None, "2026-01-25 10:00 EST": None},
    "AwareDatetime": {"2026-01-25T10:00:00Z": "2026-01-25 10:00:00+00:00", "2026-01-25T10:00:00": None},
    "time": {"9:05": "09:05:00", "25:00": None},
    "pendulum_dt.Date": {"25/01/2026": "2026-01-25", "now": None},
    "pendulum_dt.DateTime": {"2026-01-25T21:00:00-03:00": "2026-01-26 00:00:00", "now": None},
    "str": {" 0042 ": " 0042 ", "NULL": "NULL", "#N/A": "#N/A", "#REF!": None, "": None},
    "Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, max_length=2)]": {" ab ": "AB", "abc": None, "ßß": None},
    "EmailStr": {"Ana@Example.COM": "Ana@example.com", "ana@": None, "ana@shop.test": None},
    "Colour": {" RED": "red", "blue": None},
    "Level": {"1": "1", "2": None},
    "Literal['a', 'A']": {"A": "A", "b": None},
    "StrictInt": {"5": "5"},
    "int = Field(7, ge=5)": {"": "7", "4": None},
    "int | None = 7": {"": "NULL", " ": "NULL"},
    "uuid.UUID": {"A" * 32: "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", "a": None},
    "HttpUrl": {"https://example.com/a": "https://example.com/a", "example": None},
    "Json[dict]": {'{"a": 1}': '{"a":1}'},
    "float | Decimal": {"1,5": "1.500000000"},
    "date | datetime": {"25/01/2026": "2026-01-25 00:00:00"},
    "Annotated[Decimal, BeforeValidator(lambda text: text.lstrip('$'))]": {"$1,250": "1250.000000000", "$1.5": "1.500000000"},
    "list[int]": {"[1, 2]": "[1,2]", "1": None},
    "Address": {'{"city": "Rio", "rent": 0.10000000000000000001}': '{"city":"Rio","rent":0.10000000000000000001}', "{}": None},
    "Annotated[Money, BeforeValidator(lambda text: text.lstrip('$'))]": {"$1,234.50": "1234.50", "": None},
    "Annotated[date, BeforeValidator(lambda text: datetime.strptime(text, '%m/%d/%Y').date())]": {"03/04/2026": "2026-03-04"},
    "Annotated[Money, AfterValidator(lambda value: value / 8)]": {"2": "0.25", "1": None},
}  # fmt: skip


@pytest.mark.parametrize("annotation", CASES)
def test_a_cell_is_read_exactly_or_not_at_all(home, annotation):
    home.source(f"id: int; value: {annotation}", "validation_error_threshold=1", above=ABOVE)
    texts = [text.replace('"', '""') for text in CASES[annotation]]
    load = home.load("id,value\n" + "".join(f'{number},"{text}"\n' for number, text in enumerate(texts)))
    found = dict(row.split("|") for row in home.rows())
    assert {text: found.get(str(number)) for number, text in enumerate(CASES[annotation])} == CASES[annotation], (
        load.message
    )
    assert len(home.dlq()) == list(CASES[annotation].values()).count(None)


@pytest.mark.parametrize(
    ("date_format", "text", "day"),
    [("excel", "46047", "2026-01-25"), ("excel1904", "44585", "2026-01-25"), ("%Y-%d-%m", "2026-03-25", None)],
)
def test_a_declared_date_format_is_the_only_reading(home, date_format, text, day):
    home.source("id: int; day: date", f"date_format={date_format!r}")
    home.load(f"id,day\n1,{text}\n")
    assert home.rows(columns="day") == ([day] if day else [])


def test_aliases_and_validators_that_see_the_whole_row_work(home):
    fields = """id: int = Field(validation_alias=AliasChoices("No.", "Number"))
    start: date = Field(alias="Start Date")
    end: date
    label: str = Field(default_factory=lambda row: f"trip {row['id']}")

    @model_validator(mode="before")
    @classmethod
    def _open_ended(cls, row):
        return row | {"end": row["end"] or row["start"]}

    @model_validator(mode="after")
    def _in_order(self):
        if self.end < self.start:
            raise ValueError("it ends before it starts")
        return self"""
    home.source(fields, "validation_error_threshold=0.5")
    home.load("number,start_date,END\n1,25/01/2026,\n2,25/01/2026,2026-01-01\n")
    assert (home.rows(), home.dlq()[0].causes) == (["1|2026-01-25|2026-01-25|trip 1"], "it ends before it starts")


@pytest.mark.parametrize("options", ["", "decimal=','"])
def test_a_validator_that_swaps_the_decimal_mark_is_not_second_guessed(home, options):
    home.source("id: int; n: Annotated[float, BeforeValidator(lambda text: text.replace(',', '.'))]", options)
    home.load("id;n\n1;1,250\n2;0,5\n")
    assert home.rows() == ["1|1.25", "2|0.5"]


def test_a_mistake_among_whole_numbers_does_not_settle_their_decimal_mark(home):
    home.source("id: int; n: int", "validation_error_threshold=1")
    assert "Set decimal" in home.load("id;n\n1;1,50\n2;25,000\n").message
