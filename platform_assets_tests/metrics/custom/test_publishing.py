"""A query's entries become gold, and are held, restated, reviewed and rebuilt as GMV's purchases are."""

import shutil
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.custom.rules import EntryRules
from platform_assets.metrics.gold import restating
from platform_assets.metrics.gold.publish import Held, publish
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.metrics.gold.review import review
from platform_assets.metrics.history import proofs, provenance
from platform_assets_tests.commands import command, read
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import OF_LINES, TENTH, build, define, deleted, order, send, worded

CONVERTED = "select id, paid_at, store, cast(total * rate as decimal(18, 2)) as gross, 1 as orders from orders left join rates using (currency)"
FIRST = ["2026-01-10,web,10.00,1"]


@pytest.fixture
def home(home):
    define(home)
    send(home, "orders_1", order("a"))
    assert build(home).tie.passed
    return home


def shown(home, options=""):
    return command(home, f"metric show revenue --format csv {options}").splitlines()


def test_a_day_is_the_shops_own_even_when_the_clocks_change(home):
    define(home, timezone="America/New_York")
    times = {
        "b": "2026-03-08T04:59:59",
        "c": "2026-03-08T05:00:00",
        "d": "2026-03-09T03:59:59",
        "e": "2026-03-09T04:00:00",
    }
    send(home, "orders_2", *(f"{id_},{time}Z,,BRL,1.00,1,false" for id_, time in times.items()))
    home.build("revenue", first=date(2026, 3, 7), last=date(2026, 3, 9))
    assert home.gold("revenue")[1:] == [f"2026-03-0{day},unknown,{n}.00,{n}" for day, n in ((7, 1), (8, 2), (9, 1))]


@pytest.mark.parametrize(("time", "warned"), [("paid_at", []), ("date_trunc('day', paid_at)", ["times_not_dates"])])
def test_dates_that_have_become_times_and_so_move_a_day_are_warned_of(home, time, warned):
    query = f"select id, {time} as paid_at, store, total as gross, 1 as orders from orders"
    define(home, query=query, timezone="America/New_York")
    assert [each.check.name for each in home.silver("revenue").checks if not each.passed] == warned


def test_sums_are_exact_past_the_digits_of_a_float_and_of_pythons_decimals(home):
    define(
        home,
        query="select id, paid_at, store, total::decimal(38, 18) + 0.000000000000000001 as gross, 1 as orders from orders",
    )
    send(home, "orders_2", order("b", "9999999999999999.99"), order("c", "-0.01", store="shop"))
    assert str(build(home).days[TENTH].figures.totals["gross"]) == "10000000000000009.980000000000000003"
    assert shown(home, "--dimensions none")[1] == "2026-01-10,10000000000000009.980000000000000003,3"


def test_periods_and_dimensions_sum_the_days_and_say_when_a_period_is_not_whole(home):
    send(home, "orders_2", order("b", "2.50", day=11, store=""), order("c", "1.00", day=12))
    build(home)
    assert shown(home, "--by week --dimensions none") == [
        "date,gross,orders",
        "2026-01-05,12.50,2",
        "2026-01-12,1.00,1",
    ]
    assert shown(home, "--by year --from 2026-01-11 --dimensions STORE")[1:] == [
        "2026-01-01,unknown,2.50,1",
        "2026-01-01,web,1.00,1",
    ]
    assert read(home, "metric show revenue --to 2026-01-10") == [
        {"date": "2026-01-10", "store": "web", "gross": "10.00", "orders": 1}
    ]
    assert "months has days that are not published" in home.run("metric", "show", "revenue", "--by", "month").stderr


def test_only_the_days_touched_are_restated_and_what_readers_saw_is_kept(home):
    send(home, "orders_2", order("b", day=12))
    build(home)
    seen_at = datetime.now(UTC).isoformat()
    send(home, "orders_3", order("a", day=11, seq=2))
    result = build(home)
    assert [day.day for day, each in result.days.items() if each.restated] == [10, 11]
    assert pq.read_table(home.data / "metrics/revenue/gold_history/00000003.parquet", partitioning=None).num_rows == 2
    assert [row[:10] for row in shown(home, f"--published-at {seen_at}")[1:]] == ["2026-01-10", "2026-01-12"]


