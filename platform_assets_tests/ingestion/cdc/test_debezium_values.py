import base64

import pytest

from platform_assets_tests.ingestion.cdc.events import (
    DECIMAL,
    PLACEHOLDER,
    declare,
    event,
    lines,
    unscaled,
    with_schema,
)

CENTS = {"name": DECIMAL, "parameters": {"scale": "2"}}
WIDE = "Annotated[Decimal, Field(max_digits=38, decimal_places=2)]"


def debezium(name):
    return {"name": f"io.debezium.time.{name}"}


def connect(name):
    return {"name": f"org.apache.kafka.connect.data.{name}"}


def load(home, cases, with_schemas=True, **options):
    """One event, with a column for each case of an annotation, a schema and a value."""
    declare(home, "; ".join(["id: int", *(f"c{at}: {case[0]}" for at, case in enumerate(cases))]), **options)
    message = event("c", 1, {"id": 1} | {f"c{at}": case[2] for at, case in enumerate(cases)})
    if with_schemas:
        message = with_schema(message, **{f"c{at}": case[1] for at, case in enumerate(cases)})
    return home.load(lines(message), "t.jsonl")


SELF_EVIDENT = [
    ("Money", {"name": "io.debezium.data.VariableScaleDecimal"}, {"scale": 1, "value": unscaled(125)}, "12.50"),
    ("Money", {"type": "string"}, "1.250", "1.25"),
    ("Money", {"type": "double"}, 12.5, "12.50"),
    ("Money", CENTS, 7.25, "7.25"),
    ("date", debezium("Date"), -1, "1969-12-31"),
    ("date", connect("Date"), 20478, "2026-01-25"),
    ("date", debezium("IsoDate"), "2026-01-25Z", "2026-01-25"),
    ("time", debezium("IsoTime"), "14:30:00Z", "14:30:00"),
    ("time", debezium("ZonedTime"), "14:30:00.5Z", "14:30:00.500000"),
    ("datetime", debezium("IsoTimestamp"), "2026-01-25T14:30:00Z", "2026-01-25 14:30:00"),
    ("datetime", debezium("ZonedTimestamp"), "2026-01-25T14:30:00-03:00", "2026-01-25 17:30:00"),
    ("bool", {"type": "int16"}, 1, "True"),
    ("dict", {"name": "io.debezium.data.Json"}, '{"a": 1}', '{"a":1}'),
    ("Money | None", CENTS, None, "NULL"),
]
ENCODED = [
    ("Money", CENTS, unscaled(-750), "-7.50"),
    ("Money", CENTS, "1234", "-26588.24"),
    (WIDE, CENTS, unscaled(10**37 + 1), f"{10**35}.01"),
    ("int", {"name": DECIMAL, "parameters": {"scale": "-2"}}, unscaled(12), "1200"),
    ("Money", {"type": "string"}, "1234", "1234.00"),
    ("datetime", debezium("Timestamp"), -1, "1969-12-31 23:59:59.999000"),
    ("datetime", connect("Timestamp"), 1769351400123, "2026-01-25 14:30:00.123000"),
    ("datetime", debezium("MicroTimestamp"), 1769351400000001, "2026-01-25 14:30:00.000001"),
    ("datetime", debezium("NanoTimestamp"), 1769351400000001000, "2026-01-25 14:30:00.000001"),
    ("time", debezium("Time"), 1500, "00:00:01.500000"),
    ("time", connect("Time"), 52_200_000, "14:30:00"),
    ("time", debezium("MicroTime"), 52_200_000_001, "14:30:00.000001"),
    ("time", debezium("NanoTime"), 52_200_000_000_000, "14:30:00"),
    ("str", debezium("MicroTime"), -90_000_000_000, "-25:00:00"),
    ("timedelta", debezium("MicroDuration"), 90_000_000, "PT1M30S"),
    ("int", debezium("MicroDuration"), 90, "90"),
    ("list[date]", {"type": "array", "items": debezium("Date")}, [0], '["1970-01-01"]'),
]


