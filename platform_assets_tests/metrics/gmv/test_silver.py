import shutil
from datetime import date

import pytest

from platform_assets.metrics.gmv import checks
from platform_assets.metrics.gmv.manifest import Manifest
from platform_assets.storage.lake_files import LakeFiles
from platform_assets_tests.home import FEED_HEADERS, extra, item, purchase


def failing(built):
    return {finding.check.name: finding.count for finding in built.checks if not finding.passed}


def test_a_build_works_out_only_touched_purchases_and_rewrites_only_their_weeks(home):
    home.feed([purchase(1), purchase(2, released=date(2026, 2, 1))], [extra(1)], [item(1)])
    assert home.silver().computed == 2
    home.feed(extras=[extra(2)])
    assert home.silver().computed == 1
    assert home.names("silver/purchase_clean") == ["2026-01-05.v1.0.parquet", "2026-01-26.v2.0.parquet"]
    assert home.silver().computed == 0


def test_a_late_item_reaches_every_purchase_of_it(home):
    home.feed([purchase(1, item=5), purchase(2, item=5), purchase(3)], [extra(1)], [item(3)])
    assert failing(home.silver()) == {}
    home.feed(items=[item(5, quantity=2)])
    assert failing(home.silver()) == {"total_matches_item": 2}


@pytest.mark.parametrize("harm", ["folder", "file", "manifest"])
def test_damaged_silver_is_built_again(home, harm):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.silver()
    if harm == "folder":
        shutil.rmtree(home.data / "silver")
    else:
        next((home.data / "silver").rglob("*.parquet" if harm == "file" else "*.json")).write_text("damaged")
    assert (home.silver().entries, len(home.names("silver"))) == (1, 2)


def test_events_that_the_lifecycle_overruled_are_reported(home):
    home.feed([purchase(1), purchase(1, "INICIADA", released=None, arrived=19), purchase(2)])
    assert [row["purchase_id"] for row in home.silver().overruled.sample] == [1]


@pytest.mark.parametrize("setting", ["sequence_column: lsn", "ordering: {sequence_column: lsn}"])
def test_a_sequence_column_outranks_the_lifecycle_and_earlier_files_without_one(home, setting):
    home.feed([purchase(1, "CANCELADA", arrived=20), purchase(2)], [extra(1)], [item(1)])
    home.settings(f"gmv: {{{setting}}}")
    rows = [f"{purchase(1, amount='7.00')},12", f"{purchase(1, 'CANCELADA', arrived=12)},9"]
    home.load("\n".join([FEED_HEADERS["purchase"] + ",LSN", *rows, ""]), "purchase_lsn.csv")
    home.build()
    assert home.gmv() == ["2026-01-10,nacional,7.00", "2026-01-10,unknown,100.00"]
    home.settings("")
    home.build()
    assert home.gmv() == ["2026-01-10,unknown,100.00"]


def test_sales_that_no_day_can_show_are_reported_and_do_not_hold_gold(home):
    home.settings("gmv: {subsidiaries: [nacional, lua]}")
    home.feed(
        [purchase(1, released=date(2025, 12, 31)), purchase(2, released=None), purchase(3, released=date(2999, 1, 1))],
        [extra(1, "lua")],
        [item(1)],
    )
    home.settings("")
    wanted = {
        "released_since_start_date": 1,
        "paid_have_release_date": 1,
        "listed_subsidiaries": 1,
        "dates_not_far_ahead": 1,
    }
    assert (failing(home.silver()), home.publish().tie.passed) == (wanted, True)


@pytest.mark.parametrize(
    ("check", "harm"),
    [
        ("unique_purchases", "insert into harmed select * replace (0 as events) from harmed"),
        ("required_values", "update harmed set buyer_id = null"),
        ("values_in_domain", "update harmed set purchase_status = 'CHARGEBACK'"),
        ("ties_to_bronze", "delete from harmed"),
    ],
)
def test_each_blocking_check_fires_on_its_fault_and_holds_gold(home, check, harm):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    assert failing(home.silver()) == {}
    with home.metric() as gmv:
        lake, folder = gmv.lake, home.data / "silver"
        manifest = Manifest.read(folder)
        lake.sql.execute(f"create table harmed as {gmv.silver_rows()}; {harm}")
        (path,) = manifest.paths(folder)
        lake.sql.table("harmed").write_parquet(str(path))
        manifest.files[path.name] = path.stat().st_size
        manifest.write(LakeFiles(home.data))
    assert list(failing(home.silver())) == [check]
    assert f"Silver fails a blocking check: {check}" in str(home.publish())
    assert check in [each.name for each in checks.ON_SILVER if each.blocking]
