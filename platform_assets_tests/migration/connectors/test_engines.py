"""Equal data raises no alarm and unequal data never passes, whichever two engines hold it."""

import uuid
from datetime import datetime
from decimal import Decimal
from itertools import combinations_with_replacement

import pytest
from bson import Decimal128, Int64, ObjectId

from platform_assets_tests.moves import ENGINES

KEY = "0a1b2c3d-0000-4000-8000-00000000000f"
TEXT = 'Jo\u00e3o "\U0001f600", a|b\r\n'
COLUMNS = "id, big, price, ratio, name, active, day, seen, token, blob_, doc"
TYPES = {
    "postgresql": "int, bigint, numeric(20,4), float8, text, boolean, date, timestamptz, uuid, bytea, jsonb",
    "mariadb": "int, bigint, decimal(12,2), double, varchar(50), boolean, date, datetime(6), uuid, blob, json",
    "sqlite": "integer, bigint, numeric(10,2), real, text, boolean, date, datetime, uuid, blob, json",
    "duckdb": "int, hugeint, decimal(18,3), double, varchar, boolean, date, timestamp_ns, uuid, blob, json",
    "parquet": "int, bigint, decimal(38,9), double, varchar, boolean, date, timestamptz, varchar, blob, varchar",
}
BYTES = {"postgresql": r"'\x00ff'", "duckdb": r"'\x00\xff'", "parquet": r"'\x00\xff'"}
SEEN = {
    "postgresql": "2026-01-25 07:00:00.25-03",
    "parquet": "2026-01-25 10:00:00.25Z",
    "sqlite": "2026-01-25T10:00:00.250Z",
}
DOCS = {"postgresql": '{"b": [1.50, null], "a": "\u00e9"}', "sqlite": r'{ "a":"\u00e9", "b":[15e-1,null] }'}


def fill_with_every_type(database):
    engine = database.engine
    if engine == "mongodb":
        first = [1, Int64(2**53 + 1), Decimal128("0.990"), 1e-7, TEXT, True, datetime(2026, 1, 25)]
        first += [
            datetime(2026, 1, 25, 10, 0, 0, 250_000),
            uuid.UUID(KEY),
            b"\0\xff",
            {"b": [1.5, None], "a": "\u00e9"},
        ]
        names = ["_id", *COLUMNS.split(", ")[1:]]
        rows = [
            dict(zip(names, first, strict=True)),
            {"_id": 2, "price": Decimal128("-1E+1"), "name": "", "active": False},
        ]
        return database.insert("t", [*rows, {"_id": 3}])
    columns = ", ".join(map(" ".join, zip(COLUMNS.split(", "), TYPES[engine].split(", "), strict=True)))
    seen, doc = SEEN.get(engine, "2026-01-25 10:00:00.25"), DOCS.get(engine, '{"a":"\u00e9","b":[1.5,null]}')
    return database.run(
        f"""create table t ({columns}, primary key (id));
        insert into t values (1, 9007199254740993, 0.99, 1e-7, '{TEXT}', true, '2026-01-25', '{seen}', '{KEY}',
            {BYTES.get(engine, "x'00ff'")}, '{doc}');
        insert into t (id, price, name, active) values (2, -10, '', false); insert into t (id) values (3)"""
    )


@pytest.mark.parametrize(("source", "target"), list(combinations_with_replacement(ENGINES, 2)))
def test_a_faithful_copy_has_no_difference_in_either_direction(between, source, target):
    move = between(source, target)
    fill_with_every_type(move.source)
    fill_with_every_type(move.target)
    for _ in range(1 + (source != target)):
        pk = "_id" if move.target.engine == "mongodb" else "id"
        move.configure(f"tables: [{{name: t, pk: {pk}}}]")
        assert move.differences() == []
        assert (move.last.exit_code, move.last.tables["t"].target_rows) == (0, 3)
        assert {rule for rule, *_ in move.findings()} <= {"column_types", "column_capacity", "collations"}
        move.source, move.target = move.target, move.source


