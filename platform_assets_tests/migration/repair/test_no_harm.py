"""A repair applies whole or not at all, touches nothing that was right, and says what it leaves."""

from functools import partial

import pytest

from platform_assets.migration.findings import DATABASE, Finding, Result
from platform_assets.migration.repair.dialects import DIALECTS
from platform_assets.migration.repair.script import Repair, script
from platform_assets.migration.reports import report_files
from platform_assets_tests.migration.repair.conftest import RepairedMove

WITH_CLIENTS = ["postgresql", "mariadb", "sqlite"]
TOUCH = {
    "postgresql": """create function touch() returns trigger language plpgsql as 'begin new.changed = 99; return new; end';
        create trigger touch before update on t for each row execute function touch(); alter table t enable always trigger touch""",
    "sqlite": "create trigger touch after update of v on t begin\nupdate t set changed = 99 where id = new.id;\nend",
    "mariadb": "create trigger touch before update on t for each row set new.changed = 99",
}
TOUCHED = "create table t (id int primary key, v int, changed int); insert into t values (1, 1, 0), (2, 2, 0)"


@pytest.mark.parametrize("engine", ["postgresql", "sqlite"])
def test_triggers_do_not_fire_and_work_again_afterwards(on, engine):
    move = on(engine)
    move.fill(TOUCHED, f"update t set v = 7; {TOUCH[engine]}")
    assert "(touch) do not fire" in move.repair()
    assert move.is_equal("t")
    move.target.run("update t set v = 3 where id = 1")
    assert move.rows("select changed from t") == [[(0,), (99,)]]


def test_mysql_skips_a_table_until_its_trigger_is_dropped(on):
    move = on("mariadb")
    move.fill(TOUCHED, f"update t set v = 7; {TOUCH['mariadb']}")
    text = move.repair()
    assert "SHOW CREATE TRIGGER" in text
    assert move.rows("select v, changed from t") == [[(7, 0), (7, 0)]]
    move.target.run("drop trigger touch")
    assert move.apply(text) == ""
    assert move.is_equal("t")


@pytest.mark.parametrize(
    ("engine", "options"), [*((each, []) for each in [*WITH_CLIENTS, "duckdb"]), ("mariadb", ["--force"])]
)
def test_a_failing_statement_leaves_the_target_untouched(on, engine, options):
    move = on(engine)
    move.source.run("create table t (id int primary key, v int); insert into t values (1, 1), (2, 2), (3, -3), (4, 4)")
    move.target.run("create table t (id int primary key, v int check (v > 0)); insert into t values (1, 7), (9, 9)")
    text = move.write_script()
    # The second failure is one that aborts no transaction by itself.
    for broken in (text, text.replace("-3", "no_such_column")):
        assert move.apply(broken, *options)
        assert move.rows("select * from t") == [[(1, 7), (9, 9)]]


@pytest.mark.parametrize("engine", WITH_CLIENTS)
def test_a_delete_neither_cascades_to_nor_orphans_a_table_that_is_not_compared(on, engine):
    move = on(engine)
    move.fill(
        "create table t (id int primary key); insert into t values (1), (2)",
        """create table child (parent int, foreign key (parent) references t (id) on delete cascade);
        delete from t where id = 2; insert into t values (9); insert into child values (9)""",
    )
    options = {"sqlite": ["-cmd", "pragma foreign_keys = on"], "mariadb": ["--force"]}.get(engine, [])
    assert move.apply(move.write_script(), *options)
    assert move.rows("select * from t", "select * from child") == [[(1,), (9,)], [(9,)]]


@pytest.mark.parametrize("engine", WITH_CLIENTS)
def test_uncompared_columns_survive_a_swap_and_are_filled_where_they_must_be(on, engine):
    move = on(engine)
    move.fill(
        """create table t (id int primary key, email varchar(9) unique, secret varchar(9) not null);
        insert into t values (1, 'a', 'one'), (2, 'b', 'two'), (3, 'c', 'three'), (4, 'd', 'four')""",
        "delete from t; insert into t values (1, 'b', 'own'), (2, 'a', 'own too'), (4, 'd', 'four'), (9, 'c', 'extra')",
    )
    move.configure("tables: [{name: t, pk: id, skip_columns: [secret]}]")
    move.repair()
    assert move.rows("select * from t") == [[(1, "a", "own"), (2, "b", "own too"), (3, "c", "three"), (4, "d", "four")]]


def test_a_cell_that_was_written_since_the_run_is_left_alone(on):
    move = on("sqlite")
    move.fill(TOUCHED, "update t set v = 7")
    text = move.write_script()
    move.target.run("update t set v = 8 where id = 2")
    assert (move.apply(text), move.rows("select v from t")) == ("", [[(1,), (8,)]])


