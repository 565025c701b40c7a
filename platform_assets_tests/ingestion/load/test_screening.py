"""A file is compared with its source's earlier loads: for a renamed column, and for stale corrections."""

import io
import json

import polars as pl
import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq import exports
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.dry_run import try_file
from platform_assets.services.sources import sources_of

COUPON = "id: int; coupon: str | None = None"
AMOUNT, LENIENT = "id: int; amount: int", "validation_error_threshold=1"


def source_of(home):
    return next(each for each in sources_of(home.project) if each.table_name == "t")


def check(home, content, name="t.csv"):
    (arrival,) = incoming.named([str(home.write(name, content))])
    with home.stores() as stores:
        return try_file(stores.warehouse, stores.lake, source_of(home), arrival)


def saved(suffix, rows):
    if suffix == "json":
        return json.dumps(rows)
    file = io.BytesIO()
    getattr(pl.DataFrame(rows), {"parquet": "write_parquet", "xlsx": "write_excel"}[suffix])(file)
    return file.getvalue()


def export(home, *changes):
    (home.root / "out").mkdir(exist_ok=True)
    path = exports.write_export(source_of(home), home.dlq(), home.root / "out", "csv")
    text = path.read_text("utf-8-sig")
    for old, new in changes:
        text = text.replace(f",{old},", f",{new},")
    return text, path.name


def test_a_renamed_column_is_rejected_until_it_is_forced_or_has_an_alias(home):
    home.source(COUPON)
    home.load("id,coupon,note\n1,SPRING,x\n")
    home.load("id,other\n")  # A file with no rows does not change what is on record.
    renamed = "id,promo code,note\n1,SUMMER,x\n"
    load = home.load(renamed)
    assert load.status == "rejected"
    assert all(word in load.message for word in ('"coupon"', '"promo code"', "AliasChoices", "--force"))
    assert check(home, renamed).message.startswith(load.message)
    assert check(home, "id,Note\n1,x\n").status == check(home, "id,coupon,new\n1,A,x\n").status == "loaded"
    assert home.rows() == ["1|SPRING"]

    forced = home.load(renamed, force=True)
    assert check(home, "id,promo code\n2,A\n").status == "loaded"
    home.undo(forced.load_id)
    assert check(home, "id,promo code\n2,A\n").status == "rejected"
    home.source('id: int; coupon: str | None = Field(None, validation_alias=AliasChoices("coupon", "promo code"))')
    home.load(renamed)
    assert home.rows() == ["1|SUMMER"]


def test_a_rename_is_noticed_after_a_load_of_an_earlier_release(home):
    home.source(f"{COUPON}; shop: str = 'eu'")
    home.load("id,coupon,note\n1,SPRING,x\n")
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update file_load_log set file_columns = null")
    assert check(home, "id,coupon,new\n1,A,x\n").status == check(home, "id,note\n1,x\n").status == "loaded"
    assert home.load("id,promo,note\n1,SUMMER,x\n").status == "rejected"


@pytest.mark.parametrize(
    ("kind", "suffix"), [("JSONSource", "json"), ("ParquetSource", "parquet"), ("ExcelSource", "xlsx")]
)
def test_a_rename_is_noticed_in_every_format(home, kind, suffix):
    home.source(COUPON, kind=kind)
    home.load(saved(suffix, [{"id": 1, "coupon": "A"}]), f"t.{suffix}")
    load = check(home, saved(suffix, [{"id": 1}, {"id": 2, "promo": "A"}]), f"t.{suffix}")
    assert load.status == "rejected"
    assert '"promo"' in load.message


