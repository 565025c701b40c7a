"""A metric's checks and partitions show the stored state, whatever run last touched them."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from platform_assets.defs.launch import open_launcher
from platform_assets.metrics.days import yesterday
from platform_assets.metrics.gold import highlights
from platform_assets.services.dlq.correct import Edit, write_edits
from platform_assets.services.sources import sources_of
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import define, send

GOLD, SILVER = dg.AssetKey(["gold", "daily_gmv"]), dg.AssetKey(["silver", "purchase_clean"])
START, SOLD = yesterday() - timedelta(days=3), yesterday() - timedelta(days=2)
CONSOLE = "http://127.0.0.1:4173"


@pytest.fixture
def daemon(home):
    home.settings(f"ingest: {{quiet_seconds: 0}}\ngmv: {{start_date: {START}, validation_error_threshold: 0.5}}")
    home.feed([purchase(1, released=SOLD)], [extra(1)], [item(1)])
    with open_launcher(home.project) as launcher:
        daemon = Daemon(launcher)
        daemon.settle()
        yield daemon


def report(daemon, sensor):
    events = daemon.tick(sensor).asset_events
    for event in events:
        daemon.instance.report_runless_asset_event(event)
    return [event.passed for event in events]


def check(daemon, name, asset=GOLD):
    return daemon.instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(asset, name)).evaluation


def partition(daemon, day=SOLD):
    wanted = dg.AssetRecordsFilter(GOLD, asset_partitions=[str(day)])
    (record,) = daemon.instance.fetch_materializations(wanted, limit=1).records
    return {name: entry.value for name, entry in record.asset_materialization.metadata.items()}


def materialize(daemon, day=SOLD, **config):
    run_config = {"ops": {"gold__daily_gmv": {"config": config}}}
    return daemon.run("build_gold", dg.RunRequest(run_config=run_config, tags={"dagster/partition": str(day)})).success


def test_a_row_in_the_dlq_shows_at_once_and_until_it_is_gone(home, daemon):
    assert (report(daemon, "uncounted_rows"), len(daemon.tick("monitors_after_gold").run_requests)) == ([], 1)
    (load,) = home.feed([purchase(2, released=None, status="INICIADA"), purchase(3, "PAGA", "50000.00", SOLD)])
    assert daemon.settle() == [("build_silver", True)]
    assert (report(daemon, "uncounted_rows"), report(daemon, "uncounted_rows")) == ([False], [])
    assert (
        "The DLQ has 1 event of purchase"
        in check(daemon, "all_events_counted").metadata["missing"].records[0].data["what"]
    )
    assert daemon.run("monitor_gmv", *daemon.tick("monitors_after_gold").run_requests).success
    assert (check(daemon, "no_money_in_dlq").passed, daemon.tick("monitors_after_gold").run_requests) == (False, [])
    home.undo(load.load_id)
    assert (report(daemon, "uncounted_rows"), len(daemon.tick("monitors_after_gold").run_requests)) == ([True], 1)


def test_a_corrected_row_turns_the_check_green(home, daemon):
    (load,) = home.feed([purchase(2), purchase(3, "PAGA", "50000.00", SOLD)])
    assert report(daemon, "uncounted_rows") == [False]
    (source,) = (each for each in sources_of(home.project) if each.table_name == "purchase")
    edits = {(load.load_id, 3): Edit({"purchase_status": "APROVADA"})}
    with home.stores() as stores, stores.warehouse.reading() as session:
        write_edits(session, source, edits, home.data / "inbox")
    home.ingest()
    assert report(daemon, "uncounted_rows") == [True]


def test_a_users_own_metric_counts_its_sources_rows_too(home):
    define(home, start_date=START)
    send(home, "orders_1", f"a,{SOLD}T03:00:00Z,web,BRL,10.00,1,false", f"b,{SOLD}T03:00:00Z,web,BRL,ten,1,false")
    with open_launcher(home.project) as launcher:
        assert report(Daemon(launcher), "uncounted_rows_revenue") == [False]


def test_checks_and_days_that_a_failed_run_left_red_turn_green(home, daemon):
    assert not materialize(daemon, approve="nonsense", approved_by="Ana")
    (request,) = daemon.tick("gold_when_due").run_requests
    assert (request.tags["dagster/partition"], daemon.run("build_gold", request).success) == (str(SOLD), True)
    assert (check(daemon, "ties_to_silver").passed, daemon.settle()) == (True, [])

    home.feed(items=[item(2)])
    home.silver()  # As a script does, with no run.
    assert daemon.settle() == [("build_silver", True)]


@pytest.mark.parametrize("asset", [GOLD, SILVER])
def test_nothing_starts_beside_a_backfill(home, daemon, asset):
    home.feed([purchase(2, released=SOLD)])
    run = dg.DagsterRun("__ASSET_JOB", status=dg.DagsterRunStatus.STARTED, asset_selection=frozenset({asset}))
    daemon.instance.add_run(run)
    for sensor in ("silver_on_arrival", "gold_when_due", "uncounted_rows", "monitors_after_gold"):
        assert daemon.tick(sensor).skip_message == "A run is under way."
    assert daemon.schedule(datetime.now(UTC), "gold_daily" if asset == GOLD else "silver_hourly") == []


def test_a_restated_day_keeps_its_past_and_shows_what_awaits_review(home, daemon, monkeypatch):
    home.feed([purchase(number, released=SOLD) for number in range(2, 14)])
    daemon.settle()
    restated = partition(daemon)
    assert (restated["date"], restated["restated_from"], restated["gmv"]) == (str(SOLD), "100.00", "1300.00")
    assert ("purchase_2.csv" in restated["restated_because"], "refunds" in restated["rules"]) == (True, True)
    assert restated["largest_purchases_not_shown"] == "3 more"
    assert restated["in_the_console"] == f"{CONSOLE}/metrics/gmv/days/{SOLD}"
    assert materialize(daemon)
    assert partition(daemon) == restated
    monkeypatch.setattr(highlights, "MOST_REPLAYS", 0)
    assert materialize(daemon)
    assert partition(daemon)["restated_because"] == "loaded since version 1: purchase_2.csv"

    home.settings(f"gmv: {{start_date: {START}, restate: review}}")
    (load,) = home.feed([purchase(20, released=SOLD)])
    daemon.settle()
    waiting = partition(daemon)
    assert waiting["withheld_change"] == "awaits review: by 100.00 to 1400.00"
    assert (waiting["gmv"], waiting["review"]) == ("1300.00", f"{CONSOLE}/metrics/gmv/review")
    home.undo(load.load_id)
    daemon.settle()
    assert ("withheld_change" in partition(daemon), check(daemon, "restated_as_due").passed) == (False, True)
    assert daemon.settle() == []