def test_postgresql_identities_enums_and_sequences_in_another_schema(on):
    move = on("postgresql")
    move.fill(
        """create schema shop; create type shop.mood as enum ('up', 'down');
        create table shop.t (id int generated always as identity primary key, n int generated always as identity,
            mood shop.mood, moods shop.mood[], twice int generated always as (id * 2) stored);
        create table shop.bag (mood shop.mood, doc json, place inet); create table shop.idle (id serial primary key)"""
    )
    move.source.run(
        """insert into shop.t (mood, moods) select 'up', '{up,down}' from generate_series(1, 4); delete from shop.t where id = 4;
        insert into shop.bag values ('up', '{"a": 1}', '10.0.0.1'); insert into shop.idle values (default), (default)"""
    )
    move.target.run(
        """insert into shop.t (id, n) overriding system value values (1, 2); insert into shop.idle values (1), (2);
        insert into shop.bag values ('down', '{"a":  1}', '10.0.0.1')"""
    )
    move.configure(
        "tables: ["
        + ", ".join(f"{{name: {name}, schema: shop, source_schema: shop}}" for name in ("bag", "idle"))
        + ", {name: t, pk: id, schema: shop, source_schema: shop}]"
    )
    move.validate(force=True)
    text = move.script()
    assert move.apply(text) == ""
    assert move.is_equal("shop.t", "shop.bag")
    drawn = "insert into shop.t default values returning id", "insert into shop.idle default values returning id"
    assert move.rows(*drawn) == [[(5,)], [(3,)]]
    move.target.run("select setval('shop.idle_id_seq', 50)")
    assert (move.apply(text), move.rows(*drawn)) == ("", [[(6,)], [(51,)]])


@pytest.mark.parametrize(
    ("engine", "table"),
    [
        ("mariadb", "create table t (id int auto_increment primary key, v int)"),
        ("sqlite", "create table t (id integer primary key autoincrement, v int)"),
        ("duckdb", "create sequence s; create table t (id int primary key default nextval('s'), v int)"),
    ],
)
def test_a_key_generator_reaches_the_position_of_the_source(on, engine, table):
    move = on(engine)
    move.fill(table, "insert into t values (1, 0)")
    move.source.run("insert into t (v) values (0), (0), (0); delete from t where id > 1")
    move.validate(force=True)
    assert move.apply(move.script()) == ""
    move.target.run("insert into t (v) values (1)")
    assert move.rows("select id from t") == [[(1,), (4,)]]


def test_sqlite_keeps_its_spellings(on):
    move = on("sqlite")
    move.fill(
        """create table t (at timestamp primary key, seen datetime, ok boolean);
        insert into t values ('2026-01-25T10:00:00Z', '2026-01-25T12:00:00.500+02:00', 't'), ('2026-01-26T10:00:00Z', null, 'f')""",
        """delete from t where ok = 'f'; update t set seen = '2020-01-01T00:00:00Z', ok = 'f';
        insert into t values ('2026-01-27T10:00:00.000Z', null, 'f')""",
    )
    move.configure("tables: [{name: t, pk: at}]")
    move.repair()
    assert move.is_equal("t")


def test_a_time_from_another_engine_is_spelled_like_the_rest_of_its_sqlite_column(on):
    move = on("duckdb", "sqlite")
    move.source.run(
        "create table t (id int, seen timestamp); insert into t values (1, '2026-01-25'), (2, '2026-01-26 10:00:00.5')"
    )
    move.target.run("create table t (id int, seen text); insert into t values (1, '2026-01-25T00:00:00.000Z')")
    move.repair()
    assert move.rows("select seen from t") == [[("2026-01-25T00:00:00.000Z",), ("2026-01-26T10:00:00.500Z",)]]


@pytest.mark.parametrize(("engine", "collation"), [("mariadb", "utf8mb4_bin"), ("postgresql", '"C"')])
def test_a_widened_column_keeps_the_rest_of_its_definition(on, engine, collation):
    move = on(engine)
    table = f"create table t (id int primary key, v varchar({{}}) collate {collation} not null default 'x')"
    move.source.run(f"{table.format(20)}; insert into t values (1, 'abcdef'), (2, 'ghijkl')")
    move.target.run(f"{table.format(3)}; insert into t values (1, 'abc'), (2, 'ghi')")
    schema = "database()" if engine == "mariadb" else "'public'"
    definition = f"select is_nullable, collation_name, left(column_default, 3) from information_schema.columns where table_schema = {schema}"
    before = move.rows(definition)
    move.repair()
    assert move.is_equal("t")
    assert move.rows(definition) == before


