"""What is wrong with a config or a server is named, no password is shown, and nothing is written."""

import pytest
import sqlalchemy as sa

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.connectors import mongodb
from platform_assets_tests.servers import PASSWORD, free_port

TABLE = "create table t (id int primary key, n int); insert into t values (1, 5)"


def rule(expression):
    return f'tables: [{{name: t, pk: id, business_rules: [{{name: odd, expression: "{expression}"}}]}}]'


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        ("tables: [{name: t, pk: id, primary_key: id}]", {}, "tables.0.primary_key: no such setting"),
        ("tables: []", {}, "tables: give at least one"),
        ("tables: [{name: t}, {name: t}]", {}, "two entries are named t"),
        ("tables: [{name: '${TABLE}'}]", {}, r"\$\{TABLE\}, which is not set"),
        ("tables: [{name: gone}]", {}, "has no table gone.*Its tables: t"),
        ("tables: [{name: t, pk: idd}]", {}, "neither side has a column idd"),
        ("tables: [{name: t, pk: id, skip_columns: [id]}]", {}, "key column id is skipped"),
        ("tables: [{name: t}]", {"tables": ["x"]}, "has no table x"),
        ("tables: [{name: t}]", {"agents": ["x"]}, "no agent x"),
        ("tables: [{name: t}]", {"env": "x"}, r"no file .*\.env\.x"),
        ("tables: [{name: t}]", {"run_id": "../x"}, "A run id is"),
        (rule("true); delete from t; --"), {}, "rule odd is not one SQL expression"),
        (rule("true; delete from t"), {}, "rule odd must be one SQL expression"),
        (rule("exists (with d as (delete from t returning 1) select * from d)"), {}, "rule odd"),
    ],
)
def test_a_wrong_config_or_flag_is_named(move, config, flags, message):
    move.fill(TABLE)
    move.configure(config)
    with pytest.raises(CouldNotRun, match=message):
        move.validate(**flags)


@pytest.mark.parametrize(
    ("engine", "setup", "expression"),
    [
        ("postgresql", "create function wipe() returns bool language sql as 'delete from t; select true'", "wipe()"),
        ("mariadb", "create function wipe() returns int begin delete from other; return 1; end", "wipe() = 1"),
        ("duckdb", "", "exists (select 1 from read_text('/etc/hostname'))"),
        ("sqlite", "", r"\"misspelt\" <> 0"),
        ("parquet", "", "n > (select min(n) from t)"),
    ],
)
def test_a_rule_that_cannot_run_is_no_pass_and_the_other_rules_still_run(between, engine, setup, expression):
    move = between("sqlite", engine)
    move.fill(f"{TABLE}; create table other (id int)", setup)
    move.configure(rule(expression).replace("}]}]", "}, {name: sound, expression: n > 0}]}]"))
    for _ in range(2):
        run = move.validate(force=True)
        assert ([each.rule for each in run.errors], move.findings(), run.exit_code, run.status) == (
            ["rule_odd"],
            [("tables_covered", "MEDIUM", None)],
            4,
            "FAIL",
        )
    assert (move.report["agents"]["semantic_validation"]["status"], move.report["go_live_blocked"]) == ("ERROR", True)


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "mongodb"])
@pytest.mark.parametrize("defect", ["dead", "wrong password"])
def test_a_server_that_cannot_be_reached_is_named_without_the_password(between, engine, defect, monkeypatch):
    monkeypatch.setattr(mongodb, "CONNECT_SECONDS", 1)
    move = between(engine, "sqlite")
    port = sa.make_url(move.source.url).port
    changes = {"dead": (str(port), str(free_port())), "wrong password": ("-tests@", "-hunter2@")}
    move.source.url = move.source.url.replace(*changes[defect])
    move.configure()
    with pytest.raises(CouldNotRun, match=f"The source, {engine} .*:[0-9]+/db.* cannot be opened") as refusal:
        move.validate()
    assert not [secret for secret in (PASSWORD[:10], "hunter2") if secret in str(refusal.value)]


def test_a_table_that_cannot_be_read_fails_each_of_its_checks(between):
    move = between("sqlite", "postgresql")
    move.fill(TABLE, "alter table t enable row level security, force row level security")
    run = move.validate()
    assert run.errors == [each for each in run.results if each.table == "t"]
    assert (run.exit_code, "row-level security" in run.errors[0].error) == (4, True)


def test_the_references_own_layout_works_with_its_env_files(between):
    move = between("mongodb", "postgresql")
    move.source.insert("users", [{"_id": "a", "name": "Ana"}])
    move.target.run("create schema target; create table target.users as select 'a' as id, 'Ana' as name")
    url = sa.make_url(move.target.url)
    move.home.write(".env", f"SOURCE_DB_URI={move.source.url}\nTARGET_DB_PASSWORD=stale\nTARGET_DB_USER=loader\n")
    move.home.write(".env.staging", f"TARGET_DB_PASSWORD={PASSWORD}\n")
    move.config.write_text(f"""
        migration_run_id: "run-2026-06-23"
        source: {{type: mongodb, connection_string: "${{SOURCE_DB_URI}}", database: {move.source.mongo.name}}}
        target:
          type: neon
          host: 127.0.0.1
          port: {url.port}
          user: "${{TARGET_DB_USER}}"
          password: "${{TARGET_DB_PASSWORD}}"
          database: {url.database}
          ssl: false
        tables:
          - {{name: users, pk: id, source_pk: _id, schema: "${{TARGET_DB_SCHEMA:-target}}", column_map: {{_id: id}}, skip_columns: []}}
        agents: {{semantic: true, freshness: false}}
    """)
    assert (move.validate(env="staging").exit_code, move.report["migration_run_id"]) == (0, "run-2026-06-23")
    assert not [path for path in move.home.data.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]
