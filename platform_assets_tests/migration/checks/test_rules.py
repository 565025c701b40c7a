"""Each rule fires on the defect that it is for, and none fires on a faithful copy."""

import pytest

from platform_assets.migration.checks import rules_for
from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.config.loading import outline

TABLE = """
    create table t (id int primary key, email text, code text, tier text, n int, note text, updated_at timestamp);
    insert into t select range, md5(range::text)[:12] || '@example.com', 'AB-' || (1000 + range), ['gold', 'plain'][range % 2 + 1],
        range, if(range % 2 = 0, null, 'x'), '2026-01-01'::timestamp + to_hours(range) from range(200)"""
CONFIG = """tables:
  - {name: t, pk: id, sla_freshness_hours: 24, business_rules: [{name: past, expression: "updated_at <= NOW() and n >= 0"}]}"""
LOOSE = "create or replace table t as from t"
DEFECTS = {
    "table_present": ("drop table t", "HIGH", None),
    "row_count": ("delete from t where id = 5", "HIGH", None),
    "key_present": ("create or replace table t as select * exclude id from t", "HIGH", "id"),
    "key_unique": (f"{LOOSE}; update t set id = null where id = 5", "HIGH", None),
    "null_rates": ("update t set n = null where id < 3", "MEDIUM", "n"),
    "volume": ("delete from t where id < 50", "MEDIUM", None),
    "columns_present": ("alter table t drop column note", "HIGH", "note"),
    "column_types": ("alter table t alter updated_at type date", "MEDIUM", "updated_at"),
    "null_change": ("update t set note = '' where id < 6", "MEDIUM", "note"),
    "cardinality": ("update t set n = n - n % 2", "MEDIUM", "n"),
    "distribution": ("update t set n = n + 60", "MEDIUM", "n"),
    "format_consistency": ("update t set email = replace(email, '@', ' at ') where id = 5", "MEDIUM", "email"),
    "near_duplicates": (
        "insert into t select * replace (500 as id, 'x' || email as email) from t where id = 5",
        "LOW",
        "email",
    ),
    "edit_distance": ("update t set tier = 'Gold ' where id = 4", "MEDIUM", "tier"),
    "missing_rows": ("delete from t where id = 5", "HIGH", None),
    "extra_rows": ("insert into t (id) values (500)", "HIGH", None),
    "duplicate_rows": (f"{LOOSE}; insert into t from t where id = 5", "HIGH", None),
    "cell_values": ("update t set n = 6 where id = 5", "HIGH", "n"),
    "cdc_lag": ("delete from t where id = 199", "MEDIUM", "updated_at"),
    "rule_past": ("update t set n = -1 where id = 5", "HIGH", None),
    "fresh": ("delete from t where id > 170", "HIGH", "updated_at"),
}


@pytest.fixture
def move(between):
    move = between("duckdb", "duckdb")
    move.configure(CONFIG)
    move.fill(TABLE)
    return move


def test_every_rule_runs_and_stays_quiet_on_a_faithful_copy(move):
    move.validate()
    run = move.validate()
    every = [rule.name for rule in rules_for(outline(move.config, {}).tables[0], FAMILIES)]
    assert [result.rule for result in run.results if result.passed and result.table == "t"] == every
    assert [name for name in every if name in DEFECTS] == list(DEFECTS)  # A rule in a file of its own has its own test.
    assert (run.status, run.recommendation, run.exit_code) == ("PASS", "PROCEED", 0)


@pytest.mark.parametrize("rule", DEFECTS)
def test_a_rule_fires(move, rule):
    defect, severity, column = DEFECTS[rule]
    if rule == "volume":
        move.validate()
    move.target.run(defect)
    assert move.validate(force=True).errors == []
    assert move.findings(rule) == [(rule, severity, column)]


def test_a_change_within_every_threshold_fires_only_the_exact_check(move):
    move.target.run(
        "update t set n = null, email = 'someone@else.org', code = 'ZY-9876', updated_at = updated_at - to_minutes(5) where id in (198, 199)"
    )
    move.validate()
    assert {rule for rule, *_ in move.findings()} == {"cell_values"}


def test_categories_drift_too_and_a_code_has_its_format(move):
    move.target.run("update t set tier = 'gold' where id < 100; update t set code = 'AB1005' where id = 5")
    move.validate()
    assert {("distribution", "MEDIUM", "tier"), ("format_consistency", "MEDIUM", "code")} < set(move.findings())


def test_the_sources_own_flaws_never_block_a_faithful_copy(move):
    for database in (move.source, move.target):
        database.run(
            f"{LOOSE}; insert into t from t where id < 2; update t set n = -1, email = 'junk', id = null where id = 9"
        )
    run = move.validate()
    assert sorted(move.findings()) == [("key_unique", "MEDIUM", None), ("rule_past", "MEDIUM", None)]
    assert (run.status, run.exit_code, run.not_cleared) == ("WARN", 0, None)
    assert move.validate(fail_on="MEDIUM").exit_code == 1


def test_a_rule_tells_old_breaches_from_new_ones(move):
    move.source.run("update t set n = -1 where id in (1, 2)")
    move.target.run("update t set n = -id where id in (1, 2, 3)")
    move.validate()
    found = [(each.severity, each.samples) for each in move.last.findings if each.rule == "rule_past"]
    assert found == [("HIGH", [{"key": "3"}]), ("MEDIUM", [{"key": "1"}, {"key": "2"}])]


def test_a_rule_on_another_table_is_not_excused_by_equal_rows(move):
    move.configure(
        "tables: [{name: t, pk: id, business_rules: [{name: known, expression: 'tier in (select name from tiers)'}]}]"
    )
    move.fill("create table tiers as select distinct tier as name from t", "delete from tiers where name = 'gold'")
    move.validate()
    assert move.findings() == [("rule_known", "HIGH", None), ("tables_covered", "MEDIUM", None)]


def test_a_tolerance_applies_only_when_asked_for_and_is_reported(move):
    move.configure("tables: [{name: t, pk: id}]\nthresholds: {row_count_tolerance_pct: 1, hash_algorithm: sha256}")
    move.target.run("delete from t where id = 5")
    assert (move.validate().exit_code, move.findings()) == (2, [("missing_rows", "HIGH", None)])
    assert "a tolerance of 1% allows" in str(move.report["agents"]["table_profiling"]["notes"])


def test_freshness_that_cannot_be_measured_is_no_pass(move):
    move.configure("tables: [{name: t, pk: id, sla_freshness_hours: 1, skip_columns: [updated_at]}]")
    move.validate()
    assert move.findings() == [("fresh", "MEDIUM", None)]


def test_lag_is_measured_when_the_databases_hash_their_own_rows(between):
    move = between("postgresql", "postgresql")
    move.fill(
        "create table t (id int primary key, updated_at timestamptz);"
        "insert into t select n, '2026-01-01'::timestamptz + n * interval '1 hour' from generate_series(1, 50) n",
        "delete from t where id = 50",
    )
    move.validate(agents=["reconciliation"])
    assert "changes since 2026-01-02 17:00:00" in next(
        each.message for each in move.last.findings if each.rule == "cdc_lag"
    )
