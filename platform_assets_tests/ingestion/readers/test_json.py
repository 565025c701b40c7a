import gzip

import pytest

ANA = '{"id": 9007199254740993, "Name": "Ana", "amount": 900719925474099.31, "day": "2026-01-25"}'
BIA = '{"day": "25/01/2026", "amount": "1,5", "name": 42, "id": "2", "more": {"x": [1]}}'
CLEAN = ["2|42|1.50|2026-01-25", "9007199254740993|Ana|900719925474099.31|2026-01-25"]


@pytest.mark.parametrize(
    ("name", "text", "path"),
    [
        ("t.json", f"\ufeff[{ANA},\r\n{BIA}]", "item"),
        ("t.json", f'{{"meta": {{"rows": [1]}}, "data": {{"rows": [{ANA}, {BIA}], "after": []}}}}', "data.rows.item"),
        ("t.json", f'{{"pages": [{{"rows": [{ANA}]}}, {{"rows": [{BIA}]}}]}}', "pages.item.rows"),
        ("t.jsonl", f"{ANA}\r\n\r\n{BIA}", "item"),
        ("t.json", f"{ANA}\n{BIA}\n", "item"),
        ("t.jsonl", f"[{ANA},\n{BIA}]", "item"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_records_load_exactly_wherever_they_are(home, name, text, path, packed):
    home.source(kind="JSONSource", options=f"array_path={path!r}")
    load = home.load(gzip.compress(text.encode()) if packed else text, name + (".gz" if packed else ""))
    assert (home.rows(), load.message) == (CLEAN, 'Keys that the model does not have were left out: "more.x".')


def test_nested_objects_fill_flat_fields_or_stay_whole(home):
    fields = 'id: int; customer_name: str; city: str = Field(alias="customer.address.city"); '
    fields += (
        'first: int = Field(validation_alias=AliasPath("sizes", 0)); tags: list[str]; level: int | None = 3; note: str'
    )
    home.source(fields, kind="JSONSource")
    home.load(
        '[{"id": 1, "customer": {"name": "Ana", "address": {"city": "Rio"}}, "sizes": [7, 8], "tags": ["a"], "note": ""}]',
        "t.json",
    )
    assert home.rows() == ['1|Ana|Rio|7|["a"]|3|']


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.json", f"[{ANA}, {BIA}", "cut off"),
        ("t.json", f"[{ANA}] [{BIA}]", "malformed"),
        ("t.json", "", "is empty"),
        ("t.jsonl", "\n", "is empty"),
        ("t.jsonl", f"{ANA}\n{BIA[:-9]}", "line 2: the file is cut off"),
        ("t.json", f'{{"data": {{"rows": [{ANA}]}}}}', 'array_path on the source to one of "data.rows.item"'),
        ("t.json", '[{"id": 1, "name": "Ana", "day": "2026-01-25"}]', 'missing: "amount"'),
        ("t.json", f"[{ANA.replace('Ana', 'João')}]".encode("cp1252"), "encoding"),
        ("t.jsonl", ANA.replace("Ana", "João").encode("cp1252"), "encoding"),
        ("t.json", "[" + ANA.replace("Ana", r"A\ud83dna") + "]", "half of a character"),
        ("t.json", "[" + ANA.replace("Ana", r"\ud83d\u0041") + "]", "half of a character"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_trusted_is_rejected_whatever_the_threshold(home, name, text, message):
    home.source(kind="JSONSource", options="validation_error_threshold=1")
    load = home.load(text, name)
    assert (load.status, message in load.message, home.rows()) == ("rejected", True, []), load.message


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_a_damaged_record_is_a_bad_row_at_its_position(home, name):
    home.source("id: int; note: str | None = None", "validation_error_threshold=1", "JSONSource")
    records = [
        '{"id": 1}',
        '{"id": 2, "id": 3}',
        "7",
        '{"id": 4, "note": {"a": 1}}',
        '{"id": 5, "ID": 6}',
        '{"id": true}',
        '{"id": 1.5}',
    ]
    home.load(
        f"[{','.join(records)}]"
        if name == "t.json"
        else "\n".join([*records, "{oops", '{"id": 9, "note": "\\ud800"}', ""]),
        name,
    )
    assert (home.rows(), home.dlq_lines()) == (["1|NULL"], list(range(2, 8 if name == "t.json" else 10)))


def test_escapes_that_only_look_like_half_a_character_load(home):
    home.source("id: int; note: str", kind="JSONSource")
    home.load(r'[{"id": 1, "note": "\ud83d\ude00 \\ud83d"}]', "t.json")
    assert home.rows() == [r"1|😀 \ud83d"]


def test_an_empty_array_loads_no_rows(home):
    home.source(kind="JSONSource")
    assert home.load("[]", "t.json").status == "loaded"


def test_a_mistyped_optional_key_is_refused(home):
    home.source("id: int; email: str | None = None", kind="JSONSource")
    assert "may be a misspelling" in home.load('[{"id": 1, "emaill": "a"}]', "t.json").message
