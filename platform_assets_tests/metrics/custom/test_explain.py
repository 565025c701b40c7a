"""An explanation lists the entries that came, went or changed, with their files, and sums to the difference."""

from collections import Counter
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.custom import metric as custom
from platform_assets.metrics.gold import highlights
from platform_assets_tests.commands import command
from platform_assets_tests.home import Home
from platform_assets_tests.metrics.custom.shop import (
    ELEVENTH,
    OF_LINES,
    TENTH,
    build,
    define,
    deleted,
    explained,
    order,
    send,
    worded,
)


@pytest.fixture
def home(home):
    define(home)
    send(home, "orders_1", order("a"), order("b", "5.00"))
    return home


def moved(home):
    shown_in_dagster = build(home).days[TENTH].movements
    *_, last = explained(home).movements.values()
    assert worded(last) == worded(shown_in_dagster)
    return worded(last)


@pytest.mark.parametrize(
    ("row", "lines"),
    [
        (order("c", "1.00"), ["came c web 1.00 1"]),
        (order("a", "7.00", seq=2), ["changed a web -3.00 0"]),
        (deleted("a", 2), ["went a web -10.00 -1"]),
        (order("a", day=11, seq=2), ["moved day a web -10.00 -1"]),
        (order("a", store="", seq=2), ["changed a web -10.00 -1", "changed a unknown 10.00 1"]),
    ],
)
def test_each_movement_has_the_file_and_line_behind_it_among_several_files(home, row, lines):
    build(home)
    send(home, "orders_2", order("y", day=20))
    send(home, "orders_3", order("z", day=20), row)
    send(home, "orders_4", order("x", day=20))
    assert moved(home) == [f"{line} orders_3.csv 3" for line in lines]


def test_an_undone_delete_and_an_undone_change_name_their_file(home):
    load = send(home, "orders_2", deleted("a", 2), order("b", "6.00", seq=2))
    build(home)
    home.undo(load.load_id)
    send(home, "orders_3", order("z", day=20))
    assert moved(home) == ["undone a web 10.00 1 orders_2.csv 2", "undone b web -1.00 0 orders_2.csv 3"]


@pytest.mark.parametrize(
    "query",
    [
        "select id, paid_at, store, (total * rate)::decimal(18, 2) as gross, 1 as orders from orders join rates using (currency)",
        "with r as (select distinct currency, rate from rates), o as (select * from orders) "
        "select id, paid_at, store, sum(total * rate)::decimal(18, 2) as gross, count(*) as orders from o natural join r group by all",
        "select id, paid_at, store, (total * rate)::decimal(18, 2) as gross, 1 as orders from (from orders) join rates r using (currency) "
        "union all select 'none', null, null, 0, 0 from rates where false",
    ],
)
def test_a_new_rate_is_traced_through_joins_groups_and_unions(home, query):
    define(home, query=query)
    send(home, "rates_1", "BRL,1")
    build(home)
    send(home, "rates_2", "USD,5", "BRL,2")
    send(home, "orders_2", order("z", day=20))
    assert moved(home) == ["changed a web 10.00 0 rates_2.csv 3", "changed b web 5.00 0 rates_2.csv 3"]


def test_a_row_that_was_sent_again_does_not_take_the_blame_alone(home):
    define(
        home,
        query="select id, paid_at, store, total * rate as gross, 1 as orders from orders join rates using (currency)",
    )
    send(home, "rates_1", "BRL,1")
    build(home)
    send(home, "orders_2", order("a", seq=2))
    send(home, "rates_2", "BRL,2")
    assert moved(home)[0] == "changed a web 10.000000 0 orders_2.csv, rates_2.csv"


@pytest.mark.parametrize(
    ("query", "known_line"),
    [
        ("select id, paid_at, store, total as gross, 1 as orders from orders except select '', null, '', 0, 0", None),
        # Tracing changes this one's totals, but not what the second file adds, so the build stores that with its line.
        (
            "select distinct on (columns(*)) store, paid_at, 'all' as id, 1 as gross, 1 as orders from (select store, paid_at from orders)",
            2,
        ),
    ],
)
def test_a_query_that_cannot_be_traced_still_sums_and_names_the_files_in_between(home, query, known_line):
    define(home, query=query, key=None)
    build(home)
    send(home, "orders_2", order("c", store="shop"))
    build(home)
    (line,) = (each for each in explained(home).movements[2] if each.dimensions["store"] == "shop")
    assert (line.reason, line.amounts["orders"], line.file, line.line) == ("came", 1, "orders_2.csv", known_line)


def test_with_no_key_equal_rows_are_told_apart_by_their_files(home):
    define(home, **OF_LINES)
    first = send(home, "lines_1", "2026-01-10,tea,2.00")
    build(home)
    send(home, "lines_2", "2026-01-10,tea,2.00", "2026-01-10,tea,2.00")
    assert moved(home) == [f"came 2026-01-10 tea 2.00 lines_2.csv {line}" for line in (2, 3)]
    home.undo(first.load_id)
    assert moved(home) == ["undone 2026-01-10 tea -2.00 lines_1.csv 2"]


