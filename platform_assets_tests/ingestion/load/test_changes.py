"""Change files as DMS, Airbyte and Fivetran write them, and GMV's feeds with deletes."""

import io
import json
from datetime import datetime

import polars as pl
import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import FEED_HEADERS, purchase
from platform_assets_tests.modes import DECODED, DMS, diagnoses, exported, lake_rows, resend, table_rows

KINDS = {"csv": "CSVSource", "xlsx": "ExcelSource", "jsonl": "JSONSource", "parquet": "ParquetSource"}
LENIENT = "validation_error_threshold=1"


def written(records, suffix):
    frame, file = pl.DataFrame(records), io.BytesIO()
    writers = {"csv": frame.write_csv, "xlsx": frame.write_excel, "jsonl": frame.write_ndjson}
    writers.get(suffix, frame.write_parquet)(file)
    return file.getvalue()


@pytest.fixture
def dms(home):
    home.source("id: int; n: int; seq: int | None", f"{DMS}, {LENIENT}")
    return home


@pytest.mark.parametrize("suffix", KINDS)
@pytest.mark.parametrize(
    ("deleted", "column", "marks"),
    [
        ('{"Op": "D"}', "Op", ("U", "D")),
        ('"_fivetran_deleted"', "_fivetran_deleted", (False, True)),
        ('"_ab_cdc_deleted_at"', "_ab_cdc_deleted_at", (None, datetime(2026, 1, 9, 8))),
    ],
)
def test_each_tools_deletes_apply_in_each_format(home, suffix, deleted, column, marks):
    fields = 'id: int; n: int; synced: datetime = Field(alias="_synced")'
    home.source(fields, f'changes=Changes(order_by="_synced", deleted={deleted})', KINDS[suffix])
    early, late = datetime(2026, 1, 9, 8), datetime(2026, 1, 10, 8)
    events = {"id": [1, 2], "n": [5, None], "_synced": [late, late], column: list(marks)}
    assert home.load(written(events, suffix), f"t1.{suffix}").status == "loaded"
    snapshot = home.load(written({"id": [1, 2, 3], "n": [1, 2, 3], "_synced": [early] * 3}, suffix), f"t2.{suffix}")
    assert (table_rows(home, "id, n"), snapshot.inserted, snapshot.updated) == (["1|5", "3|3"], 1, 0)
    only_deletes = {"id": [3], "_synced": [late], column: [marks[1]]}
    assert home.load(written(only_deletes, suffix), f"t3.{suffix}").deleted == 1


def test_airbytes_nested_records_with_a_snapshot_that_has_no_position(home):
    fields = 'id: int = Field(alias="_airbyte_data.id"); lsn: int | None = Field(alias="_airbyte_data._ab_cdc_lsn")'
    home.source(fields, 'changes=Changes(order_by="lsn", deleted="_airbyte_data._ab_cdc_deleted_at")', "JSONSource")
    events = [(1, 9, None), (2, 7, "2026-01-09T08:00:00.123456789Z"), (1, None, None), (2, None, None), (3, None, None)]
    records = [{"id": id_, "_ab_cdc_lsn": lsn, "_ab_cdc_deleted_at": gone} for id_, lsn, gone in events]
    home.load("".join(json.dumps({"_airbyte_data": record}) + "\n" for record in records), "t.jsonl")
    assert table_rows(home) == ["1|9", "3|NULL"]


@pytest.mark.parametrize(
    ("deleted", "live", "gone", "unreadable"),
    [
        ('"op"', ["", "false", "0", "F"], ["TRUE", "1", "03/04/2026", "1767945600000"], ["null", "2", "0000-00-00"]),
        ('{"op": "D"}', ["", "I", "u"], ["D", " d "], ["X", "DELETE"]),
        ('{"op": False}', ["true", "1"], ["FALSE", "0"], ["maybe"]),
        ('{"op": "removed"}', ["added", ""], ["Removed"], []),
    ],
)
def test_a_marker_that_cannot_be_read_is_a_bad_row(home, deleted, live, gone, unreadable):
    home.source("id: int; seq: int", f'changes=Changes(order_by="seq", deleted={deleted}), {LENIENT}')
    home.load("id,seq,op\n" + "".join(f"{id_},1,{mark}\n" for id_, mark in enumerate(live + gone + unreadable)))
    assert home.rows(columns="id") == [str(id_) for id_ in range(len(live))]
    assert [row.bad_values for row in home.dlq()] == unreadable


def test_a_marker_may_be_a_field_of_the_model_too(home):
    home.source("id: int; seq: int; deleted_at: date | None", 'changes=Changes(order_by="seq", deleted="Deleted At")')
    home.load("id,seq,deleted_at\n1,1,\n2,1,2026-01-09\n")
    assert home.rows() == ["1|1|NULL"]


