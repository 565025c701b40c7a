"""`where`, a recheck, a limit on the rate, and business rules that are a SELECT."""

import json
import time

import polars as pl
import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.migration.snapshot.reading.read_limits import Pace

ORDERS = "create table t (id int primary key, amount decimal(10,2), day date)"
PAIRS = [("mariadb", "postgresql"), ("postgresql", "postgresql"), ("parquet", "sqlite"), ("sqlite", "duckdb")]


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_where_filters_both_sides_under_their_own_names(between, source, target):
    move = between(source, target)
    move.source.run(
        "create table t (id int primary key, amount decimal(10,2), sold date);"
        "insert into t values (1, -9, '2019-01-01'), (2, 5, '2026-01-01'), (3, 6, '2026-01-02'), (5, 1, null)"
    )
    move.target.run(f"{ORDERS}; insert into t values (2, 5, '2026-01-01'), (3, 7, '2026-01-02'), (4, -1, '2018-01-01')")
    move.configure(
        """tables:
        - name: t
          pk: id
          column_map: {sold: day}
          where: "day >= '2020-01-01'"
          business_rules:
          - {name: positive, expression: amount > 0}
          - {name: span, expression: "select count(*) as n, max(DAY), sum(amount) as total from T"}"""
    )
    assert move.differences() == [("changed", "3", "amount", "6", "7")]
    assert (move.last.tables["t"].source_rows, move.last.tables["t"].target_rows) == (2, 2)
    assert not move.findings("rule_positive")
    (total,) = [each.message for each in move.last.findings if each.rule == "rule_span"]
    assert "total is 11 in the source and 12 in the target" in total


def test_a_where_that_leaves_nothing_or_names_no_column_does_not_pass(move):
    move.fill(f"{ORDERS}; insert into t values (1, 1, '2020-01-01')")
    move.configure("tables: [{name: t, pk: id, where: id < 0}]")
    move.validate()
    assert move.findings("row_count") == [("row_count", "MEDIUM", None)]
    move.configure("tables: [{name: t, pk: id, where: nope < 0}]")
    with pytest.raises(ConfigError, match="where uses nope, which the source does not have"):
        move.validate()


def test_a_select_joins_tables_that_the_source_names_differently(between):
    move = between("mariadb", "postgresql")
    move.source.run(
        "create table Buyers (BuyerId int primary key, Vip bool); insert into Buyers values (1, true), (2, false);"
        "create table t (id int primary key, BuyerId int); insert into t values (1, 1), (2, 1), (3, 2)"
    )
    move.target.run(
        "create table users (buyer_id int primary key, vip bool); insert into users values (1, true), (2, false);"
        "create table t (id int primary key, buyer_id int); insert into t values (1, 1), (2, 1), (3, 2)"
    )
    move.configure(
        """tables:
        - {name: users, source_table: Buyers, pk: buyer_id}
        - name: t
          pk: id
          business_rules:
          - {name: vips, expression: "select count(*), bool_or(u.vip) from t join users u using (buyer_id) where vip"}
          - {name: many, expression: "select id from t"}
          - {name: broken, expression: "select sum(nope) from t"}"""
    )
    results = {each.rule: each for each in move.validate(agents=["semantic"]).results}
    assert results["rule_vips"].passed
    assert "is 2 on both sides" in results["rule_vips"].notes[0]
    assert "must give one row" in results["rule_many"].error
    assert "nope" in results["rule_broken"].error


@pytest.mark.parametrize(("source", "target"), [("mariadb", "postgresql"), ("parquet", "sqlite")])
def test_a_recheck_compares_only_the_keys_that_differed_and_never_clears(between, source, target):
    move = between(source, target)
    move.fill(
        "create table t (a int, b varchar(9), v int, primary key (a, b)); create table same (id int primary key);"
        "insert into t values (1, 'x', 1), (1, 'é', 2), (2, 'x', 3), (3, 'x', 4)",
        then="delete from t where a = 2; update t set v = 0 where b = 'é'; insert into t values (9, 'x', 9)",
    )
    move.configure("tables: [{name: t, pk: [a, b]}, {name: same, pk: id}]")
    assert len(move.differences(run_id="first")) == 3
    move.target.run("insert into t values (2, 'x', 3); delete from t where a = 9; update t set v = 0 where a = 3")
    assert move.differences(recheck="first") == [("changed", "1|é", "v", "2", "0")]
    assert move.last.plan.tables == ["t"]
    move.target.run("update t set v = 2 where b = 'é'")
    assert move.differences(recheck="first", run_id="last") == []
    assert move.last.exit_code == 0
    assert "all but the rows that differed in first" in move.last.not_cleared
    with pytest.raises(ConfigError, match="last stored no difference"):
        move.validate(recheck="last")
    with pytest.raises(ConfigError, match="another --run-id"):
        move.validate("first", recheck="first")


def test_reads_wait_for_the_rate_on_each_side(between, monkeypatch):
    waits = []
    monkeypatch.setattr(Pace, "wait", lambda _, seconds: waits.append(seconds))
    move = between("postgresql", "postgresql")
    move.fill("create table t (id int primary key); insert into t select generate_series(1, 6000)")
    assert move.differences(max_rows_per_second=10) == []
    assert [round(each, -2) for each in waits] == [600, 600]


def test_tables_share_one_rate_and_a_stop_ends_their_reads(monkeypatch):
    pace, batch = Pace(10), [pl.Series(range(1000))]
    pace.stop()
    with pytest.raises(CouldNotRun, match="stopped"):
        next(pace.applied("source", [batch]))
    waits = []
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    monkeypatch.setattr(Pace, "wait", lambda _, seconds: waits.append(seconds))
    pace = Pace(10)
    for side in ("source", "source", "target"):
        list(pace.applied(side, [batch]))
    assert waits == [100, 200, 100]


def test_a_file_is_not_compared_with_itself_through_a_url(between):
    move = between("sqlite", "sqlite")
    move.source.run(ORDERS)
    url = json.dumps({"type": "sqlalchemy", "connection_string": f"sqlite:///{move.source.path}"})
    move.config.write_text(f"source: {move.source.endpoint}\ntarget: {url}\ntables: [{{name: t, pk: id}}]")
    with pytest.raises(ConfigError, match="the same table"):
        move.validate()