@pytest.mark.parametrize(
    ("changes", "rows", "words"),
    [
        ({}, [order("b", day=None)], "required_values found 1 row, such as: id b, paid_at NULL"),
        ({"key": "store"}, [order("b")], "unique_keys found 1 row, such as: store web, entries 2"),
        ({"query": CONVERTED}, [], "The source rates has never loaded"),
        ({}, ["b,never,web,BRL,1.00,1,false"], "orders_2.csv (load 2) stands rejected"),
        (
            {"query": "select id, paid_at, store, 9223372036854775807 as gross, 1 as orders from orders"},
            [order("b")],
            "day_totals_fit found 1 row",
        ),
    ],
)
def test_gold_is_held_with_the_entries_or_files_named(home, changes, rows, words):
    define(home, **changes)
    send(home, "orders_2", *rows)
    result = build(home)
    assert (isinstance(result, Held), words in str(result), home.gold("revenue")) == (True, True, FIRST), str(result)


def test_silver_that_is_behind_or_was_edited_holds_gold_until_it_is_built_again(home):
    (path,) = (home.data / "metrics/revenue/silver").glob("*.parquet")
    path.write_bytes(path.read_bytes().replace(b"web", b"wax"))
    assert "unchanged found 1 row" in str(home.publish(name="revenue"))
    assert (build(home).tie.passed, home.gold("revenue")) == (True, FIRST)
    send(home, "orders_2", order("b"))
    assert "Silver is behind: 1 load" in str(home.publish(name="revenue"))


def test_a_bronze_file_that_lost_rows_or_a_lost_load_log_publishes_nothing(home):
    path = home.data / send(home, "orders_2", order("b"), order("c")).bronze_path
    whole = path.read_bytes()
    pq.write_table(pq.ParquetFile(path).read().slice(1), path)
    assert "ties_to_bronze" in str(build(home))
    path.write_bytes(whole)
    assert (build(home).tie.passed, home.gold("revenue")) == (True, ["2026-01-10,web,30.00,3"])
    home.project.warehouse.unlink()
    with pytest.raises(CouldNotRun, match="2 loads that the load log does not know"):
        build(home)


def test_a_bronze_value_that_was_changed_is_held_or_at_least_reported(home):
    (path,) = home.data.glob("bronze/orders/*/*.parquet")
    rows = pq.ParquetFile(path).read()
    pq.write_table(rows.set_column(2, "store", pa.array(["wax"], rows["store"].type)), path)
    send(home, "orders_2", order("b", day=11))
    assert ("has changed since an earlier build" in str(build(home)), home.gold("revenue")) == (True, FIRST)
    shutil.rmtree(home.data / "metrics/revenue/silver")
    assert "could not be explained" in home.run("metric", "build", "--through", "2026-01-11", exits=1).stderr


def test_sums_that_do_not_equal_the_entries_are_not_published(home, monkeypatch):
    sums = EntryRules.sums
    monkeypatch.setattr(EntryRules, "sums", lambda rules, entries: sums(rules, f"{entries} where id <> 'b'"))
    send(home, "orders_2", order("b"))
    assert "do not tie to silver" in str(build(home))


def test_a_version_that_was_proved_once_is_proved_again_when_its_file_changes(home, monkeypatch):
    monkeypatch.setattr(proofs, "LEAST_BYTES", 0)
    assert home.gold("revenue") == FIRST
    with monkeypatch.context() as patched:
        patched.delattr(provenance, "digest")
        assert home.gold("revenue") == FIRST
    path = home.data / "metrics/revenue/gold_history/00000001.parquet"
    rows = pq.ParquetFile(path).read()
    pq.write_table(rows.set_column(1, "store", pc.utf8_upper(rows["store"])), path)
    with pytest.raises(CouldNotRun, match="is not what was published"):
        home.gold("revenue")


