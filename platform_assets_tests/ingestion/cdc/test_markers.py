import json

import pytest

from platform_assets_tests.home import FEED_HEADERS, purchase
from platform_assets_tests.ingestion.cdc.events import PLACEHOLDER, event, lines, with_schema
from platform_assets_tests.ingestion.readers.test_excel import workbook
from platform_assets_tests.ingestion.readers.test_parquet import parquet

MARKERS = [
    ("Op", "U", "D"),
    ("OP", "", " d"),
    ("__op", "c", "d"),
    ("__deleted", "false", "true"),
    ("_ab_cdc_deleted_at", "", "2026-01-25T10:00:00Z"),
    ("_FIVETRAN_DELETED", "FALSE", "TRUE"),
    ("Fivetran Deleted", "0", "1"),
    ("_sdc_deleted_at", "NULL", "1769351400"),
    ("_airbyte_data", '"{""_ab_cdc_deleted_at"":null}"', '"{""_ab_cdc_deleted_at"": ""2026-01-25""}"'),
]


@pytest.mark.parametrize(("column", "unset", "deleted"), MARKERS)
def test_a_set_marker_rejects_the_file_and_an_unset_one_loads(home, column, unset, deleted):
    home.source("id: int; n: int", "validation_error_threshold=1")
    rejected = home.load(f"id,n,{column}\n1,1,{unset}\n2,,{deleted}\n")
    assert (rejected.status, home.rows()) == ("rejected", [])
    assert f'line 3, column "{column}"' in rejected.message
    assert "changes=Changes(" in rejected.message
    home.load(f"id,n,{column}\n1,1,{unset}\n")
    assert home.rows() == ["1|1"]


FLAGGED = [{"id": 1, "_fivetran_deleted": False}, {"id": 2, "_fivetran_deleted": True}]
NESTED = [{"id": 1, "_airbyte_data": {"_ab_cdc_deleted_at": at}} for at in (None, "2026-01-25")]


@pytest.mark.parametrize(
    ("kind", "name", "content", "place"),
    [
        ("JSONSource", "t.json", json.dumps(FLAGGED), "record 2"),
        ("JSONSource", "t.jsonl", lines(*NESTED), "line 2"),
        ("JSONSource", "t.jsonl", lines({"id": 1, "metadata": {"operation": "delete"}}), "line 1"),
        ("ParquetSource", "t.parquet", parquet(id=[1, 2], _fivetran_deleted=[None, True]), "record 2"),
        (
            "ParquetSource",
            "t.parquet",
            parquet(id=[1, 2], _airbyte_data=[r["_airbyte_data"] for r in NESTED]),
            "record 2",
        ),
        ("ExcelSource", "t.xlsx", workbook([["id", "_fivetran_deleted"], [1, False], [2, True]]), "row 3"),
    ],
    ids=["array", "nested", "DMS stream", "parquet", "struct", "workbook"],
)
def test_a_marker_is_seen_in_every_format(home, kind, name, content, place):
    home.source("id: int", kind=kind)
    rejected = home.load(content, name)
    assert (rejected.status, place in rejected.message, "deleted row" in rejected.message) == ("rejected", True, True)


@pytest.mark.parametrize(
    ("options", "grain"),
    [("append=True", []), ("full_replacement=True", ["id"]), ("changes=Changes(order_by='n')", ["id"])],
)
def test_a_marker_is_seen_in_every_mode(home, options, grain):
    home.source("id: int; n: int", options, grain=grain)
    assert 'deleted={"Op": "D"}' in home.load("Op,id,n\nD,1,1\n").message


@pytest.mark.parametrize("wrap", [dict, with_schema])
@pytest.mark.parametrize("message", [event("d", 2, before={"id": 1}), event("c", 1, {"id": 1})])
def test_envelopes_for_a_plain_source_get_advice_to_declare_debezium(home, wrap, message):
    home.source("id: int", kind="JSONSource")
    assert "changes=Debezium()" in home.load(lines(wrap(message)), "t.json").message


def test_a_deleted_purchase_never_reaches_gmv(home):
    home.write("p/purchase.csv", f"Op,{FEED_HEADERS['purchase']}\nI,{purchase(1)}\nD,{purchase(1)}\n")
    (checked,) = home.json("source", "check", "p/purchase.csv", exits=1)
    assert 'line 3, column "Op"' in checked["message"]
    assert 'gmv.feeds.purchase.deleted to {"Op": "D"}' in checked["message"]


def test_a_column_of_the_model_is_data(home):
    home.source("id: int; op: str; gone: bool = Field(alias='_fivetran_deleted')")
    home.load("id,Op,_fivetran_deleted\n1,D,true\n")
    assert home.rows() == ["1|D|True"]


def test_someone_elses_op_and_the_items_of_an_array_are_no_markers(home):
    home.source("id: int; first: int = Field(alias='items.0.n')", kind="JSONSource")
    home.load(lines({"id": 1, "op": "divide", "last": {"op": "d"}, "items": [{"n": 5, "__deleted": True}]}), "t.jsonl")
    assert home.rows() == ["1|5"]


def test_a_shifted_cell_or_a_repeated_header_under_a_marker_is_only_a_bad_row(home):
    home.source("id: int; name: str", "validation_error_threshold=1")
    header = "id,name,_fivetran_deleted\n"
    home.load(f"{header}1,Ana,false\n2,Silva, Bia,false\n{header}")
    assert (home.rows(), home.dlq_lines()) == (["1|Ana"], [3, 4])


def test_a_second_marker_may_only_agree_with_the_declared_one(home):
    home.source("id: int; n: int", "changes=Changes(order_by='n', deleted='__deleted')")
    home.load("id,n,__deleted,__op\n1,1,false,c\n2,2,false,c\n2,3,true,d\n")
    assert home.rows() == ["1|1"]
    for content in ("id,n,__deleted,__op\n1,4,false,d\n", "id,n,_sdc_deleted_at\n1,4,2026-01-25\n"):
        assert '"__deleted", which is declared for that, does not mark it' in home.load(content).message


def test_flattened_debezium_may_have_tombstones_but_no_placeholder(home):
    home.source("id: int; n: int; body: str", "changes=Changes(order_by='n', deleted='__deleted')", kind="JSONSource")
    row = {"id": 1, "n": 1, "body": "long", "__deleted": "false"}
    assert "1 tombstone" in home.load(lines(row, None), "t.jsonl").message
    assert "REPLICA IDENTITY FULL" in home.load(lines(row | {"n": 2, "body": PLACEHOLDER}), "t2.jsonl").message
    assert home.rows() == ["1|1|long"]