NEAR = [
    ("big", "9007199254740993", "9007199254740992"),
    ("big", "1", "4294967296"),
    ("wide", "12345678901234567890123456789012345678", "12345678901234567890123456789012345679"),
    ("seen", "'2026-01-25 10:00:00.000001'", "'2026-01-25 10:00:00'"),
    ("ratio", "0.1", "0.10000000000000002"),
    *(("s", was, now) for was, now in [("null", "''"), ("'x '", "'x'"), ("'Ana'", "'ANA'"), ("'NULL'", "null")]),
    ("s", "'\u00e9'", "'e\u0301'"),
]


@pytest.mark.parametrize("only_reconcile", [False, True])
@pytest.mark.parametrize(
    ("source", "target"),
    [("postgresql", "postgresql"), ("mariadb", "mariadb"), ("postgresql", "mariadb"), ("duckdb", "parquet")],
)
def test_values_that_look_equal_are_not(between, source, target, only_reconcile):
    move = between(source, target)
    for side, database in enumerate((move.source, move.target), 1):
        text = {"postgresql": "text collate blind", "duckdb": "text collate nocase"}.get(database.engine, "text")
        blind = "create collation blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);"
        moment = "datetime(6)" if database.engine == "mariadb" else "timestamp"
        database.run(
            (blind if database.engine == "postgresql" else "")
            + f"create table t (id int primary key, big bigint, wide decimal(38,0), seen {moment}, ratio double precision, s {text}, u text);"
            + "".join(f"insert into t (id, {each[0]}) values ({at}, {each[side]});" for at, each in enumerate(NEAR, 10))
            + f"insert into t (id, s, u) values {['(1, 1, 5), (2, 2, 5), (3, 12, 3)', '(1, 2, 5), (2, 1, 5), (3, 1, 23)'][side - 1]}, (4, 0, 0)"
        )
    found = [each[:3] for each in move.differences(agents=["reconciliation"] if only_reconcile else [])]
    swapped = [("changed", key, column) for key, column in ("1s", "2s", "3s", "3u")]
    assert sorted(found) == sorted([*swapped, *(("changed", str(at), each[0]) for at, each in enumerate(NEAR, 10))])
    notes = " ".join(note for result in move.last.results for note in result.notes)
    assert ("hashed their own rows" in notes) == (only_reconcile and source != "duckdb")


@pytest.mark.parametrize(
    ("was", "now", "equal"),
    [
        ("'ab'::char(5)", "'ab'::text", True),
        ("'ab'::char(5)", "'ab   '::text", True),
        ("'ab '::text", "'ab'::char(5)", False),
        ("0.1::real", "0.1::real::float8", True),
        ("0.1::real", "0.1::float8", True),
        ("0.123456789::float8", "0.123456789::real", False),
        ("1152921504606847000", "1152921504606847000::float8", False),
        ("'NaN'::numeric", "'NaN'::float8", True),
        ("'-0'::float8", "0", True),
        ("'infinity'::timestamp", "'infinity'::timestamptz", True),
        ("'0042'::text", "42", False),
        ("'1.50'::text", "1.5", True),
        ("12.5::money", "12.5", True),
        ("'2026-01-25'::date", "'2026-01-25 00:00'::timestamp", True),
        ("'2026-01-25 00:00:01'::timestamp", "'2026-01-25'::date", False),
        ("'2026-01-25T10:00Z'::text", "'2026-01-25 10:00'::text", False),
        ("array[[1,2],[3,4]]", "'[[1,2],[3,4]]'::json", True),
        ("array[[1,2],[3,4]]", "array[1,2,3,4]", False),
        ("'[0.1000000000000000000001]'::jsonb", "'[0.1]'::json", False),
        ("'null'::jsonb", "null::jsonb", False),
        ("'[1]'::jsonb", "'[\"1\"]'::jsonb", False),
        (f"'{KEY.upper()}'::text", f"'{KEY}'::uuid", True),
        ("'10:00:00.50'::time", "'10:00:00.5'::text", True),
    ],
)
def test_meaning_is_compared_across_types(between, was, now, equal):
    move = between("postgresql", "postgresql")
    move.source.run(f"create table t as select 1 as id, {was} as v")
    move.target.run(f"create table t as select 1 as id, {now} as v")
    assert (not move.differences(), not move.differences(agents=["reconciliation"])) == (equal, equal)


