"""Each monitor of a custom metric fires on its fault, and stays quiet on an ordinary month."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from platform_assets.metrics.history import versions
from platform_assets.metrics.monitors.run import monitors_of
from platform_assets.services.metrics.monitor import watch
from platform_assets_tests.metrics.custom.shop import define, order, send

# It is 12:05 in São Paulo, just past the deadline for the 30th.
NOW, LAST = datetime(2026, 1, 31, 15, 5), 30


def month(home, last_day_has=30, total="10.00", store="web", through=LAST, bad=(), **settings):
    define(home, timezone="America/Sao_Paulo", **settings)
    rows = [order(f"{day}-{n}", day=day) for day in range(1, LAST) for n in range(29 + day % 3)]
    send(home, "orders_1", *rows, *(order(n, total, LAST, store) for n in range(last_day_has)), *bad)
    home.build("revenue", first=date(2026, 1, 1), last=date(2026, 1, through))


def firing(home, now=NOW):
    with home.metric("revenue") as metric:
        seen = watch(metric, now)
        assert [each.monitor for each in seen] == [each.name for each in monitors_of(metric.spec)]
    return {each.monitor for each in seen if not each.passed}


@pytest.mark.parametrize(
    ("fault", "fired"),
    [
        ({}, set()),
        ({"last_day_has": 5}, {"entries_as_usual", "usual_revenue"}),
        ({"total": "100.00"}, {"usual_revenue"}),
        ({"total": "100.00", "monitors": {"change_pct": 1000}}, set()),
        ({"through": LAST - 1}, {"published_on_time"}),
        ({"store": ""}, {"few_unknown"}),
        ({"bad": [order("x", "a lot")]}, {"few_rows_in_dlq"}),
    ],
)
def test_a_monitor_fires(home, fault, fired):
    month(home, **fault)
    assert firing(home) == fired


def test_the_deadline_is_in_the_metrics_time_zone(home):
    month(home, through=LAST - 1)
    assert firing(home, NOW - timedelta(minutes=10)) == set()


def test_much_restating_of_old_days_is_lateness(home, monkeypatch):
    def publishing_at(moment):
        monkeypatch.setattr(
            versions, "next_version", lambda *given: real(*given).model_copy(update={"published_at": moment})
        )

    real = versions.next_version
    publishing_at(NOW - timedelta(days=8))
    month(home)
    send(home, "orders_2", order("late", "900.00", day=5))
    publishing_at(NOW)
    home.build("revenue")
    assert firing(home) == {"entries_on_time"}


def test_a_metric_whose_sources_have_all_gone_quiet_rings(home):
    month(home)
    with home.metric("revenue") as metric:
        (load,) = metric.read_log().active
        log = replace(
            metric.read_log(), active=tuple(replace(load, loaded_at=datetime(2026, 1, day)) for day in (1, 2, 3))
        )
        assert [each.monitor for each in watch(replace(metric, read_log=lambda: log), NOW) if not each.passed] == [
            "not_quiet"
        ]
