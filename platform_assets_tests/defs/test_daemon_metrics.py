"""A metric's checks under the real daemon, asked for and read as the UI does it: by GraphQL."""

import time
from contextlib import suppress
from datetime import timedelta

import requests

from platform_assets.metrics.days import days_from, yesterday
from platform_assets_tests.home import extra, item, purchase

START, SOLD = yesterday() - timedelta(days=3), yesterday() - timedelta(days=2)
GOLD = {"path": ["gold", "daily_gmv"]}
SENSOR = {
    "repositoryName": "__repository__",
    "repositoryLocationName": "platform_assets",
    "sensorName": "gold_when_due",
}
STATE = """query ($gold: AssetKeyInput!, $sensor: SensorSelector!) {
  assetNodeOrError(assetKey: $gold) { ... on AssetNode {
    partitionStats { numFailed }
    assetChecksOrError { ... on AssetChecks { checks { name executionForLatestMaterialization { status } } } }
  } }
  sensorOrError(sensorSelector: $sensor) { ... on Sensor { sensorState { ticks(statuses: [FAILURE]) { id } } } }
}"""
BACKFILL = "mutation ($it: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $it) { __typename } }"


def graphql(url, query, **variables):
    return requests.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()["data"]


def shown(url):
    state = graphql(url, STATE, gold=GOLD, sensor=SENSOR)
    gold = state["assetNodeOrError"]
    checks = gold["assetChecksOrError"]["checks"]
    return {
        "red_days": gold["partitionStats"]["numFailed"],
        "crashes": len(state["sensorOrError"]["sensorState"]["ticks"]),
        **{each["name"]: (each["executionForLatestMaterialization"] or {}).get("status") for each in checks},
    }


def wait_for(url, **wanted):
    deadline, found = time.monotonic() + 200, {}
    while time.monotonic() < deadline and not wanted.items() <= found.items():
        time.sleep(2)
        with suppress(requests.ConnectionError, KeyError):  # The server is starting.
            found = shown(url)
    assert {name: found.get(name) for name in wanted} == wanted


def test_checks_and_days_turn_red_and_green_with_no_one_asking(home, dev):
    home.settings(f"gmv: {{start_date: {START}, validation_error_threshold: 0.5}}")
    home.feed([purchase(1, released=SOLD)], [extra(1)], [item(1)])
    url = dev()
    wait_for(url, all_events_counted="SUCCEEDED", not_held="SUCCEEDED")

    (bad,) = home.feed([purchase(2, "INICIADA", released=None), purchase(3, "PAGA", "50000.00", SOLD)])
    wait_for(url, all_events_counted="FAILED", not_held="SUCCEEDED")

    (rejected,) = home.feed(extras=[extra(1, "marte")])
    wait_for(url, not_held="FAILED")
    days = [str(day) for day in days_from(START, yesterday())]
    launched = graphql(url, BACKFILL, it={"assetSelection": [GOLD], "partitionNames": days})
    assert launched["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"
    wait_for(url, red_days=len(days), not_held="FAILED", no_money_in_dlq="FAILED")

    home.run("dlq", "discard", "--source", "purchase", "--load", bad.load_id, "--by", "Ana", "--reason", "A test sale")
    home.undo(rejected.load_id)
    green = dict.fromkeys(("all_events_counted", "not_held", "ties_to_silver", "restated_as_due"), "SUCCEEDED")
    wait_for(url, red_days=0, crashes=0, **green)
    assert home.gmv() == [f"{SOLD},nacional,100.00"]
