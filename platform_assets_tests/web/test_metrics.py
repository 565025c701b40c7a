import csv
import io
import shutil
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from platform_assets.core.errors import Unavailable
from platform_assets.metrics.history.versions import read_history
from platform_assets.services.metrics import read
from platform_assets.services.metrics.trust import assess
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import ELEVENTH, TENTH, build, define, order, send

API, HTML = "/api/metrics/revenue", {"Accept": "text/html"}
JANUARY = {"from": "2026-01-01", "to": "2026-01-31"}


def trust(home, name="revenue", day=TENTH, now=datetime(2026, 1, 16, 23)):
    with read.open_lake(home.project, name) as lake:
        history = read_history(lake)
    found = assess.assess(home.project, name, history, [day], now)
    verdict = found.of([day])
    return verdict.status, *(found.concerns[at].kind for at in verdict.concerns)


def published_at(home):
    return read.latest_version(home.project, "revenue").published_at.isoformat()


@pytest.fixture
def shop(home):
    define(home)
    send(home, "orders_1", order("a", "100.00"), order("b", "-30.50", day=11, store="=1+1"), order("c", store="007"))
    build(home)
    return home


def test_a_figure_is_not_trusted_until_new_loads_undos_and_rules_are_published(shop):
    assert trust(shop) == ("trusted",)
    shop.drop("id,paid_at,store,currency,total,seq,gone\n" + order("d"), "orders_2.csv")
    assert trust(shop) == ("provisional", "waiting_files")
    (load,) = shop.ingest().loads
    assert trust(shop) == ("unchecked", "new_loads")
    shop.silver("revenue")
    assert (trust(shop), trust(shop, day=ELEVENTH)) == (("outdated", "not_tied"), ("trusted",))
    define(shop, closed_through="2026-01-10")
    assert trust(shop) == ("outdated", "closed")
    define(shop, restate="never")
    assert trust(shop) == ("outdated", "never_restated")
    define(shop)
    build(shop)
    assert trust(shop) == ("trusted",)
    shop.undo(load.load_id)
    assert trust(shop) == ("unchecked", "undone_loads")
    build(shop)
    define(shop, key="store", dimensions=None)
    assert trust(shop) == ("unchecked", "rules_changed")
    send(shop, "orders_3", order("e"))
    shop.silver("revenue")
    assert trust(shop) == ("unchecked", "failed_check")


def test_a_figure_is_not_trusted_over_what_is_missing_or_cannot_be_checked(shop, monkeypatch):
    assert trust(shop, day=date(2026, 1, 3)) == ("unpublished", "not_published")
    day_file = shop.data / "metrics/revenue/gold/2026-01-10/data.parquet"
    day_file.unlink()
    assert trust(shop) == ("unchecked", "day_files")
    shutil.rmtree(shop.data / "metrics/revenue/silver")
    assert "silver_behind" in trust(shop)
    send(shop, "orders_2", order("d"), order("e"), order("f", "ten"))
    build(shop)
    assert trust(shop) == ("provisional", "bad_rows")
    shop.load("no,such\n1,2\n", "orders_3.csv")
    assert "rejected_file" in trust(shop)
    with next((shop.data / "archive").rglob("orders_2*.csv")).open("a") as archived:
        archived.write(order("g"))
    assert "changed_file" in trust(shop)

    def busy(*_):
        raise Unavailable("The warehouse is busy.")

    monkeypatch.setattr(assess, "read_load_log", busy)
    assert trust(shop) == ("unchecked", "not_checked")
    define(shop, query="select nothing")
    assert trust(shop) == ("unchecked", "broken_definition")


def test_an_overdue_file_casts_doubt_on_the_days_since_the_last_one(home, monkeypatch):
    monkeypatch.setattr("platform_assets.ingestion.load.load_log.now", lambda: datetime(2026, 1, 12, 6))
    home.source(options="expected_within=timedelta(days=1)")
    home.write("metrics/sales.yml", "query: select * from t\ndate: day\nmeasures: [amount]")
    home.load("id,name,amount,day\n1,a,1.00,2026-01-10\n")
    home.build("sales")
    assert (trust(home, "sales"), trust(home, "sales", ELEVENTH)) == (("trusted",), ("provisional", "overdue"))


def test_a_bad_event_of_gmv_casts_doubt_on_the_days_that_it_could_change(home, serve):
    home.settings("gmv: {validation_error_threshold: 0.9}")
    assert "never_loaded" in trust(home, "gmv")
    loads = home.feed([purchase(1), purchase(2, released=12)], [extra(1), extra(2)], [item(1), item(2)])
    first = next(load for load in loads if load.source == "purchase")
    home.feed([purchase(3, released=13), purchase(2, amount="ten", released=11, arrived=12)])
    home.build()
    doubted = [day for day in range(10, 14) if trust(home, "gmv", date(2026, 1, day)) != ("trusted",)]
    assert doubted == [11, 12]
    web = serve()
    lines = web.get("/api/metrics/gmv/entries", **JANUARY, where="subsidiary=nacional").json()["entries"]["lines"]
    assert [(each["entry"]["purchase_id"], each["load_id"], each["line"]) for each in lines] == [
        ("1", first.load_id, 2),
        ("2", first.load_id, 3),
    ]
    assert 'href="/files/sources/purchase/bad-rows"' in web.get("/metrics/gmv").text
    home.feed([purchase(4, released=13), purchase(5, released="someday")])
    home.build()
    assert trust(home, "gmv") == ("provisional", "bad_rows")


