import pytest

from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.inference.source_file import infer
from platform_assets_tests.ingestion.cdc.events import DECIMAL, PLACEHOLDER, event, lines, unscaled, with_schema
from platform_assets_tests.ingestion.inference.test_inference import inferred_and_loaded
from platform_assets_tests.ingestion.readers.test_parquet import parquet

# Whether it is a delete, then the id, the amount and the second at which it happened.
EVENTS = [(False, 1, "15.00", 11), (False, 1, "10.00", 9), (False, 2, "20.00", 10), (True, 2, None, 12)]


def at(second):
    return f"2026-01-25 10:00:{second:02}"


def csv(header, row):
    return "".join(f"{line}\n" for line in [header, *(row(d, i, a or "", n) for d, i, a, n in EVENTS)])


def airbyte(is_delete, id_, amount, n):
    data = {"id": id_, "amount": amount, "_ab_cdc_lsn": n, "_ab_cdc_deleted_at": at(n) if is_delete else None}
    return {
        "_airbyte_raw_id": f"r{n}",
        "_airbyte_extracted_at": 5,
        "_airbyte_meta": {"changes": []},
        "_airbyte_data": data,
    }


def flattened(is_delete, id_, amount, n):
    position = {"__file": "binlog.000001", "__pos": n, "__row": 0}
    return {
        "id": id_,
        "amount": amount,
        "__op": "d" if is_delete else "u",
        "__deleted": str(is_delete).lower(),
    } | position


