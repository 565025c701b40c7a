"""A custom metric in Dagster: its assets, its job, and what runs by itself."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from platform_assets.defs.launch import open_launcher
from platform_assets.defs.metrics import gold
from platform_assets.metrics.days import yesterday
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.metrics.custom.shop import define, send

SILVER, GOLD = dg.AssetKey(["silver", "revenue"]), dg.AssetKey(["gold", "revenue"])
START, SOLD = yesterday() - timedelta(days=6), yesterday() - timedelta(days=4)
JOINED = "select id, paid_at, store, total * rate as gross, 1 as orders from orders left join rates using (currency)"


def order(id_, currency="BRL"):
    return f"{id_},{SOLD}T03:00:00Z,web,{currency},10.00,1,false"


@pytest.fixture
def daemon(home):
    define(home, query=JOINED, start_date=START, timezone="Asia/Tokyo", run_hour=5, serve=True)
    define(home, "broken", query="select nonsense from orders")
    send(home, "rates_1", "BRL,1")
    send(home, "orders_1", order("a"))
    with open_launcher(home.project) as launcher:
        yield Daemon(launcher)


def settle(daemon):
    ran = []
    for name in ("silver_on_arrival_revenue", "gold_when_due_revenue", "gold_when_due_revenue"):
        job = daemon.defs.resolve_sensor_def(name).job_name
        ran += [(job, daemon.run(job, request).success) for request in daemon.tick(name).run_requests]
    return ran


def metadata(daemon):
    wanted = dg.AssetRecordsFilter(GOLD, asset_partitions=[str(SOLD)])
    return daemon.instance.fetch_materializations(wanted, limit=1).records[0].asset_materialization.metadata


def test_assets_carry_their_columns_upstream_sources_and_code_version(daemon):
    graph = daemon.defs.resolve_asset_graph()
    silver, daily = graph.get(SILVER), graph.get(GOLD)
    assert {key.to_user_string() for key in silver.parent_keys} == {"bronze/orders", "bronze/rates"}
    columns = [(each.name, each.type) for each in daily.metadata["dagster/column_schema"].columns]
    assert columns == [("date", "date"), ("store", "varchar"), ("gross", "decimal(38, 6)"), ("orders", "bigint")]
    assert "_day" in [each.name for each in silver.metadata["dagster/column_schema"].columns]
    assert silver.code_version == daily.code_version != graph.get(dg.AssetKey(["gold", "daily_gmv"])).code_version
    schedule = daemon.defs.resolve_schedule_def("gold_daily_revenue")
    assert (schedule.cron_schedule, schedule.execution_timezone, daily.partitions_def.timezone) == (
        "0 5 * * *",
        "Asia/Tokyo",
        "Asia/Tokyo",
    )
    failed = daemon.run("build_broken", dg.RunRequest()).get_step_failure_events()
    assert "metrics/broken.yml, line" in failed[0].step_failure_data.error.message


def test_files_become_gold_and_a_hold_a_restatement_and_its_cause_show_with_no_one_asking(home, daemon):
    both = [("refresh_revenue", True), ("build_revenue", True)]
    assert (settle(daemon), settle(daemon), home.gold("revenue")) == (both, [], [f"{SOLD},web,10.000000,1"])
    send(home, "orders_2", order("b", "USD"))
    daemon.run("refresh_revenue", daemon.tick("silver_on_arrival_revenue").run_requests[0])
    (check,) = daemon.tick("gold_when_due_revenue").asset_events
    assert (check.check_name, check.passed, settle(daemon)) == ("not_held", False, [])
    assert "id b" in daemon.tick("gold_when_due_revenue").skip_message
    send(home, "rates_2", "USD,5")
    assert settle(daemon) == both
    shown = metadata(daemon)
    assert (shown["gross"].value, shown["restated_because"].value) == ("60.000000", "came: orders_2.csv, rates_2.csv")
    assert shown["moved_by"].records[0].data["id"] == "b"
    for sensor, job in (
        ("serve_when_published_revenue", "serve_revenue"),
        ("monitors_after_gold_revenue", "monitor_revenue"),
    ):
        assert daemon.run(job, daemon.tick(sensor).run_requests[0]).success
    assert len(home.rows("daily_revenue")) == 1


@pytest.mark.parametrize("most", [400, 2])
def test_the_job_builds_silver_and_any_range_of_gold_in_one_run(daemon, monkeypatch, most):
    monkeypatch.setattr(gold, "_MOST_OUTPUT_PARTITIONS", most)
    assert daemon.run("build_revenue", dg.RunRequest(tags=gold.range_tags([START, SOLD]))).success
    assert len(daemon.instance.get_materialized_partitions(GOLD)) == 3
    assert "data:image/png" in metadata(daemon)["gross_over_time"].value


def test_the_schedule_asks_for_the_day_that_has_ended_in_the_metrics_zone(daemon):
    tick = datetime.combine(SOLD, datetime.min.time(), UTC) + timedelta(hours=20)  # 05:00 on the next day in Tokyo.
    (request,) = daemon.schedule(tick, "gold_daily_revenue")
    assert request.tags["dagster/asset_partition_range_end"] == str(SOLD)