def test_figures_equal_metric_show_and_mark_restated_and_partial_periods(shop, serve):
    send(shop, "orders_2", order("a", "70.00", seq=2))
    build(shop)
    web = serve()
    for period in ("day", "week", "month", "year"):
        rows = web.get(API, by=period, split="store").json()["rows"]
        shown = read.figures(shop.project, "revenue", period=period).rows
        found = [(row["date"], *row["dimensions"].values(), *row["amounts"].values()) for row in rows]
        assert sorted(found) == [tuple(map(str, row)) for row in shown]
    weeks = web.get(API, by="week", to="2026-01-25").json()["periods"]
    assert [(each["amounts"]["gross"], each["restated_days"], each["is_partial"]) for each in weeks] == [
        ("49.50", 1, True),
        ("0.00", 0, True),
        (None, 0, False),
    ]
    page = web.get("/metrics/revenue", to="2026-01-16").text
    assert (page.count('<rect class="gap"'), page.count("<circle"), ">-50</text>" in page) == (1, 1, True)


def test_downloads_keep_text_as_text_and_amounts_exact(shop, serve, monkeypatch):
    send(shop, "orders_2", order("d", "1234567890123456.78", day=12))
    build(shop)
    web = serve()
    text = web.get(f"{API}/download", split="store", format="csv").content.decode("utf-8-sig")
    assert [row[1:3] for row in csv.reader(io.StringIO(text))][1:] == [
        ["'007", "10.00"],
        ["web", "100.00"],
        ["'=1+1", "-30.50"],
        ["web", "1234567890123456.78"],
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(web.get(f"{API}/download", split="store").content)).active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("B2", "B4", "C4", "C5")] == [
        ("007", "s"),
        ("=1+1", "s"),
        (-30.5, "n"),
        ("1234567890123456.78", "s"),
    ]
    monkeypatch.setattr("platform_assets.core.limits.DOWNLOAD_ROWS", 3)
    assert "That is 4 rows" in web.get(f"{API}/download", split="store").json()["error"]


def test_entries_are_those_that_were_published_and_changes_add_up_by_reason(shop, serve):
    web, reported = serve(), published_at(shop)
    define(shop, closed_through="2026-01-10")
    many = send(shop, "orders_2", order("a", "1.00", seq=2), *(order(f"n{at}", day=11) for at in range(120)))
    shop.build("revenue", last=date(2026, 1, 16))
    send(shop, "orders_3", order("b", "5.00", day=11, seq=2))
    pages = [web.get(f"{API}/entries", **JANUARY, page=page).json() for page in (1, 2)]
    lines = [line for page in pages for line in page["entries"]["lines"]]
    assert pages[0]["published"] == pages[0]["entries"]["total"] == {"gross": "1279.50", "orders": "123"}
    assert (len(lines), sum(Decimal(line["amounts"]["gross"]) for line in lines)) == (123, Decimal("1279.50"))
    assert (lines[0]["file"], lines[-1]["load_id"]) == ("orders_1.csv", many.load_id)
    build(shop)
    found = web.get(f"{API}/changes", since=reported, reason="changed").json()
    assert [found[key]["gross"] for key in ("was", "now", "change")] == ["79.50", "1315.00", "1235.50"]
    assert {each["reason"]: each["change"]["gross"] for each in found["reasons"]} == {
        "came": "1200.00",
        "changed": "35.50",
    }
    assert (found["new_days"], {line["file"] for line in found["entries"]["lines"]}) == (1, {"orders_3.csv"})
    assert "Closed" in web.get("/metrics/revenue/review").text


def test_only_an_approver_approves_and_only_the_change_that_was_shown(shop, people, serve):
    define(shop, restate="review")
    web = serve()

    def change(file, total, seq):
        send(shop, file, order("a", total, seq=seq))
        build(shop)
        return web.get(f"{API}/review", "rita-secret").json()["change_id"]

    stale, current = change("orders_2", "70.00", 2), change("orders_3", "60.00", 3)
    assert trust(shop) == ("outdated", "awaits_review")

    def approve(key, change_id=current, reason="-credit note"):
        return web.post(f"{API}/approve", key, change_id=change_id, reason=reason).status_code

    assert [approve(key) for key in (None, "rita-secret", "carl-secret")] == [401, 403, 403]
    assert [approve("abe-secret", stale), approve("abe-secret", reason=" ")] == [409, 422]
    assert [approve("abe-secret"), approve("abe-secret")] == [200, 409]
    latest, _ = web.get(f"{API}/days/2026-01-10", "rita-secret").json()["versions"]
    assert (latest["approved_by"], latest["approval_reason"], latest["change"]["gross"]) == (
        "Abe",
        "-credit note",
        "-40.00",
    )


def test_every_page_answers_helpfully_to_an_empty_metric_and_to_odd_requests(shop, serve):
    web = serve()
    pages = ("", "/days/2026-01-10", "/days/9999-12-31", "/review", "/changes", "/changes?since=2026-01-01T00:00")
    pages += ("/entries?from=2026-01-09&to=2026-01-09", "?from=0001-01-01&to=9999-12-31&by=year&page=9", "?from=&to=")
    for path in (f"/metrics/{name}{page}" for name in ("gmv", "revenue") for page in pages):
        assert web.get(path, headers=HTML).status_code == 200, path
    odd = ("?split=x", "?where=x", "?from=2026-02-01&to=2026-01-01", "/changes?since=2999-01-01T00:00", "/entries")
    assert {web.get(API + query).status_code for query in odd} == {422}
    assert web.get("/metrics/nothing", headers=HTML).status_code == 404
    define(shop, query="select nothing")
    assert [each["status"] for each in web.get("/api/metrics").json()] == ["unpublished", "unchecked"]
    assert "79.50" in web.get("/metrics/revenue").text