def test_a_restatement_waits_for_the_approval_of_exactly_that_change(home):
    define(home, restate="review")
    send(home, "orders_2", deleted("a", 2))
    assert (list(build(home).withheld), home.gold("revenue")) == ([TENTH], FIRST)
    with home.metric("revenue") as metric:
        found = review(metric)
        assert worded(found.movements[TENTH]) == ["went a web -10.00 -1 orders_2.csv 2"]
        publish(metric, [], approval=restating.Approval(restating.change_id(found.days), "cfo", "cancelled"))
    assert [(row["gross"], row["approved_by"]) for row in read(home, "metric history revenue 2026-01-10")] == [
        ("10.00", None),
        (None, "cfo"),
    ]


def test_a_closed_day_keeps_its_figures_and_places_when_the_columns_change(home):
    define(home, query="select id, paid_at, store, total * 1.0001 as gross, 1 as orders from orders")
    build(home)
    query = "select id, paid_at, currency, total as gross, total - 1 as net from orders"
    define(home, query=query, dimensions=["currency"], measures=["gross", "net"], closed_through="2026-01-10")
    send(home, "orders_2", order("b", day=11))
    assert list(build(home).withheld) == [TENTH]
    assert shown(home) == ["date,currency,gross,net", "2026-01-10,unknown,10.001000,", "2026-01-11,BRL,10.000000,9.00"]
    assert shown(home, "--by month --dimensions none")[1] == "2026-01-01,20.001000,"
    command(home, "doctor")


def test_every_file_is_made_again_from_bronze_under_the_rules_of_its_version(home):
    def stored():
        paths = (home.data / "metrics/revenue").glob("gold*/**/*.parquet")
        return {path.parent.name + path.name: pq.ParquetFile(path).read() for path in paths}

    undone = send(home, "orders_2", order("a", "7.00", seq=2))
    build(home)
    home.undo(undone.load_id)
    define(home, **OF_LINES)
    send(home, "lines_1", "2026-01-11,tea,2.00")
    build(home)
    before = stored()
    shutil.rmtree(home.data / "metrics")
    with home.metric("revenue") as metric:
        assert rebuild(metric).restored == [1, 2, 3]
    assert stored() == before
    shutil.rmtree(home.data / "bronze/_metric_publications")
    with home.metric("revenue") as metric:
        assert rebuild(metric).versions == 3


def test_undoing_a_load_takes_it_out_of_the_published_figures_at_once(home):
    load = send(home, "orders_2", order("b"))
    build(home)
    command(home, f"loads undo {load.load_id}")
    assert home.gold("revenue") == FIRST


def test_a_metric_over_gmvs_silver_brings_that_up_to_date_and_explains_by_its_files(home):
    query = "select purchase_id, release_date, producer_id, purchase_total_value as gmv from purchase_clean"
    define(home, query=query, key="purchase_id", date="release_date", dimensions=["producer_id"], measures=["gmv"])
    home.feed([purchase(1)], [extra(1)], [item(1)])
    build(home)
    home.feed([purchase(1, amount="99.00", arrived=12)])
    assert worded(build(home).days[TENTH].movements) == ["changed 1 9 -1.00 purchase_2.csv 2"]
    assert read(home, "sql --lake 'select s.gmv, g.producer_id from silver.revenue s, gold.revenue g'") == [
        {"gmv": "99.00", "producer_id": "9"}
    ]


def test_on_s3_the_local_copy_can_be_lost(tmp_path, home, running):
    other, bucket = type(home)(tmp_path / "on s3"), running("s3").new_bucket()
    other.variables(LAKE_PATH=f"{bucket.url}/lake", **running("s3").variables)
    define(other)
    for seq in (1, 2):
        send(other, f"orders_{seq}", order("a", f"{seq}.00", seq=seq))
        shutil.rmtree(other.project.work)
        moved = other.build("revenue", first=TENTH, last=TENTH).days[TENTH].movements
    assert worded(moved) == ["changed a web 1.00 0 orders_2.csv 2"]
    assert {key.split("/")[3] for key in bucket.listed() if "/metrics/" in key} == {"silver", "gold", "gold_history"}
    assert not (other.data / "metrics").exists()
