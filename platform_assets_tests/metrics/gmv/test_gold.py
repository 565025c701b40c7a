import shutil
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun, NewerFormat
from platform_assets.metrics.days import yesterday
from platform_assets.metrics.figures import GMV_LAYOUT, by_day
from platform_assets.metrics.gmv.silver import PurchaseSilver
from platform_assets.metrics.gold.publish import Held
from platform_assets.storage.parquet import write_versioned
from platform_assets_tests.home import FEED_HEADERS, extra, item, purchase

TENTH, PUBLISHED = date(2026, 1, 10), ["2026-01-10,nacional,100.00"]


@pytest.fixture
def home(home):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()
    assert home.gmv() == PUBLISHED
    return home


def read(path):
    return pq.ParquetFile(path).read()


def history(home):
    rows = [row for path in sorted((home.data / "gold_history").iterdir()) for row in read(path).to_pylist()]
    return [(row["version"], row["date"].day, row["gmv"] and str(row["gmv"])) for row in rows]


def test_each_day_has_a_file_and_one_with_no_sales_is_empty(home):
    files = {day: read(home.data / f"gold/2026-01-{day}/data.parquet") for day in (10, 11)}
    assert files[10].to_pylist() == [{"date": TENTH, "subsidiary": "nacional", "gmv": Decimal("100.00")}]
    assert (files[11].num_rows, files[11].schema) == (0, files[10].schema)


def test_a_moved_purchase_restates_both_days_and_no_other_whatever_was_asked(home):
    first, untouched = history(home), (home.data / "gold/2026-01-11/data.parquet").stat().st_mtime_ns
    home.feed([purchase(1, released=13, arrived=15)])
    result = home.build(first=TENTH, last=TENTH)
    assert [day.day for day, each in result.days.items() if each.restated] == [10, 13]
    assert history(home) == [*first, (2, 10, None), (2, 13, "100.00")]
    assert (home.data / "gold/2026-01-11/data.parquet").stat().st_mtime_ns == untouched


def test_publishing_the_same_figures_again_adds_no_version(home):
    home.feed([purchase(1, arrived=11)])
    home.build()
    assert home.names("gold_history") == ["00000001.parquet"]


def test_a_changed_setting_restates_and_history_says_under_which_rules(home):
    home.feed([purchase(1, "REEMBOLSADA", arrived=11)])
    home.settings("gmv: {refunds: exclude}")
    home.build()
    (version,) = read(home.data / "gold_history/00000002.parquet").to_pylist()
    assert (home.gmv(), version["loads"], '"refunds": "exclude"' in version["rules"]) == ([], "1-4", True)


def held(result, home):
    assert isinstance(result, Held)
    assert home.gmv() == PUBLISHED
    return str(result)


def test_gold_is_held_until_every_feed_has_loaded(tmp_path, home):
    fresh = type(home)(tmp_path / "fresh")
    fresh.feed([purchase(1)], [extra(1)])
    assert "product_item has never loaded" in str(fresh.build())
    assert fresh.gmv() == []


def test_gold_is_held_while_silver_is_behind(home):
    home.feed([purchase(2)])
    assert "Silver is behind: 1 load" in held(home.publish(), home)
    home.silver()
    home.settings("gmv: {ordering: arrival}")
    assert "the rules have changed" in held(home.publish(), home)


@pytest.mark.parametrize("answer", ["corrected", "corrected under another name first", "dismissed"])
def test_a_rejected_feed_file_holds_gold_until_it_is_answered(home, answer):
    def send(name, subsidiary):
        return home.load(f"{FEED_HEADERS['purchase_extra_info']}\n{extra(1, subsidiary, 11)}\n", name)

    first = send("purchase_extra_info_x.csv", "marte")
    send("purchase_extra_info_x.csv", "venus")
    again = send("purchase_extra_info_x.csv", "venus")
    send("purchase_extra_info_other.csv", "nacional")
    assert f"purchase_extra_info_x.csv (load {again.load_id}) stands rejected" in held(home.build(), home)
    if answer == "corrected":
        send("purchase_extra_info_x.csv", "internacional")
    elif answer == "dismissed":
        home.undo(again.load_id)
        assert f"(load {first.load_id}) stands rejected" in held(home.build(), home)
        home.undo(first.load_id)
    else:
        assert send("purchase_extra_info_x.csv", "nacional").status == "duplicate"
    assert home.build().tie.passed


def test_a_day_too_large_for_its_column_holds_gold(home):
    home.feed([purchase(2, amount="9999999999999999.99"), purchase(3, amount="0.01")])
    assert "day_totals_fit" in held(home.build(), home)


def test_figures_that_do_not_tie_are_not_published(home, monkeypatch):
    wrong = pa.Table.from_pylist([{"date": TENTH, "subsidiary": "nacional", "gmv": Decimal("100.01")}])
    monkeypatch.setattr(PurchaseSilver, "figures", lambda _: (by_day(GMV_LAYOUT, wrong), {}))
    assert "gold 100.01, silver 100.00" in held(home.publish(), home)


def test_a_day_file_that_was_edited_or_lost_is_written_again_from_history(home):
    shutil.copy(home.data / "gold/2026-01-10/data.parquet", home.data / "gold/2026-01-11/data.parquet")
    (home.data / "gold/2026-01-10/data.parquet").write_bytes(b"damaged")
    result = home.publish(first=date(2026, 1, 8), last=date(2026, 1, 8))
    assert ([day.day for day in result.days], result.tie.passed) == ([8, 10, 11], True)
    assert len(home.names("gold_history")) == 1


@pytest.mark.parametrize("day", [date(2025, 12, 31), yesterday() + timedelta(days=2)])
def test_a_day_with_no_partition_is_refused(home, day):
    with pytest.raises(ConfigError, match=str(day)):
        home.publish(first=day, last=day)


def test_a_lost_load_log_cannot_empty_published_days(home):
    home.project.warehouse.unlink()
    shutil.rmtree(home.data / "silver")
    home.feed([purchase(2)], [extra(2)], [item(2)])
    with pytest.raises(CouldNotRun, match="3 loads that the load log does not know"):
        home.silver()
    held(home.publish(), home)


def test_history_with_a_gap_or_a_newer_format_is_refused(home):
    first = home.data / "gold_history/00000001.parquet"
    write_versioned(first.with_stem("00000002"), read(first), 99)
    with pytest.raises(NewerFormat):
        home.gmv()
    first.with_stem("00000002").rename(first.with_stem("00000003"))
    with pytest.raises(CouldNotRun, match=r"00000002\.parquet is missing"):
        home.gmv()
    first.with_stem("00000003").unlink()
    first.write_bytes(first.read_bytes()[:8] + bytes(200) + first.read_bytes()[208:])
    with pytest.raises(CouldNotRun, match="could not be read"):
        home.gmv()
    first.unlink()
    with pytest.raises(CouldNotRun, match=r"00000001\.parquet is missing"):
        home.gmv()
