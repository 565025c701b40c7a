"""Differences are grouped by their cause, and the repair SQL, once applied, makes the next validation pass."""

import pytest

from platform_assets.migration.reports import report_files

TABLE = """create table t (id int primary key, name text, city text, price decimal(12,4), big bigint, seen timestamp, note text);
    insert into t select range * 3, 'A long name ' || range, 'São Paulo ', range + 0.1234, 9007199254740993 + range * 2,
        '2026-01-01 10:00:00.25'::timestamp + to_days(range), null from range(1, 41)"""


@pytest.mark.parametrize(
    ("damage", "cause", "count"),
    [
        ("update t set name = name[:9]", "Text was truncated at 9 characters", 40),
        ("update t set seen = seen - interval 3 hour", "Times were shifted by -3 hours", 40),
        ("update t set seen = seen + interval 330 minute", "Times were shifted by +5.5 hours", 40),
        ("update t set seen = date_trunc('second', seen)", "Times were cut to whole seconds", 40),
        ("alter table t alter seen type date", "Times were cut to the day", 40),
        ("update t set price = round(price, 2)", "Numbers were rounded to 2 decimal places", 40),
        ("update t set price = price * 100", "Numbers were multiplied by 100", 40),
        ("update t set big = big::double", "Numbers lost digits, as in a float", 40),
        ("update t set city = trim(city)", "A trailing space was trimmed", 40),
        ("update t set name = name || '  '", "Spaces were added", 40),
        ("update t set name = upper(name)", "Letter case was changed", 40),
        ("update t set city = replace(city, 'ã', 'Ã£')", "Text was re-encoded: UTF-8 was read as Latin-1", 40),
        ("update t set city = replace(city, 'ã', '?')", "Text was re-encoded: characters were replaced or dropped", 40),
        ("update t set note = 'n/a'", 'NULL was turned into "n/a"', 40),
        ("update t set city = null where id < 7", "Values were turned into NULL", 2),
        ("delete from t where id between 30 and 59", "Every key from 30 to 57 is missing", 10),
        ("delete from t where id % 2 = 0", "Rows are missing, in no range of keys", 20),
        ("update t set name = md5(name)", "Values differ in no known way", 40),
    ],
)
def test_a_cause_is_named(between, damage, cause, count):
    move = between("duckdb", "duckdb")
    move.fill(TABLE, damage)
    move.validate(agents=["reconciliation"])
    assert [(each["description"], each["count"]) for each in move.report["causes"]] == [(cause, count)]
    assert cause in move.report["root_cause_analysis"]


ROWS = """create table t (id int, code varchar(9), name varchar(60), price decimal(12,4), seen timestamp, ok boolean, gone int);
    insert into t values (1, 'a', 'It''s a long name; \\ -- 東京', 1.2345, '2026-01-25 10:00:00.5', true, 7),
        (1, 'A', 'two' || chr(10) || 'lines', 2, null, false, null), (2, 'a', '', null, null, null, 8), (3, 'a', 'x', 0, null, true, 9);
    create table bag (v varchar(9)); insert into bag values ('a'), ('a'), (null), ('A');
    create table absent (id int primary key, amount decimal(9,3), raw blob, day date); insert into absent values (1, 0.125, '\\x00'::blob, '2026-01-25')"""
DAMAGED = """create table t (id int, code varchar(9), name varchar(9), price decimal(12,2), seen {moment}, ok boolean);
    insert into t values (1, 'a', 'It''s a lo', 1.23, '2026-01-25 10:00:00.5', false), (1, 'A', 'two', 2, null, false),
        (3, 'a', 'x', 0, null, true), (3, 'a', 'wrong', 0, null, true), (3, 'a', 'x', 0, null, true), (3, 'A', 'extra', 0, null, true);
    create table bag (v varchar(9)); insert into bag values ('A'), ('A'), (null), (null), ('b')"""


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "sqlite", "duckdb"])
def test_the_repair_script_makes_the_next_validation_pass(between, engine):
    move = between("duckdb", engine)
    move.source.run(ROWS)
    move.target.run(DAMAGED.format(moment="datetime(6)" if engine == "mariadb" else "timestamp"))
    move.configure("tables: [{name: t, pk: [id, code]}, {name: bag}, {name: absent, pk: id}]")
    first = move.validate(force=True)
    assert [each.split()[:2] for each in move.report["schema_remediation_queries"]][-2:] == [
        ["alter", "table"],
        ["create", "table"],
    ]
    assert move.validate(force=True).findings == first.findings  # The product itself ran none of it.
    move.target.run(report_files.fetched(move.run_store, first).with_suffix(".repair.sql").read_text(encoding="utf-8"))
    assert (move.differences(), move.last.exit_code, move.report["repair_script"]) == ([], 0, None)


def test_postgresql_arrays_and_json_are_repaired(between):
    move = between("postgresql", "postgresql")
    move.fill(
        """create table t (id uuid primary key, tags text[], doc jsonb, at timestamptz);
        insert into t values ('0a1b2c3d-0000-4000-8000-00000000000f', array['a "b"', null], '{"k": "\\\\"}', '2026-01-25 10:00Z')""",
        "delete from t",
    )
    move.target.run(
        report_files.fetched(move.run_store, move.validate(force=True)).with_suffix(".repair.sql").read_text()
    )
    assert move.differences() == []


@pytest.mark.parametrize("engine", ["postgresql", "mariadb"])
def test_a_repair_takes_no_good_row_with_it_and_narrows_no_column(between, engine):
    move = between(engine, engine)
    move.fill(
        """create table parent (id int primary key); insert into parent values (1);
        create table child (id int primary key, parent int, amount decimal(18,6), foreign key (parent) references parent (id) on delete cascade);
        insert into child values (10, 1, 1.25); create table bag (code char(3), share float4); insert into bag values ('us', 0.1)""",
        "insert into parent values (2); update child set parent = 2, amount = 1.3; insert into bag values ('US', 0.1)",
    )
    move.configure("tables: [{name: parent, pk: id}, {name: child, pk: id}, {name: bag}]")
    script = report_files.fetched(move.run_store, move.validate(force=True)).with_suffix(".repair.sql").read_text()
    move.target.run(script)
    assert (move.differences(), "alter column" in script or " modify " in script) == ([], False)
