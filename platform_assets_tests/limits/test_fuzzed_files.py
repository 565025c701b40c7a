"""Any file gives rows or a refusal, and any cell a value or a reason. Nothing else is raised."""

import json
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets import CSVSource, JSONSource, TableModel
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inference.source_file import infer
from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.staging.stage import stage
from platform_assets.warehouse.schema import Column
from platform_assets_tests.limits.pieces import made_of

CSV = made_of(
    *("id", "name", "ID", "tags", "1", "2", "3.5", "a", "Total", "#REF!", "[1]", "é", "\ufeff", "\0", "\udce9", " "),
    *(",", ",", ",", ";", "\t", "|", '"', '"', '""', "\n", "\n", "\r\n", "\r", "1,a,[]\n", "id,name,tags\n"),
    most=25,
)
JSON_SCRAPS = made_of(
    *'[]{}:,"\n\\',
    '"id":',
    '{"id":1}',
    "1",
    "-",
    "e",
    "1e99999999999999999999",
    "NaN",
    '"\\ud800"',
    "\0",
    "\udce9",
    most=8,
)
KEYS = st.sampled_from(["id", "ID", "name", "tags", "item", "", "a.b", "\ud800", "_dlq_id"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | KEYS | st.sampled_from(["[", '["\\ud800"]', "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
RECORDS = st.lists(
    st.builds(lambda id_, more: {"id": id_} | more, st.integers(0, 99), st.dictionaries(KEYS, VALUES, max_size=3)),
    max_size=3,
)


class Row(TableModel):
    id: int
    name: str | None = None
    tags: list[Any] | None = None


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed")


def written(folder, name, text):
    (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return LocalFile(name, folder / name)


def assert_accounted_for(kind, file, **options):
    source = kind(
        file_pattern="*", source_model=Row, table_name="t", grain=["id"], validation_error_threshold=1, **options
    )
    staged = stage(source, file, "", file.path.parent)
    if staged.rejection:
        assert staged.rejection.startswith(file.name)
    else:
        assert len(pl.read_parquet(staged.rows)) + staged.rows_invalid == staged.rows_read


@settings(max_examples=100)
@given(
    st.sampled_from(["", "id\n", "id,name,tags\n", "id, name\n", "id;name;\n"]),
    CSV,
    st.sampled_from(
        [
            {},
            {},
            {"encoding": "cp1252"},
            {"encoding": "utf-16"},
            {"skip_rows": 1},
            {"delimiter": " "},
            {"totals_row": "Total"},
        ]
    ),
)
def test_any_csv(folder, header, text, options):
    assert_accounted_for(CSVSource, written(folder, "t.csv", header + text), **options)


@settings(max_examples=100)
@given(RECORDS, st.sampled_from(["t.json", "t.jsonl"]), st.just("") | JSON_SCRAPS, st.integers(0, 60))
def test_any_json(folder, records, name, scraps, at):
    text = json.dumps(records) if name == "t.json" else "".join(f"{json.dumps(each)}\n" for each in records)
    assert_accounted_for(JSONSource, written(folder, name, text[:at] + scraps + text[at:]))


@settings(max_examples=25)
@given(st.tuples(st.just("t.csv"), CSV) | st.tuples(st.just("t.json"), (RECORDS | VALUES).map(json.dumps)))
def test_any_sample_gives_a_source_or_a_reason(folder, sample):
    inferred = infer(written(folder, *sample), {}, ())
    assert inferred.code if inferred.loads else inferred.remarks


CELLS = made_of(
    *"0129.,-+/: eE()'TZ",
    *("12", "31", "60", "000", "2026", "0001", "9999", "999", "Jan", "pm", "UTC", "２", "٣", "²", "\u00a0", "\n"),
    *("2026-01-25", "9999-12-31", "25/01/2026", "03/04/2026", " 23:59", ":59", "+23:59", "-99", "1,250"),
    most=6,
)
TYPES = {
    "integer": int,
    "decimal": Decimal,
    "float": float,
    "date": date,
    "timestamp": datetime,
    "time": time,
    "json": object,
}


@settings(max_examples=300)
@given(
    st.lists(CELLS, min_size=1, max_size=3),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([None, "excel", "excel1904", "%d/%m/%Y", "%Y%m%d", "%Y-%d-%m", "%d %b %y %H:%M%z"]),
)
def test_any_cell_gives_its_type_or_our_own_reason(cells, mark, date_format):
    for kind, wanted in TYPES.items():
        parser = CellParser(Column("c", kind), mark, date_format, lambda: cells)
        for cell in cells:
            with suppress(AmbiguousFormat):
                assert isinstance(value := read(parser, cell), wanted) or value.startswith(("th", "a "))


def read(parser, cell):
    try:
        return parser(cell)
    except ValueError as error:
        return str(error)