def test_what_cannot_be_done_safely_is_listed_and_not_done(on):
    move = on("mariadb")
    move.fill(
        """create table old (id int primary key) engine = MyISAM; create table bag (share float(10, 2), doc json);
        create table t (id int primary key, live int, v int); insert into t values (1, 1, 1), (2, 1, 2), (3, 0, 3)""",
        "insert into old values (1); insert into bag values (0.1, '1'); update t set live = id = 3, v = 9 where id > 1",
    )
    move.configure("tables: [{name: old, pk: id}, {name: bag}, {name: t, pk: id, where: live = 1}]")
    head = move.repair().split("set names")[0]
    assert all(
        each in head
        for each in ("old: Its storage engine", "bag: It has no key", 'outside the table\'s `where`: ["3"]')
    )
    assert move.rows("select * from old", "select * from t") == [[(1,)], [(1, 1, 1), (2, 0, 9), (3, 1, 9)]]
    assert "not inserted if a row outside" in head


def test_a_value_that_the_target_cannot_store_does_not_stop_the_rest(home, running):
    move = RepairedMove(home, running, "mariadb", "postgresql")
    move.source.run(
        "set sql_mode = ''; create table t (id int primary key, seen date, v int, share decimal(12, 4));"
        "insert into t values (1, '0000-00-00', 1, 1234567), (2, '0000-00-00', 2, 1), (3, '2026-01-25', 3, 0.12)"
    )
    move.target.run(
        "create table t (id int primary key, seen date, v int, share real);"
        "insert into t values (1, null, 0, 1234567), (3, '2026-01-25', 3, 0.1)"
    )
    assert (
        'such as a zero date. Change the value or the type, or declare a transformation: ["1"], ["2"]' in move.repair()
    )
    assert move.differences() == [("changed", "1", "seen", "0000-00-00", None), ("missing", "2", None, None, None)]


def test_a_second_run_spares_a_new_row_that_has_a_deleted_one_s_key(on):
    move = on("sqlite")
    move.fill("create table t (id int primary key, v text)", "insert into t values (1, 'extra')")
    text = move.repair()
    move.target.run("insert into t values (1, 'new')")
    assert (move.apply(text), move.rows("select v from t")) == ("", [[("new",)]])


def test_missing_structure_is_offered_apart_and_a_sequence_is_advanced_with_the_rows(on):
    move = on("sqlite")
    move.fill(TOUCHED)
    run = move.validate(agents=["reconciliation"], skip_reports=True)
    finding = partial(Finding, severity="HIGH", message="is lost\ndrop table t;", advice="", table=DATABASE)
    findings = [
        finding(rule="sequences", ddl="select setval('s', 9);"),
        finding(rule="sequences", ddl="create sequence lost"),
        finding(rule="indexes", ddl="create index wanted on t (v)"),
        finding(rule="indexes", ddl="create index waived on t (v)", waived="not needed"),
    ]
    run.results.append(Result(family="structure", rule="sequences", table=DATABASE, findings=findings))
    run.tables["t"].in_flight = 3
    report_files.write(move.run_store, run)
    repair, ddl = move.script(), move.script(report_files.DDL)
    statements = [line for line in ddl.splitlines() if line and not line.startswith("--")]
    assert statements == ["create sequence lost;", "create index wanted on t (v);"]
    assert all(each in repair for each in (f"{run.run_id}.ddl.sql", "; select setval('s', 9)", "in flight: 3"))
    assert "create" not in repair


def test_a_repair_that_an_earlier_release_stored_is_still_written(on):
    move = on("sqlite")
    move.fill(TOUCHED)
    stored = Repair.model_validate_json(
        '{"writes": ["insert into t values (3, 3, 0)"], "removals": ["delete from t where id < 3"]}'
    )
    assert (move.apply(script("old", DIALECTS["sqlite"], {"t": stored})), move.rows("select id from t")) == (
        "",
        [[(3,)]],
    )


def test_a_script_for_sql_server_is_one_batch_that_rolls_back():
    """No SQL Server runs here."""
    repair = Repair(structure=["alter table t add v int"], writes=["update t set v = N'a'"])
    DIALECTS["tsql"].allow_identity(repair, "t")
    lines = script("run", DIALECTS["tsql"], {"t": repair}).splitlines()
    assert lines[lines.index("begin try") + 1 :][:9] == [
        "begin transaction;",
        "alter table t add v int;",
        "exec(N'",
        "set identity_insert t on;",
        "update t set v = N''a'';",
        "set identity_insert t off;",
        "');",
        "commit;",
        "end try",
    ]
