"""A bad metric file or query is refused with its line, before any data is read."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.services.metrics.catalog import spec_of
from platform_assets_tests.commands import command, read, refusal
from platform_assets_tests.metrics.custom.shop import define, order, send

FILE = """\
# A comment.
query: |
  select id, paid_at, 'é€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€' as note,
    {select}
  from {source}
date: {date}
measures: [gross]
{more}
"""


def problem(home, select="total as gross", source="orders", date="paid_at", more=""):
    define(home)
    home.write("metrics/revenue.yml", FILE.format(select=select, source=source, date=date, more=more))
    with pytest.raises(ConfigError) as raised:
        spec_of(home.project, "revenue")
    return str(raised.value).removeprefix("metrics/revenue.yml, line ")


@pytest.mark.parametrize(
    ("given", "line", "words"),
    [
        ({"select": "totl as gross"}, 4, '"totl" not found'),
        ({"select": "total as gross gross gross"}, 4, "syntax error"),
        ({"source": "ordrs"}, 5, "no source ordrs. A query can read lines, orders"),
        ({"source": "main.orders"}, 5, "no source main.orders"),
        ({"select": "total / 3 as gross"}, 7, "cast(... as decimal(18, 2)) as gross"),
        ({"select": "store as gross"}, 7, "gross is VARCHAR"),
        ({"select": "total as net"}, 7, "the query has no column gross"),
        ({"select": "total as gross, seq as gross"}, 7, "several columns named gross"),
        ({"select": "total as gross, 1 as _day"}, 3, "a column _day of its own"),
        ({"date": "note"}, 6, "must be a date or a time"),
        ({"more": "timezone: Mars/Olympus"}, 8, "IANA"),
        ({"more": "dimension: [id]"}, 8, "dimension: no such setting"),
        ({"more": "dimensions: [version]"}, 8, "a column version of their own"),
        ({"more": "dimensions: ['lower(id)']"}, 8, "An expression goes in the query"),
        ({"more": "dimensions: [GROSS]"}, 1, "gross is listed twice"),
        ({"more": "monitors:\n  quiet_hours: 3\n  dlq_amount: 5"}, 10, "set dlq_rows"),
        ({"more": "run_hour: 9\nmonitors: {gold_by_hour: 9}"}, 1, "every day would be late"),
        ({"more": "key: [id"}, 9, "Correct the YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(home, given, line, words):
    message = problem(home, **given)
    assert (message.partition(":")[0], words in message) == (str(line), True), message


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"source": "orders; copy orders to 'out.csv'"}, "one SELECT"),
        ({"source": "(with gone as (delete from orders returning *) from gone)"}, "one SELECT"),
        ({"source": "orders, read_csv('platform.yaml')"}, "read_csv is not allowed"),
        ({"source": "orders, query('from orders')"}, "query is not allowed"),
        ({"source": "orders, 'own.csv'"}, "no source own.csv"),
        ({"source": "orders, (with \"own.csv\" as (select 1) select 1), 'own.csv'"}, "own.csv"),
        ({"select": "total as gross, getenv('HOME')"}, "getenv() does not come from the sources"),
        ({"source": "orders where paid_at < current_date"}, "current_date does not come from the sources"),
        ({"source": "orders where random() < 0.5"}, "random() does not come"),
        ({"source": "orders using sample 3"}, "a sample gives other rows"),
    ],
)
def test_a_query_cannot_write_read_outside_the_lake_or_depend_on_when_it_runs(home, monkeypatch, given, words):
    home.write("own.csv", "a\n1\n")
    monkeypatch.chdir(home.root)
    assert words in problem(home, **given)
    assert not (home.root / "out.csv").exists()


def test_a_cte_with_the_name_of_a_source_is_no_dependency_unless_it_reads_it(home):
    define(
        home,
        query="with rates as (select 2 as rate), orders as (from ORDERS) "
        "select id, paid_at, store, total * rate as gross, 1 as orders from orders, rates",
    )
    assert spec_of(home.project, "revenue").sources == ("orders",)


@pytest.mark.parametrize("name", ["gold", "net revenue"])
def test_a_name_that_cannot_be_an_assets_is_refused(home, name):
    define(home, name)
    assert "named after its file" in refusal(home, f"metric build '{name}'")


def test_a_broken_metric_stops_no_other_and_its_published_figures_can_still_be_read(home):
    define(home)
    define(home, "other")
    send(home, "orders_1", order("a"))
    home.build("revenue")
    define(home, query="select nonsense from orders")
    assert "revenue was not built. metrics/revenue.yml, line" in refusal(home, "metric build --through 2026-01-10")
    assert read(home, "metric show revenue") == read(home, "metric show other") != []
    assert "metrics/revenue.yml, line" in command(home, "doctor", exits=4)
    assert "There is no metric revenu. The metrics are gmv, other, revenue" in refusal(home, "metric show revenu")


def test_a_query_that_fails_on_a_value_names_it_and_keeps_the_figures(home):
    define(home, query="select id, paid_at, store, cast(id as int) as gross, 1 as orders from orders")
    send(home, "orders_1", order("7"))
    home.build("revenue")
    send(home, "orders_2", order("seven"))
    with pytest.raises(ConfigError, match=r"revenue\.yml, line \d+: the query failed on the data.*'seven'"):
        home.silver("revenue")
    assert home.gold("revenue") == ["2026-01-10,web,7,1"]
    assert "it is not known what would move now" in home.run("metric", "explain", "revenue", "2026-01-10").stderr


@pytest.mark.parametrize(
    ("settings", "hours"),
    [
        ({}, (9, 12)),
        ({"monitors": {"gold_by_hour": 6}}, (5, 6)),
        ({"run_hour": 14}, (14, 17)),
        ({"run_hour": 2}, (2, 12)),
    ],
)
def test_the_daily_run_always_comes_before_the_deadline(home, settings, hours):
    define(home, **settings)
    found = spec_of(home.project, "revenue").settings
    assert (found.daily_run_hour, found.deadline_hour) == hours