@pytest.mark.parametrize(("cases", "with_schemas"), [(SELF_EVIDENT + ENCODED, True), (SELF_EVIDENT, False)])
def test_each_logical_type_gives_its_exact_value(home, cases, with_schemas):
    loaded = load(home, cases, with_schemas)
    assert loaded.status == "loaded", loaded.message
    assert home.rows()[0].split("|")[1:] == [case[3] for case in cases]


def test_a_timestamp_is_in_utc_for_a_field_that_wants_a_zone(home):
    load(home, [("AwareDatetime", debezium("Timestamp"), 1769351400000)])
    assert home.rows(columns="epoch_ms(c0)") == ["1769351400000"]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (("Money", {"name": DECIMAL, "parameters": {"scale": "3"}}, unscaled(1005)), "2 decimal places"),
        (("Money", CENTS, "12.50"), "base64"),
        (("Money", {"name": DECIMAL}, "BOI="), "no scale"),
        (("datetime", debezium("MicroTimestamp"), 9223372036825200000), "infinity"),
        (("datetime", debezium("NanoTimestamp"), 1769351400000000001), "microsecond"),
        (("time", debezium("MicroTime"), 90_000_000_000), "time of day"),
        (("str", {"type": "array"}, ["a"]), "several values"),
    ],
)
def test_a_value_that_does_not_fit_is_a_bad_row(home, case, words):
    load(home, [case], options="validation_error_threshold=1")
    assert (home.rows(), words in home.dlq()[0].causes) == ([], True)


@pytest.mark.parametrize(
    ("annotation", "value", "declared", "expected"),
    [
        ("Money", "BOI=", "Decimal(2)", "12.50"),
        ("Money", "1234", "String", "1234.00"),
        ("int", "BOI=", "Decimal(0)", "1250"),
        ("datetime", 1769351400000, "Timestamp", "2026-01-25 14:30:00"),
        ("time", 1_000_000, "MicroTime", "00:00:01"),
    ],
)
def test_with_no_schema_a_scale_or_a_unit_must_be_declared(home, annotation, value, declared, expected):
    cases = [(annotation, None, value)]
    rejected = load(home, cases, with_schemas=False, options="validation_error_threshold=1")
    assert rejected.status == "rejected"
    assert 'line 1, column "c0"' in rejected.message
    assert 'Debezium(types={"c0"' in rejected.message
    load(home, cases, with_schemas=False, debezium=f"types={{'c0': '{declared}'}}")
    assert home.rows() == [f"1|{expected}"]


def test_a_columns_other_values_show_that_it_is_not_base64(home):
    declare(home, "id: int; amount: Money", "validation_error_threshold=1")
    amounts = enumerate(["1234", "oops", "12.50"], 1)
    home.load(lines(*(event("c", n, {"id": n, "amount": amount}) for n, amount in amounts)), "t.jsonl")
    assert (home.rows(), home.dlq_lines()) == (["1|1234.00", "3|12.50"], [2])


@pytest.mark.parametrize(("setting", "text"), [(None, PLACEHOLDER), ("hex:6e2f61", "n/a")])
def test_the_placeholder_is_known_in_each_type(home, setting, text):
    content = text.encode()
    columns = {
        "text": ("str", "long", text),
        "binary": ("str", "AAE=", base64.b64encode(content).decode()),
        "hexed": ("str", "0001", content.hex()),
        "document": ("dict", '{"a":1}', text),
        "hstore": ("dict", {"a": "b"}, {text: text}),
        "texts": ("list[str]", ["a"], [text]),
        "numbers": ("list[int]", [1], list(content)),
        "decimals": ("list[Decimal]", [unscaled(150)], [unscaled(100 * byte) for byte in content]),
    }
    fields = "; ".join(f"{name}: {annotation}" for name, (annotation, _, _) in columns.items())
    declare(home, f"id: int; n: int; {fields}", debezium=f"placeholder={setting!r}" if setting else "")
    messages = [
        event(op, n, {"id": 1, "n": n} | {name: column[n] for name, column in columns.items()})
        for n, op in enumerate("cu", 1)
    ]
    home.load(lines(*(with_schema(each, decimals={"items": CENTS}) for each in messages)), "t.jsonl")
    assert home.rows() == ['1|2|long|AAE=|0001|{"a":1}|{"a":"b"}|["a"]|[1]|[1.50]']