def test_a_document_may_lack_a_field_nest_it_or_mix_its_types(between):
    move, ids = between("mongodb", "postgresql"), [ObjectId() for _ in range(3)]
    move.source.insert(
        "t",
        [
            {"_id": ids[0], "address": {"city": "Porto", "zip": "4000"}, "age": 5, "note": None, "tags": ["a", ids[0]]},
            {
                "_id": ids[1],
                "address": {"city": "Lima"},
                "age": "five",
                "note": "x",
                "price": Decimal128(Decimal("1.5")),
            },
            {"_id": ids[2], "age": 1.5, "price": 2},
        ],
    )
    move.target.run(
        f"""create table t (id text primary key, address_city text, age int, note text, tags jsonb, price int);
        insert into t values ('{ids[0]}', 'Porto', 5, null, '["a", "{ids[0]}"]', null),
            ('{ids[1]}', 'Lima', null, 'x', null, 1), ('{ids[2]}', null, 1, null, null, 2)"""
    )
    move.configure("tables: [{name: t, pk: id, source_pk: _id, column_map: {_id: id}}]")
    assert [each[2:] for each in move.differences()] == [
        ("age", "five", None),
        ("price", "1.5", "1"),
        ("age", "1.5", "1"),
    ]
    assert move.findings("columns_present") == [("columns_present", "HIGH", "address.zip")]
    assert {("column_types", "MEDIUM", "age"), ("column_types", "LOW", "note")} < set(move.findings())
    assert "double (1) and int (1) and string (1)" in str(move.report)


def test_between_collections_a_type_and_an_absence_are_part_of_the_value(between):
    move = between("mongodb", "mongodb")
    move.source.insert("t", [{"_id": 1, "n": 5, "v": None}, {"_id": 2, "n": 6, "v": 1}])
    move.target.insert("t", [{"_id": 1, "n": "5"}, {"_id": 2, "n": 6.0, "v": 1}])
    move.configure("tables: [{name: t, pk: _id, business_rules: [{name: one, expression: v = 2}]}]")
    assert [each[2:] for each in move.differences()] == [("n", "5", '"5"'), ("v", "null", None)]
    assert move.findings("rule_one") == [("rule_one", "MEDIUM", None)]


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_with_no_key_rows_are_counted_copy_for_copy(between, engine):
    move = between(engine, engine)
    move.configure("tables: [{name: t}]")
    move.fill("create table t (v text); insert into t values ('a'), ('a'), ('a'), (null), ('b')")
    assert move.differences() == []
    move.target.run("delete from t; insert into t values ('a'), (null), (null), ('b'), ('b')")
    found = [each[:2] for each in move.differences(agents=["reconciliation"])]
    assert found == [("extra", "NULL"), ("extra", "b"), ("missing", "a"), ("missing", "a")]


def test_names_that_need_quoting_stay_names(between):
    move = between("postgresql", "duckdb")
    move.fill(
        """create schema "s;"; create table "s;"."a ""b%s" ("it's" text primary key, "x%?$1" text, "C0" text);
        insert into "s;"."a ""b%s" values ('k|1', 'v', 'w')""",
        """update "s;"."a ""b%s" set "x%?$1" = '=1+1' """,
    )
    rule = """[{name: r, expression: "\\"x%?$1\\" like 'v%'"}]"""
    move.configure(f"""tables: [{{name: 'a "b%s', schema: 's;', pk: "it's", business_rules: {rule}}}]""")
    assert move.differences() == [("changed", "k|1", "x%?$1", "v", "=1+1")]
    assert move.findings("rule_r") == [("rule_r", "HIGH", None)]


def test_chinook_in_postgresql_differs_from_its_sqlite_edition_by_eight_trailing_spaces(chinook):
    move, names = chinook
    keys = {name: "[playlist_id, track_id]" if name == "playlist_track" else f"{name}_id" for name in names}
    entries = (
        f"\n  - {{name: {name}, source_table: {name.title().replace('_', '')}, pk: {key}}}"
        for name, key in keys.items()
    )
    move.configure("tables:" + "".join(entries))
    assert [each[3:] for each in move.differences()] == [("Edinburgh ", "Edinburgh")] * 8
    assert sum(table.target_rows for table in move.last.tables.values()) == 15_607
