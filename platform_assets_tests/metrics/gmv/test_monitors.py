"""Each monitor fires on its fault, and stays quiet on an ordinary month and on a new project."""

import shutil
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.monitors.observation import DeadLetters
from platform_assets.metrics.monitors.run import monitors_of, observe_all
from platform_assets.services.metrics.monitor import watch
from platform_assets.services.metrics.sources import read_load_log
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.listeners import listening

NOW, LAST = datetime(2026, 1, 31, 12, 5), 30


def month(home, last_day_has=30, amount="100.00", subsidiaries=True, delay=0, through=LAST):
    sales = [
        (day * 100 + n, day) for day in range(1, LAST + 1) for n in range(last_day_has if day == LAST else 29 + day % 3)
    ]
    events = [
        purchase(id_, amount=amount if day == LAST else "100.00", released=day - delay * (day > 25), arrived=day)
        for id_, day in sales
    ]
    known = [extra(id_, arrived=day) for id_, day in sales if subsidiaries or day != LAST - 1]
    home.feed(events, known, [item(id_, arrived=day) for id_, day in sales])
    home.build(first=date(2026, 1, 1), last=date(2026, 1, through))


def firing(home, now=NOW, loaded_on=(29, 30, 31)):
    log = read_load_log(home.project, FEEDS)
    # As if each feed's load had come in parts, on these days.
    parts = [
        replace(load, loaded_at=datetime(2026, 1, day, 9), bronze_path="bronze/none/")
        for load in log.active
        for day in loaded_on
    ]
    timed = replace(log, active=(*(replace(load, loaded_at=None) for load in log.active), *parts))
    with home.metric() as gmv:
        readings = list(observe_all(replace(gmv, read_log=lambda: timed), DeadLetters({}, lambda *_: []), now))
    return {(each.monitor, each.source) for each in readings if not each.passed}


def test_an_ordinary_month_raises_nothing_until_a_feed_goes_quiet(home):
    month(home)
    assert firing(home) == set()
    assert {monitor for monitor, _ in firing(home, loaded_on=(27, 28, 29))} == {"not_quiet"}


@pytest.mark.parametrize(
    ("fault", "fired"),
    [
        ({"last_day_has": 5, "amount": "600.00"}, "usual_row_count"),
        ({"amount": "1000.00"}, "usual_gmv"),
        ({"through": LAST - 1}, "published_on_time"),
        ({"subsidiaries": False}, "few_unknown"),
        ({"delay": 5}, "events_on_time"),
    ],
)
def test_a_monitor_fires(home, fault, fired):
    month(home, **fault)
    assert {monitor for monitor, _ in firing(home)} - ({"usual_gmv"} if fired == "events_on_time" else set()) == {fired}


def test_nothing_is_late_before_the_deadline_and_thresholds_are_settings(home):
    month(home, last_day_has=5, through=LAST - 1, subsidiaries=False)
    home.settings("gmv: {monitors: {unknown_pct: 20, row_change_pct: 100}}")
    assert firing(home, NOW - timedelta(minutes=10)) == set()


def test_an_empty_day_rings_however_much_the_days_vary(home):
    month(home, last_day_has=0)
    home.settings("gmv: {monitors: {deviations: 1000}}")
    assert firing(home) == {("usual_gmv", None)}


def test_a_review_and_a_lake_that_cannot_be_read_are_incidents_of_their_own(home):
    def fired():
        with home.metric() as gmv:
            return [each.monitor for each in watch(gmv, datetime(2026, 1, 16, 13)) if not each.passed]

    home.settings("gmv: {restate: review}")
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()
    home.feed([purchase(2)])
    home.build()
    assert fired() == ["nothing_to_review"]
    shutil.rmtree(home.data / "gold_history")
    assert fired() == ["monitors_ran"]


def test_a_new_project_raises_no_alarm(home):
    home.feed([purchase(1, arrived=15)], [], [item(1)])
    home.build()
    with home.metric() as gmv:
        readings = watch(gmv, datetime(2026, 1, 16, 13))
    assert ([each for each in readings if not each.passed], len(readings)) == ([], len(monitors_of(gmv.spec)))


def test_an_incident_is_told_once_by_email_and_webhook_and_again_only_after_it_has_ended(home):
    def look():
        with home.metric() as gmv:
            return [each.message for each in watch(gmv, datetime(2026, 1, 16, 13)) if not each.passed]

    home.settings("gmv: {validation_error_threshold: 1, restate: never}")
    home.feed([purchase(1), purchase(2, status="LOST", amount="12.34")], [extra(1)], [item(1)])
    home.build()
    with listening(home) as world:
        assert [look(), look()] == [["The DLQ has 1 purchase event, for 12.34."]] * 2
        home.feed([purchase(2, amount="12.34")])
        home.silver()
        assert ["kept as published are off by +12.34" in each for each in look()] == [True]
        home.feed([purchase(3, amount="a lot")])
        assert "1 amount that cannot be read" in home.run("gmv", "monitor", exits=1).stdout
    subjects = [mail["Subject"] for _, mail in world.mailbox.received if mail["To"] == "data@example.com"]
    assert [each.split()[2] for each in subjects if "on_time" not in each] == [
        "no_money_in_dlq",
        "little_withheld",
        "no_money_in_dlq",
    ]
    assert [post.partition("\n")[0] for post in world.posts] == subjects
