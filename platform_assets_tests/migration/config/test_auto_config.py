"""From two connections to a config."""

import json

import pytest
import yaml

from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.auto_config import discover
from platform_assets.services.migration.configs import find_config
from platform_assets_tests.servers import PASSWORD


def discovered(move, variables, include=(), exclude=()):
    move.home.variables(**variables)
    text, _ = discover(variables, None, include, exclude, move.home.root)
    move.config.write_text(text)
    return {each["name"]: each for each in yaml.safe_load(text)["tables"]}, text


def test_chinook_is_paired_from_two_connection_strings_and_has_one_cause(chinook):
    move, names = chinook
    move.home.variables(SOURCE_DB_URI=f"sqlite:///{move.source.path}", TARGET_DB_URI=move.target.url)
    summary = json.loads(move.home.run("validate", "--auto", "--ci", "--auto-config-out", "found.yml", exits=2).stdout)
    text = (move.home.root / "found.yml").read_text()
    tables = {each["name"]: each for each in yaml.safe_load(text)["tables"]}
    assert (sorted(tables), tables["playlist_track"]["pk"], PASSWORD in text) == (
        names,
        ["playlist_id", "track_id"],
        False,
    )
    assert (tables["invoice_line"]["source_table"], tables["invoice_line"]["column_map"]["UnitPrice"]) == (
        "InvoiceLine",
        "unit_price",
    )
    report = json.loads((move.home.data / "reports" / f"{summary['run_id']}.json").read_text())
    assert [(each["description"], each["count"]) for each in report["causes"]] == [("A trailing space was trimmed", 8)]
    assert report["agents"]["column_profiling"]["status"] == "PASS"


def test_renames_are_paired_and_what_is_left_is_a_finding(between):
    move = between("duckdb", "duckdb")
    move.source.run(
        """create table Categories as select range as cat_no, 'n' || range as label, 'f' || range as f, 'l' || range as l from range(20);
        alter table Categories add primary key (cat_no); create table tbl_x1 as select 1 as id, 2 as a, 3 as b;
        create table "lost ${HOME}" (id int); create table audit (id int)"""
    )
    move.target.run(
        """create table category as select range as id, 'n' || range as title, 'f' || range || ' l' || range as who from range(20);
        alter table category add primary key (id); create table things as select 1 as id, 2 as a, 3 as b; create table stray (n int)"""
    )
    variables = {"SOURCE_DB_NAME": "old", "SOURCE_DB_TYPE": "duckdb", "TARGET_DB_URI": "duckdb:///new"}
    tables, text = discovered(move, variables, exclude=["AUDIT"])
    assert (tables["category"]["column_map"], tables["things"]["source_table"]) == (
        {"cat_no": "id", "label": "title"},
        "tbl_x1",
    )
    assert ("A guess" in text, "type: merge" in text, '# Left out: ["audit"]' in text) == (True, True, True)
    move.validate(force=True)
    assert [(each.table, each.severity) for each in move.last.findings] == [
        ("lost ${HOME}", "HIGH"),
        ("stray", "MEDIUM"),
        ("(database)", "MEDIUM"),
    ]
    assert (list(discovered(move, variables, include=["category"])[0]), move.validate().status) == (
        ["category"],
        "WARN",
    )
    with pytest.raises(ConfigError, match="Neither side has a table nope"):
        discovered(move, variables, include=["nope"])


def test_the_references_variables_lead_from_mongodb_to_the_schema_target(between):
    move = between("mongodb", "postgresql")
    move.source.insert("users", [{"_id": "a", "createdAt": "x", "address": {"city": "Porto"}}])
    move.target.run(
        "create schema target; create table target.users as select 'a' as id, 'x' as created_at, 'Porto' as address_city; alter table target.users add primary key (id)"
    )
    port, name = move.target.url.rpartition(":")[2].split("/")
    target = {"HOST": "127.0.0.1", "PORT": port, "USER": "loader", "PASSWORD": PASSWORD, "NAME": name}
    move.home.variables(
        SOURCE_DB_URI=move.source.url,
        SOURCE_DB_NAME=move.source.mongo.name,
        **{f"TARGET_DB_{k}": v for k, v in target.items()},
    )
    printed = move.home.run("validate", "--discover").stdout
    move.config.write_text(printed)
    assert (PASSWORD in printed, yaml.safe_load(printed)["tables"][0]["pk"], move.validate().status) == (
        False,
        ["id"],
        "PASS",
    )


def tables_named(*names):
    return "; ".join(f"create table {name} (id int primary key)" for name in names)


def test_every_schema_is_found_and_one_that_was_not_migrated_blocks(between):
    move = between("postgresql", "postgresql")
    move.source.run("create schema billing; create schema hr; " + tables_named("t", "billing.t", "hr.t", "hr.staff"))
    move.target.run("create schema hr; create schema people; " + tables_named("t", "hr.t", "people.staff"))
    variables = {"SOURCE_DB_URI": move.source.url, "TARGET_DB_URI": move.target.url}
    _, text = discovered(move, variables)
    assert [(each.get("source_schema"), each["schema"], each["name"]) for each in yaml.safe_load(text)["tables"]] == [
        ("billing", "billing", "t"),
        ("hr", "people", "staff"),
        ("hr", "hr", "t"),
        (None, "public", "t"),
    ]
    run = move.validate(agents=["table_profiling"])
    assert [(each.table, each.rule, each.severity) for each in run.findings] == [("billing.t", "table_present", "HIGH")]
    assert list(discovered(move, variables | {"SOURCE_DB_SCHEMA": "hr"})[0]) == ["staff", "t"]
    narrowed = yaml.safe_load(discover(variables, "public", (), (), move.home.root)[0])
    assert narrowed["tables"] == [{"name": "t", "pk": ["id"]}]


def test_pgloaders_schema_is_found_by_the_name_of_the_database(between):
    move = between("mariadb", "postgresql")
    schema = move.source.url.rpartition("/")[2]
    move.source.run(tables_named("t"))
    move.target.run(f"create schema {schema}; " + tables_named(f"{schema}.t"))
    tables, text = discovered(move, {"SOURCE_DB_URI": move.source.url, "TARGET_DB_URI": move.target.url})
    assert (tables, yaml.safe_load(text)["target"]["schema"]) == ({"t": {"name": "t", "pk": ["id"]}}, schema)


def test_two_schemas_never_share_a_table_of_a_target_that_has_none(between):
    move = between("duckdb", "sqlite")
    move.source.run("create schema a; create schema b; " + tables_named("t", "a.t", "b.t"))
    move.target.run(tables_named("t", "a_t"))
    tables, _ = discovered(move, {"SOURCE_DB_URI": "duckdb:///old", "TARGET_DB_URI": "sqlite:///new"})
    assert {name: each.get("source_schema") for name, each in tables.items()} == {"a_t": "a", "b_t": "b", "t": None}
    assert [each.table for each in move.validate(agents=["table_profiling"]).unresolved("HIGH")] == ["b_t"]


def test_two_urls_and_no_tables_get_a_pointer_to_auto(move):
    move.configure("")
    with pytest.raises(ConfigError, match="validate --auto"):
        move.validate()
    move.config.unlink()
    move.home.variables(SOURCE_DB_URI="sqlite:///old", TARGET_DB_URI="duckdb:///new")
    with pytest.raises(ConfigError, match="validate --auto"):
        find_config(move.home.project, None)
