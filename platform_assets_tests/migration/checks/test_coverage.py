"""What a run did not look at is never passed over."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.migration.checks.results import result_of
from platform_assets.migration.config.loading import load
from platform_assets.migration.findings import DATABASE, Finding
from platform_assets.migration.reports import report
from platform_assets.migration.snapshot.reading.access import check_access
from platform_assets_tests.servers import PASSWORD

T = "create table t (id int primary key, n int); insert into t values (1, 1)"


def check(move, target, tables="[{name: t, pk: id}]"):
    move.config.write_text(f"source: {move.source.endpoint}\ntarget: {target}\ntables: {tables}")
    config = load(move.config, {})
    check_access(config, config.tables)


def test_one_table_of_twenty_is_a_warning_until_the_others_are_waived(between):
    move = between("sqlite", "sqlite")
    move.fill(T)
    move.source.run("; ".join(f"create table x{number:02} (id int)" for number in range(19)))
    move.configure("""tables: [{name: t, pk: id, skip_columns: [n]}]
agents: {structure: false}
accepted: [{table: X00, check: tables_covered, reason: archived}, {table: typo, check: tables_covered, reason: r}]""")
    run = move.validate()
    assert [(each.severity, each.count, each.waived) for each in run.findings] == [
        ("MEDIUM", 1, "archived"),
        ("MEDIUM", 18, None),
    ]
    assert (run.status, move.report["verdict"]) == (
        "WARN",
        "Go-live is cleared, with 1 warning and 1 finding waived by the config. "
        "Checked: 1 row in 1 of the source's 20 tables. "
        "Not checked: x00, x01, x02 and 16 more (not in the config); t.n (in skip_columns); "
        "structure (switched off in the config).",
    )
    assert "x18 (not in the config)" in move.report["coverage"]["not_checked"]
    assert move.report["unused_waivers"] == ["tables_covered on typo"]
    move.configure("tables: [{name: t, pk: id}]\naccepted: [{check: tables_covered, reason: next month}]")
    assert (move.validate().status, move.report["agents"]["table_profiling"]["status"]) == ("PASS", "PASS")


def test_a_waiver_names_a_table_on_either_side_or_an_object_and_never_rows(move):
    move.configure("""tables: [{name: t, source_table: old_t}, {name: u}]
accepted: [{table: old_t, check: indexes, reason: one}, {table: v, check: views, reason: two}]""")
    config = load(move.config, {})

    def reason(rule, table, column=None):
        finding = Finding(severity="MEDIUM", message="Lost.", advice="Add it.", column=column)
        return result_of(config, "structure", rule, table, [finding]).findings[0].waived

    assert [reason("indexes", "t"), reason("indexes", "u"), reason("not_null", "t")] == ["one", None, None]
    assert [reason("views", DATABASE, name) for name in ("v", "sales.v", "w")] == ["two", "two", None]
    move.configure("tables: [{name: t}]\naccepted: [{table: t, check: missing_rows, reason: few}]")
    with pytest.raises(ConfigError, match="Differences in rows never can"):
        load(move.config, {})


def test_other_schemas_are_left_out_or_named_and_the_targets_own_is_neither(between):
    move = between("duckdb", "duckdb")
    move.source.run(f"{T}; create schema b; create table b.x (id int); create schema copy; use copy; {T}")
    rest = f"target: {move.source.endpoint}\ntables: [{{name: t, schema: copy, pk: id}}]\nagents: {{structure: false}}"
    move.config.write_text(f"source: {move.source.endpoint}\n{rest}")
    assert "1 of the source's 2 tables. Not checked: b.x (not in" in report.verdict(move.validate())
    move.config.write_text(f"source: {{type: duckdb, database: ../old, schema: main}}\n{rest}")
    run = move.validate()
    assert (run.status, move.report["coverage"]["not_checked"][0]) == ("PASS", "the source's schema b (x)")


def test_grants_that_hide_a_table_and_a_column_are_named(between, running):
    move = between("mariadb", "sqlite")
    move.source.run(f"{T}; create table unseen (id int)")
    move.target.run("create table t (id int primary key); insert into t values (1)")
    name = move.source.url.rpartition("/")[2]
    reader = f"reader_{name}"[:30]
    running("mariadb").administer(
        f"create user {reader}@'127.0.0.1' identified by '{PASSWORD}'",
        f"grant select (id) on {name}.t to {reader}@'127.0.0.1'",
    )
    move.source.url = move.source.url.replace("//loader:", f"//{reader}:")
    move.configure("tables: [{name: t, pk: id}]\nagents: {structure: false}")
    verdict = report.verdict(move.validate())
    assert move.findings() == [("tables_covered", "MEDIUM", None)]
    assert "any table that the source's account has no grant on, any column of t that" in verdict


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "mongodb", "sqlite", "duckdb", "parquet"])
def test_a_table_is_not_compared_with_itself_under_another_address(between, engine):
    move = between(engine, engine)
    for database in (move.source, move.target):
        if engine == "mongodb":
            database.insert("t", [{"id": 1}])
            database.insert("u", [{"id": 1}])
        else:
            database.run(f"{T}; create table u (id int)")
    if move.source.url:
        alias = move.source.endpoint.replace("127.0.0.1", "localhost")
    else:
        link = move.source.path.with_name("link")
        link.symlink_to(move.source.path) if engine == "parquet" else link.hardlink_to(move.source.path)
        alias = move.source.endpoint.replace("../old", "../link")
    assert alias != move.source.endpoint
    with pytest.raises(ConfigError, match="t is the same table"):
        check(move, alias)
    check(move, alias, "[{name: u, source_table: t}]")
    check(move, move.target.endpoint)