def test_new_data_and_new_rules_in_one_version_each_get_their_own_part(home):
    build(home)
    send(home, "orders_2", order("c", "20.00"))
    define(home, query="select id, paid_at, store, total as gross, 1 as orders from orders where total > 5")
    assert moved(home) == ["came c web 20.00 1 orders_2.csv 2", "rules changed b web -5.00 -1 orders_1.csv 3"]


def test_a_correction_that_comes_with_a_widened_column_is_no_change_of_rules(home):
    define(home, query="select id, day, amount from t", date="day", dimensions=None, measures=["amount"])
    for number, (kind, row) in enumerate([("int", "1,7,20.00"), ("str", "1,A2,22.00")]):
        home.source(f"id: int; name: {kind}; amount: Money; day: date")
        home.load(f"id,name,amount,day\n{row},2026-01-10\n", f"t{number}.csv")
        lines = build(home).days[TENTH].movements
    assert worded(lines) == ["changed 1 2.00 t1.csv 2"]


def test_every_version_stays_explainable_when_dimensions_measures_key_and_source_change(home):
    build(home)
    define(
        home,
        query="select id, paid_at, currency, total * 1.000 as gross from orders",
        dimensions=["currency"],
        measures=["gross"],
    )
    assert moved(home)[:2] == [
        "rules changed a web -10.00000 -1 orders_1.csv 2",
        "rules changed a BRL 10.00000 orders_1.csv 2",
    ]
    define(home, **OF_LINES)
    send(home, "lines_1", "2026-01-10,tea,2.00")
    build(home)
    text = " ".join(command(home, "metric explain revenue 2026-01-10").split())
    assert "Version 3" in text
    assert "moved it by amount +2.00 and gross -15.00000, from 15.00000 to 2.00." in text
    assert "amount +2.00 and gross -15.00000 and orders -2 in 2 restatements" in command(
        home, "metric explain revenue 2026-01"
    )


def test_an_explanation_that_does_not_sum_to_the_figures_is_refused(home):
    build(home)
    (path,) = home.data.glob("bronze/orders/*/*.parquet")
    pq.write_table(pq.ParquetFile(path).read().slice(1), path)
    with pytest.raises(CouldNotRun, match="does not give the figures of 2026-01-10 again"):
        explained(home)


def test_a_publication_shows_the_largest_movements_or_at_least_the_files(home, monkeypatch):
    monkeypatch.setattr(highlights, "LARGEST_MOVEMENTS", 1)
    build(home)
    send(home, "orders_2", order("c", "1.00"), order("d", "9.00"), order("e", "2.00"))
    day = build(home).days[TENTH]
    assert (worded(day.movements), day.cause) == (
        ["came d web 9.00 1 orders_2.csv 3", "2 other movements 3.00 2"],
        "came: orders_2.csv; 2 other movements",
    )
    monkeypatch.setattr(custom, "REPLAYED_ROWS", 0)
    send(home, "orders_3", order("f"))
    assert build(home).days[TENTH].cause == "loaded since version 2: orders_3.csv"


events = st.tuples(
    st.sampled_from("abc"), st.sampled_from([None, 10, 11]), st.sampled_from(["web", ""]), st.integers(-1, 2)
)


@settings(max_examples=6)
@given(st.lists(st.lists(events, min_size=1, max_size=4), min_size=2, max_size=3), st.sampled_from(["id", None]))
def test_gold_equals_a_plain_sum_and_its_movements_lead_from_each_version_to_the_next(tmp_path_factory, files, key):
    home, orders, seq = Home(tmp_path_factory.mktemp("shop")), {}, 0
    define(home, key=key)
    for number, file in enumerate(files):
        rows = []
        for id_, day, store, total in file:
            seq += 1
            rows.append(order(id_, f"{total}.00", day, store, seq) if day else deleted(id_, seq))
            orders[id_] = day and (day, store or "unknown", total)
        send(home, f"orders_{number}", *rows)
        assert home.build("revenue", first=TENTH, last=ELEVENTH).tie.passed
    live = [each for each in orders.values() if each]
    groups = sorted({each[:2] for each in live})
    assert home.gold("revenue") == [
        f"2026-01-{day},{store},{sum(e[2] for e in live if e[:2] == (day, store))}.00,{sum(e[:2] == (day, store) for e in live)}"
        for day, store in groups
    ]
    for day in (TENTH, ELEVENTH):
        found = explained(home, day)
        running = Counter({store: gross for store, gross, _ in found.versions[0].figures.rows()})
        for line in (line for lines in found.movements.values() for line in lines):
            running[line.dimensions["store"]] += line.amounts["gross"]
            assert line.file
        assert running == Counter({store: Decimal(gross) for store, gross, _ in found.versions[-1].figures.rows()})
