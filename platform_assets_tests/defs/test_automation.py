"""The sensors and schedules, ticked by hand against a real instance."""

import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from platform_assets.defs.launch import open_launcher
from platform_assets.metrics.days import yesterday
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER, extra, item, purchase

GOLD = dg.AssetKey(["gold", "daily_gmv"])
START, SOLD = yesterday() - timedelta(days=5), yesterday() - timedelta(days=4)


@pytest.fixture
def daemon(home):
    home.settings(f"ingest: {{quiet_seconds: 0}}\ngmv: {{start_date: {START}}}")
    home.source(options="audit_query='select count(*) from {table}'")
    home.source(name="broken", options="audit_query='select nonsense'")
    with open_launcher(home.project) as launcher:
        yield Daemon(launcher)


def test_files_become_gold_and_late_events_restate_it_with_no_one_asking(home, daemon):
    everything = [("ingest_files", True), ("build_silver", True), ("build_gold", True)]
    assert daemon.settle() == []
    home.drop_feeds([purchase(1, released=SOLD)], [extra(1)], [item(1)])
    assert (daemon.settle(), home.gmv()) == (everything, [f"{SOLD},nacional,100.00"])
    assert daemon.settle() == []

    home.drop_feeds([purchase(1, released=SOLD + timedelta(days=2), arrived=11)])
    assert (daemon.settle(), home.gmv()) == (everything, [f"{SOLD + timedelta(days=2)},nacional,100.00"])
    records = daemon.instance.fetch_materializations(GOLD, limit=2).records
    shown = {r.partition_key: r.asset_materialization.metadata["gmv"].value for r in records}
    assert shown == {str(SOLD): "0.00", str(SOLD + timedelta(days=2)): "100.00"}
    assert len({record.run_id for record in daemon.instance.fetch_materializations(GOLD, limit=99).records}) == 2


def test_a_hold_shows_on_gold_at_once_and_the_schedule_cannot_pass_it(home, daemon):
    home.drop_feeds([purchase(1, released=SOLD)], [extra(1, "marte")], [item(1)])
    assert not daemon.run("ingest_files", daemon.tick("files_in_inbox").run_requests[0]).success
    (check,) = daemon.tick("gold_when_due").asset_events
    assert (check.check_name, check.passed) == ("not_held", False)
    assert daemon.settle() == [("build_silver", True)]
    assert "stands rejected" in daemon.tick("gold_when_due").skip_message
    result = daemon.run("build_gold", daemon.schedule(datetime.now(UTC))[0])
    assert (result.success, home.gmv(), result.get_asset_materialization_events()) == (False, [], [])


def test_a_hold_that_ends_without_changing_a_figure_stops_showing(home, daemon):
    home.drop_feeds([purchase(1, released=SOLD)], [extra(1)], [item(1)])
    daemon.settle()
    home.feed(items=[item(2)])
    assert not daemon.run("build_gold", dg.RunRequest(tags={"dagster/partition": str(SOLD)})).success
    assert daemon.settle() == [("build_silver", True), ("build_gold", True)]
    assert daemon.settle() == []


def test_the_schedule_asks_for_the_day_before_and_any_missed_in_one_run(home, daemon):
    assert daemon.schedule(datetime.now(UTC)) == []
    home.feed([purchase(1, released=SOLD)], [extra(1)], [item(1)])
    home.silver()
    assert daemon.run("build_gold", daemon.schedule(datetime.now(UTC) - timedelta(days=3))[0]).success
    (request,) = daemon.schedule(datetime.now(UTC))
    ends = [request.tags[f"dagster/asset_partition_range_{end}"] for end in ("start", "end")]
    assert ends == [str(yesterday() - timedelta(days=2)), str(yesterday())]
    crons = {each.job_name: (each.cron_schedule, each.execution_timezone) for each in daemon.defs.schedules}
    assert crons == {
        "build_silver": ("0 * * * *", "UTC"),
        "monitor_gmv": ("5 * * * *", "UTC"),
        "build_gold": ("0 9 * * *", "UTC"),
        "prune_old_records": ("30 3 * * *", "UTC"),
    }


def test_a_file_left_by_a_failed_run_is_picked_up_again(home, daemon, monkeypatch):
    home.drop(HEADER + "1,Ana,1,2026-01-25\n", "broken.csv")
    home.drop("stray", "notes.txt")
    (first,) = daemon.tick("files_in_inbox").run_requests
    assert not daemon.run("ingest_files", first).success
    assert " s. notes.txt matches no source" in daemon.tick("files_in_inbox").skip_message
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31)
    (second,) = daemon.tick("files_in_inbox").run_requests
    assert (second.run_config, second.run_key != first.run_key) == (first.run_config, True)


def test_a_run_skips_a_file_that_changed_after_the_sensor_saw_it(home, daemon):
    home.drop(HEADER + "1,Ana,1,2026-01-25\n")
    (request,) = daemon.tick("files_in_inbox").run_requests
    home.drop(HEADER + "1,Ana,1,2026-01-25\n2,Bi")
    assert daemon.run("ingest_files", request).success
    assert (home.names("inbox"), home.log()) == (["t.csv"], [])


def test_materializing_one_asset_of_a_source_records_all_that_changed(home, daemon):
    home.drop(HEADER + "1,Ana,1,2026-01-25\n")
    assert daemon.run("ingest_files", dg.RunRequest(asset_selection=[dg.AssetKey(["warehouse", "t"])])).success
    for layer in ("bronze", "dlq", "warehouse"):
        assert daemon.instance.get_latest_materialization_event(dg.AssetKey([layer, "t"]))


def test_a_missing_file_fails_its_check_until_one_loads(home):
    home.source(options="expected_by='0 9 * * *'")
    home.settings("ingest: {quiet_seconds: 0}")
    with open_launcher(home.project) as launcher:
        daemon = Daemon(launcher)
        (check,) = daemon.tick("files_on_time").asset_events
        assert (check.check_name, check.passed) == ("arrived_on_time", False)
        assert "None has ever loaded" in check.metadata["missing"].value
        assert daemon.tick("files_on_time").asset_events == []
        home.drop(HEADER)
        evaluated = daemon.run("ingest_files", dg.RunRequest()).get_asset_check_evaluations()
        assert [each.passed for each in evaluated if each.check_name == "arrived_on_time"] == [True]


def test_an_ingest_of_a_feed_leaves_the_monitors_to_their_own_job(home):
    home.settings("ingest: {quiet_seconds: 0}")
    home.drop_feeds([purchase(1)])
    with open_launcher(home.project) as launcher:
        (request,) = Daemon(launcher).tick("files_in_inbox").run_requests
        launcher.ingest(launcher.sources)
        steps = launcher.instance.get_run_step_stats(launcher.instance.get_runs()[0].run_id)
    assert {key.name for key in request.asset_check_keys} == {"files_accepted", "no_open_rows"}
    assert [step.step_key for step in steps] == ["load_files"]