def test_a_stale_export_loads_only_the_rows_that_nothing_has_overtaken(home):
    home.source(AMOUNT, LENIENT)
    home.load("id,amount\n1,one\n2,two\n3,three\n4,four\n")
    text, name = export(home, ("one", 1), ("two", 2))
    home.load("id,amount\n2,20\n3,30\n", "t2.csv")
    assert "Left out 2 stale rows" in check(home, text, name).message
    load = home.load(text, name)
    assert "line 3 (load 2)" in load.message
    assert (load.rows_read, load.rows_invalid) == (2, 1)
    assert home.rows() == ["1|1", "2|20", "3|30"]
    home.load(text.replace("1,1,", "1,11,"), name)  # The same export, amended.
    assert home.rows() == ["1|11", "2|20", "3|30"]


def test_a_row_that_fails_again_stays_as_old_as_its_file(home):
    home.source(AMOUNT, LENIENT)
    home.load("id,amount\nx,1\n")
    home.load("id,amount\n1,10\n", "t2.csv")
    home.load(*export(home))
    text, name = export(home)
    assert "Left out 1 stale row" in home.load(text.replace("\nx,", "\n1,"), name).message
    assert (home.rows(), home.dlq()) == (["1|10"], [])


@pytest.mark.parametrize(
    ("options", "grain", "later", "rows"),
    [
        ("full_replacement=True, max_delete_share=1", ["id"], "2,20,1\n3,three,1\n", ["2|20|1", "3|3|1"]),
        ('changes=Changes(order_by="v")', ["id"], "1,10,1\n2,20,0\n", ["1|10|1", "2|2|1", "3|3|1"]),
        ('append=True, same_name="replace"', [], "1,10,1\n", ["1|10|1"]),
        ('append=True, replace_by=["id"]', [], "1,10,1\n", ["1|10|1", "2|2|1", "3|3|1"]),
    ],
)
def test_a_stale_export_changes_no_newer_row_in_any_mode(home, options, grain, later, rows):
    home.source(f"{AMOUNT}; v: int", f"{LENIENT}, {options}", grain=grain)
    home.load("id,amount,v\n1,one,1\n2,two,1\n3,three,1\n")
    corrected = export(home, ("one", 1), ("two", 2), ("three", 3))
    home.load(f"id,amount,v\n{later}")
    assert "Left out" in home.load(*corrected).message
    assert home.rows() == rows


def test_a_correction_does_not_outrank_a_later_line_of_its_own_file(home):
    home.source(f"{AMOUNT}; v: int", f'{LENIENT}, changes=Changes(order_by="v")')
    home.load("id,amount,v\n1,one,1\n1,two,1\n1,3,1\n")
    home.load(*export(home, ("two", 2)))
    assert (home.rows(), home.dlq()) == (["1|3|1"], [])


def test_a_rename_is_noticed_in_debezium_events(home):
    def event(lsn, **row):
        return json.dumps({"op": "u", "after": row, "source": {"connector": "postgresql", "lsn": lsn}}) + "\n"

    home.source(COUPON, "changes=Debezium()", "JSONSource")
    assert home.load(event(1, id=1, coupon="A"), "t.jsonl").status == "loaded"
    assert 'lacks "coupon"' in check(home, event(2, id=1, promo="A"), "t.jsonl").message


def test_a_check_refuses_a_change_of_type_under_a_postgresql_view_as_a_load_does(home, running):
    home.variables(DATABASE_URL=running("postgresql").new_database())
    home.source("id: int; n: int; other: int")
    home.load("id,n,other\n1,2,3\n")
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create view report as select id, n from t")
    home.source("id: int; n: int | None; other: str")
    home.load("id,n,other\n1,,x\n")
    home.source("id: int; n: str | None; other: str")
    with pytest.raises(ConfigError, match="Drop view report") as refusal:
        check(home, "id,n,other\n1,y,x\n")
    home.drop("id,n,other\n1,y,x\n")
    assert str(refusal.value) in home.ingest().errors[0]

    for load in home.log():
        home.undo(load.load_id)
    home.source("id: int; day: date")
    with pytest.raises(ConfigError, match=r"created again .* view report"):
        check(home, "id,day\n1,2026-01-31\n")