SAMPLES = {
    "dms.csv": (
        csv("Op,captured,id,amount", lambda d, i, a, n: f"{'D' if d else 'U'},{at(n)},{i},{a}"),
        'Changes(order_by="captured", deleted={"Op": "D"})',
    ),
    "20260125-100000123.parquet": (
        parquet(
            Op=list("UIID"),
            id=[each[1] for each in EVENTS],
            amount=[each[2] for each in EVENTS],
            AR_H_CHANGE_SEQ=[f"2026{each[3]:031}" for each in EVENTS],
        ),
        'Changes(order_by="ar_h_change_seq", deleted={"Op": "D"})',
    ),
    "airbyte.csv": (
        csv(
            "id,amount,_ab_cdc_updated_at,_ab_cdc_deleted_at",
            lambda d, i, a, n: f"{i},{a},{at(n)},{at(n) if d else ''}",
        ),
        'Changes(order_by="ab_cdc_updated_at", deleted="_ab_cdc_deleted_at")',
    ),
    "airbyte.jsonl": (
        lines(*(airbyte(*each) for each in EVENTS)),
        'Changes(order_by="ab_cdc_lsn", deleted="_airbyte_data._ab_cdc_deleted_at")',
    ),
    "fivetran.csv": (
        csv("ID,AMOUNT,_FIVETRAN_SYNCED,_FIVETRAN_DELETED", lambda d, i, a, n: f"{i},{a},{at(n)},{d}"),
        'Changes(order_by="fivetran_synced", deleted="_FIVETRAN_DELETED")',
    ),
    "singer.csv": (
        csv("id,amount,_sdc_sequence,_sdc_deleted_at", lambda d, i, a, n: f"{i},{a},{n},{at(n) if d else ''}"),
        'Changes(order_by="sdc_sequence", deleted="_sdc_deleted_at")',
    ),
    "flattened.jsonl": (
        lines(*(flattened(*each) for each in EVENTS), None),
        'Changes(order_by=["file", "pos", "row"], deleted="__deleted")',
    ),
    "wrapped.jsonl": (
        lines(*({"schema": {"type": "struct", "fields": []}, "payload": flattened(*each)} for each in EVENTS)),
        'Changes(order_by=["file", "pos", "row"], deleted="payload.__deleted")',
    ),
    "envelopes.txt": (
        lines(
            *(event("d", n, before={"id": i}) if d else event("u", n, {"id": i, "amount": a}) for d, i, a, n in EVENTS)
        ),
        "Debezium()",
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_tools_file_gets_its_mode_and_loads_rightly(home, name):
    content, changes = SAMPLES[name]
    code, rows = inferred_and_loaded(home, name, content)
    assert f"changes={changes}," in code
    assert 'grain=["id"]' in code
    assert "amount: Money" in code
    assert "Money | None" not in code
    assert "validation_error_threshold=0," in code
    assert [row.split("|")[:2] for row in rows] == [["1", "15.00"]]


def test_an_envelopes_schema_gives_the_types(home):
    schemas = {
        "id": {"type": "int32"},
        "rate": {"type": "bytes", "name": DECIMAL, "parameters": {"scale": "3"}},
        "day": {"type": "int32", "name": "io.debezium.time.Date", "optional": True},
        "seen": {"type": "int64", "name": "io.debezium.time.Timestamp"},
        "label": {"type": "string"},
    }
    row = {"id": 1, "rate": unscaled(1250), "day": 20478, "seen": 0, "label": "7"}
    messages = [event("c", 1, row), event("u", 2, row | {"label": PLACEHOLDER})]
    code, rows = inferred_and_loaded(home, "t.jsonl", lines(*(with_schema(each, **schemas) for each in messages)))
    assert ("day: dt.date | None" in code, "label: str" in code) == (True, True)
    assert rows == ["1|1.250|2026-01-25|1970-01-01 00:00:00|7"]


def test_with_no_schema_encoded_values_stay_as_they_are_and_say_so(home):
    row = {"id": 1, "total": "BOI=", "paid_at": 1769351400000000, "day": 20478}
    code, rows = inferred_and_loaded(home, "t.jsonl", lines(event("c", 1, row)))
    assert ['{"total": "Decimal(2)"}' in code, '{"paid_at": "MicroTimestamp"}' in code, "days since" in code] == [
        True
    ] * 3
    assert rows == ["1|BOI=|1769351400000000|20478"]


def test_a_tables_own_column_may_be_named_like_the_marker(home):
    _, rows = inferred_and_loaded(home, "t.csv", "id,deleted,__deleted,__lsn\n1,true,false,1\n2,false,true,2\n")
    assert rows == ["1|True|1|False"]


def test_two_inserts_of_a_key_show_that_it_is_only_part_of_the_grain(home):
    content = "Op,seq,order_id,product_id,qty\nI,1,7,1,1\nI,2,7,2,1\nI,3,8,1,1\nU,4,7,2,5\n"
    code, rows = inferred_and_loaded(home, "items.csv", content)
    assert ('grain=["order_id", "product_id"]' in code, len(rows)) == (True, 3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Op,id,name\nI,1,Ana\nD,1,Ana\n", "TimestampColumnName"),
        ('_airbyte_raw_id,_airbyte_data\na,"{""id"":1,""_ab_cdc_deleted_at"":null}"\n', "flatten"),
    ],
)
def test_events_that_no_source_could_load_rightly_get_advice_and_no_source(home, content, words):
    inferred = infer(incoming.LocalFile("t.csv", home.write("t.csv", content)), {}, ())
    assert (inferred.loads, inferred.code, words in inferred.remarks[0]) == (False, "", True)


@pytest.mark.parametrize(
    ("name", "content", "mode"),
    [
        ("t.csv", "item,amount\ncoffee,3.50\ncoffee,3.50\n", "append=True"),
        ("t.csv", "item,amount\ncoffee,3.50\ntea,2.00\n", "append=True"),
        ("t.csv", "InvoiceNo,StockCode,Quantity\n1,A,6\n1,B,6\n2,A,1\n", "append=True"),
        ("payments.csv", "customer_id,amount\n1,3.50\n2,2.00\n", "append=True"),
        ("t.csv", "id,op\n1,add\n1,D\n", "append=True"),
        ("t.csv", "item,op\ntea,\n", "append=True"),
        ("customers.csv", "customer_id,amount\n1,3.50\n2,2.00\n", 'grain=["customer_id"]'),
        ("t.csv", "order_id,line_no,qty\n1,1,6\n1,2,6\n", 'grain=["order_id", "line_no"]'),
        ("t.csv", "ticket_no,qty\n" + "".join(f"{n},1\n" for n in range(30)), 'grain=["ticket_no"]'),
    ],
)
def test_a_grain_takes_more_than_being_unique_in_the_sample(home, name, content, mode):
    code, rows = inferred_and_loaded(home, name, content)
    assert (f"    {mode}," in code, len(rows)) == (True, content.count("\n") - 1)


def test_a_file_named_by_its_date_gives_a_pattern_for_the_next_day(home):
    inferred_and_loaded(home, "2026-01-25.csv", "item,qty\ntea,1\n")
    assert home.load("item,qty\ntea,2\n", "2026-02-01.csv").status == "loaded"