def test_a_delete_needs_its_grain_and_order_and_passes_no_other_rule(home):
    fields = """id: int
    n: PositiveInt
    seq: int | None

    @model_validator(mode="after")
    def _small(self):
        assert self.n < 10
        return self"""
    home.source(fields, f"{DMS}, {LENIENT}")
    load = home.load("Op,id,n,seq\nI,1,1,1\nI,2,2,1\nI,3,3,1\nD,1,0,2\nD,2,50,2\nD,3,3,\nD,,3,2\nU,3,50,2\n")
    assert (home.rows(), home.dlq_lines(), load.inserted) == (["3|3|1"], [7, 8, 9], 1)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_live_row_still_needs_every_column_and_an_absent_marker_is_reported(home, suffix):
    home.source("id: int; n: int | None; seq: int", DMS, KINDS[suffix])
    renamed = {"Op": ["D", "U"], "id": [1, 2], "seq": [1, 1], "count": [None, 5]}
    assert '1 column missing: "n"' in home.load(written(renamed, suffix), f"t.{suffix}").message
    snapshot = {"id": [1], "n": [1], "seq": [1]}
    assert 'no column "Op"' in home.load(written(snapshot, suffix), f"t.{suffix}").message


def test_a_bad_event_is_resolved_by_a_higher_one_and_not_by_a_lower(dms):
    dms.load("Op,id,n,seq\nU,1,x,10\nU,2,x,10\n", "t1.csv")
    dms.load("Op,id,n,seq\nU,1,1,9\nD,2,,11\n", "t2.csv")
    assert dms.dlq_lines() == [2]
    dms.undo(2)
    assert dms.dlq_lines() == [2, 3]


def test_a_corrected_delete_is_still_a_delete_and_a_corrected_event_keeps_its_rank(dms):
    dms.load("Op,id,n,seq\nI,1,1,1\nI,2,2,9\nD,1,1,x\nU,2,3,x\n")
    resend(dms, exported(dms, seq="5"))
    assert (dms.rows(), dms.dlq()) == (["2|2|9"], [])


def test_an_audit_sees_the_files_live_events(home):
    home.source(
        "id: int; n: int; seq: int", f"{DMS}, audit_query='select count(*) = count(n) and min(n) > 0 from {{table}}'"
    )
    loads = [home.load("Op,id,n,seq\n" + rows) for rows in ("I,1,1,5\nD,2,,1\n", "U,1,0,1\n", "D,1,,6\n")]
    assert ([load.status for load in loads], home.rows()) == (["loaded", "rejected", "loaded"], [])


def test_text_ranks_byte_by_byte_so_numbers_of_different_lengths_are_refused(home):
    home.source("id: int; seq: str", DMS)
    home.load("id,seq\n1,00A0\n1,0099\n2,9\n")
    assert "Declare the field as an int" in home.load("id,seq\n2,10\n").message
    assert home.rows() == ["1|00A0", "2|9"]


def test_a_row_is_held_back_until_its_unchanged_value_is_known(home):
    home.source("id: int; n: int; body: str", **DECODED)
    header = "id,n,body,_deleted,_position,_unchanged\n"
    assert "The table lacks 1 row" in home.load(header + "1,2,placeholder,,02,body\n").message
    assert (home.rows(), len(diagnoses(home, "warning"))) == ([], 1)
    home.load(header + "1,1,long,,01,\n")
    assert (home.rows(), diagnoses(home, "warning")) == (["1|2|long"], [])


def purchases(*events):
    return [dict(zip(FEED_HEADERS["purchase"].split(","), event.split(","), strict=True)) for event in events]


@pytest.mark.parametrize("suffix", KINDS)
def test_a_feed_takes_deletes_in_any_format_and_under_other_names(home, suffix):
    home.settings(
        f"gmv: {{sequence_column: lsn, validation_error_threshold: 0.5, feeds: {{purchase: "
        f"{{file_pattern: 'sales*.{suffix}', deleted: {{Op: D}}, columns: {{purchase_id: order_id}}}}}}}}"
    )
    live = purchases(purchase(1))[0] | {"Op": "I", "lsn": "1"}
    delete = dict.fromkeys(live) | {"Op": "D", "purchase_id": "1", "transaction_datetime": "2026-01-11 09:00:00"}
    events = pl.DataFrame([live, delete, delete | {"lsn": "3"}, delete | {"lsn": "x"}])
    load = home.load(written(events.rename({"purchase_id": "order_id"}), suffix), f"sales.{suffix}")
    assert (load.inserted, load.deleted, load.rows_invalid) == (3, 2, 1)
    assert resend(home, exported(home, "purchase", lsn="4"), "purchase").deleted == 1
    assert lake_rows(home, columns="purchase_id, purchase_total_value, event_sequence, _deleted", name="purchase") == [
        "1|100.00|1|False",
        "1|NULL|3|True",
        "1|NULL|4|True",
        "1|NULL|NULL|True",
    ]


def test_a_feeds_format_gives_its_pattern_and_its_options(home):
    home.settings("gmv: {feeds: {purchase: {format: json, array_path: rows}}}")
    assert home.load(json.dumps({"rows": purchases(purchase(1))}), "purchase_1.json").inserted == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("format: avro", "purchase.format: choose one of csv, excel, json, parquet"),
        ("format: parquet, delimiter: ';'", "purchase.delimiter: no such setting"),
        ("columns: {order_id: purchase_id}", "purchase.columns: the feed has no column order_id"),
        ("deleted: {a: 1, b: 2}", "purchase.deleted: name one column"),
        ("append: true", "purchase.append: a feed has no table"),
    ],
)
def test_a_feeds_bad_option_is_named(home, options, message):
    home.settings(f"gmv: {{feeds: {{purchase: {{{options}}}}}}}")
    with pytest.raises(ConfigError, match=message):
        sources_of(home.project)
