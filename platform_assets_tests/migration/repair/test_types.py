"""Each engine's types: a faithful copy passes, a changed one fails, and the repair's literal makes it pass again.

A case is the source's type and value, then the target's type, the same value there, and one that is nearly it.
"""

import pytest

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.metadata import ColumnMetadata
from platform_assets.migration.connectors.sql import Hashes
from platform_assets.migration.repair.literals import is_storable
from platform_assets.warehouse.primitives import postgresql
from platform_assets_tests.moves import Database

KEY = "0a1b2c3d-0000-4000-8000-00000000000f"
UUIDS = f"'{KEY}'", f"'{KEY[:-1]}e'"
TIMES = "'2026-01-25 10:00:00.25'", "'2026-01-25 10:00:00.251'"
DAYS = "'2026-01-25'", "'2026-01-26'"
MIXED = "'-1 year -2 months 3 days -04:05:06.5'"
SHAPES = {
    "multipoint": "MULTIPOINT(0 0,1 1)",
    "multilinestring": "MULTILINESTRING((0 0,1 1),(2 2,3 3))",
    "multipolygon": "MULTIPOLYGON(((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1)))",
    "geometrycollection": "GEOMETRYCOLLECTION(POINT(0 1),LINESTRING(0 0,1 1))",
}


def same(source_type, target_type, value, near):
    return source_type, value, target_type, value, near


# These read alike in both directions. The first type for each of MySQL's is pgloader's, where it has one.
MYSQL_AND_POSTGRESQL = [
    same("tinyint", "smallint", "-128", "-127"),
    same("tinyint unsigned", "smallint", "255", "254"),
    same("tinyint(1)", "boolean", "true", "false"),
    same("smallint unsigned", "integer", "65535", "1"),
    same("mediumint", "integer", "-8388608", "1"),
    same("int(5) zerofill", "integer", "42", "420"),
    same("bigint unsigned", "numeric", "18446744073709551615", "18446744073709551614"),
    same("decimal(65,30)", "numeric(65,30)", "0.1", "0.100000000000000000000000000001"),
    same("float", "real", "1.2345678", "1.23457"),
    same("double", "float8", "0.30000000000000004", "0.3"),
    same("double(10,2)", "float8", "1.14", "1.15"),
    same("float(10,2)", "float8", "1234567.88", "1234567.75"),
    same("float(10,2)", "numeric(10,2)", "1234567.88", "1234567.75"),
    same("float(10,2)", "real", "1234567.88", "1234567.75"),
    same("float(20,10)", "float8", "0.1000000015", "0.2"),
    ("bit(1)", "1", "boolean", "true", "false"),
    ("bit(8)", "5", "bit(8)", "'00000101'", "'01100101'"),
    ("bit(12)", "261", "varbit", "'100000101'", "'100000100'"),
    ("bit(64)", "18446744073709551615", "bit(64)", "x'ffffffffffffffff'", "x'fffffffffffffffe'"),
    same("bit(8)", "int", "5", "101"),
    ("int", "101", "varbit", "'1100101'", "'101'"),
    same("year", "integer", "2026", "2025"),
    same("date", "date", *DAYS),
    same("datetime(6)", "timestamptz", *TIMES),
    same("timestamp(3) null", "timestamptz", *TIMES),
    same("time(3)", "time", "'10:00:00.5'", "'10:00:00.05'"),
    same("time(3)", "interval", "'-12:00:00.5'", "'12:00:00.5'"),
    ("time", "'838:59:59'", "interval", "'34 days 22:59:59'", "'22:59:59'"),
    same("char(3)", "char(3)", "'a'", "'A'"),
    *(same(type_, "text", "'\u00e9'", "'e'") for type_ in ("varchar(5)", "tinytext", "text", "mediumtext", "longtext")),
    *(
        (type_, "x'00ff'", "bytea", r"'\x00ff'", r"'\x00fe'")
        for type_ in ("binary(2)", "varbinary(5)", "tinyblob", "blob", "mediumblob", "longblob")
    ),
    same("enum('red','blue')", "kinds.colour", "'red'", "'blue'"),
    ("set('red','blue','a \"b')", "'red,blue,a \"b'", "kinds.colour[]", r"""'{blue,red,"a \"b"}'""", "'{red}'"),
    ("set('red','blue')", "''", "text[]", "'{}'", "'{red}'"),
    ("set('red','blue')", "'red,blue'", "jsonb", """'["red", "blue"]'""", "'[]'"),
    same("set('red','blue')", "text", "'red,blue'", "'red'"),
    same("json", "jsonb", """'{"b": 1.0, "a": [null]}'""", """'{"b": 1, "a": []}'"""),
    same("uuid", "uuid", *UUIDS),
    same("inet4", "inet", "'10.0.0.1'", "'10.0.0.2'"),
    same("inet6", "inet", "'2001:db8::1'", "'2001:db8::2'"),
    ("point", "point(1.5, -1e-7)", "point", "'(1.5,-1e-7)'", "'(-1e-7,1.5)'"),
    ("geometry", "point(0.1e0 + 0.2e0, 2)", "point", "'(0.30000000000000004,2)'", "'(0.3,2)'"),
    ("linestring", "linestring(point(0, 0), point(1, 1.5))", "path", "'[(0,0),(1,1.5)]'", "'((0,0),(1,1.5))'"),
    (
        "polygon",
        "st_geomfromtext('POLYGON((0 0,1 1,1 0,0 0))')",
        "polygon",
        "'(0,0),(1,1),(1,0)'",
        "'(0,0),(1,2),(1,0)'",
    ),
    *(
        (type_, f"st_geomfromtext('{text}')", "text", f"'{text.replace(',', ', ')}'", f"'{text.replace('1', '1.5')}'")
        for type_, text in SHAPES.items()
    ),
]
POSTGRESQL_AND_DUCKDB = [
    *(same(type_, type_, "1", "2") for type_ in ("smallint", "integer", "bigint", "decimal(9,2)")),
    same("numeric", "uhugeint", str(2**127), str(2**127 + 1)),
    same("money", "decimal(9,2)", "12.5", "12.51"),
    same("real", "float", "0.1", "0.10000001"),
    same("float8", "double", "'-infinity'", "'nan'"),
    same("boolean", "boolean", "true", "false"),
    same("varbit", "bit", "'0101'", "'101'"),
    same("date", "date", "'infinity'", "'12026-01-25'"),
    ("date", "'0044-03-15 BC'", "date", "'0044-03-15 (BC)'", "'0044-03-15'"),
    ("timestamptz", "'0044-03-15 10:00 BC'", "timestamp", "'0044-03-15 (BC) 10:00:00'", "'0044-03-15 10:00:00'"),
    *(same("timestamptz", type_, *TIMES) for type_ in ("timestamptz", "timestamp_ms", "timestamp_ns")),
    same("time", "time", "'24:00:00'", "'00:00:00'"),
    same("timetz", "timetz", "'10:00:00.5+05:30'", "'10:00:00.5+05'"),
    same("interval", "interval", MIXED, "'-1 year -2 months -3 days -04:05:06.5'"),
    same("interval", "interval", "'-1 day'", "'1 day'"),
    same("interval", "interval", "'-1 month'", "'-1 year'"),
    same("uuid", "uuid", *UUIDS),
    same("kinds.colour", "enum('red','blue')", "'red'", "'blue'"),
    same("jsonb", "json", "'[1.0]'", "'[\"1\"]'"),
    *(
        (f"{was}[]", f"array[{value}, null]::{was}[]", f"{now}[]", f"[{value}, null]", f"[{near}, null]")
        for was, now, value, near in [
            ("timestamptz", "timestamptz", *TIMES),
            ("timestamptz", "timestamp", *TIMES),
            ("real", "float", "0.1", "0.10000001"),
            ("real", "float", "1e20", "1e21"),
            ("real", "double", "0.1::real", "0.100000001"),
            ("float8", "double", "0.1", "0.10000000149011612"),
            ("numeric", "decimal(9,2)", "1.5", "1.51"),
            ("interval", "interval", MIXED, "'1 day'"),
            ("time", "time", "'10:00:00.5'", "'10:00:00.05'"),
            ("date", "date", *DAYS),
            ("uuid", "uuid", *UUIDS),
            ("text", "varchar", "'a\n\"b\\'", "'a'"),
            ("text", "varchar", "'2026-01-25T10:00:00Z'", "'2026-01-25T10:00:00'"),
        ]
    ),
    ("kinds.pair", "(1, 'x')", "struct(a int, b text)", "{a: 1, b: 'x'}", "{a: 1, b: null}"),
    ("hstore", """'a=>"x\\"y", b=>NULL'""", "map(text, text)", """map {'a': 'x"y', 'b': null}""", "map {'a': 'x'}"),
]
SQLITE_AND_POSTGRESQL = [
    same("integer", "bigint", "9007199254740993", "9007199254740992"),
    same("double", "float8", "0.30000000000000004", "0.3"),
    ("real", "9e999", "float8", "'infinity'", "1e300"),
    same("numeric(9,2)", "numeric(9,2)", "1.1", "1.11"),
    same("nvarchar(5)", "text", "'a '", "'a'"),
    same("boolean", "boolean", "true", "false"),
    same("date", "date", *DAYS),
    same("datetime", "timestamptz", *TIMES),
    same("time", "time", "'10:00'", "'10:01'"),
    ("blob", "x'00ff'", "bytea", r"'\x00ff'", r"'\x'"),
    same("json", "jsonb", "'[1.0]'", "'[2]'"),
    same("uuid", "uuid", *UUIDS),
]
ONLY_IN_POSTGRESQL = [
    same(type_, type_, f"'{value}'", f"'{near}'")
    for type_, value, near in [
        ("cidr", "10.0.0.0/8", "10.0.0.0/9"),
        ("macaddr", "08:00:2b:01:02:03", "08:00:2b:01:02:04"),
        ("xml", "<a>1</a>", "<a>2</a>"),
        ("tsvector", "a:1 b:2", "a:2 b:1"),
        ("tsquery", "a & b", "a | b"),
        ("int4range", "[1,5)", "[1,5]"),
        ("tstzrange", "[2026-01-25,)", "(2026-01-25,)"),
        ("nummultirange", "{[1,2]}", "{[1,2)}"),
        ("box", "(1,1),(0,0)", "(2,2),(1,1)"),
        ("circle", "<(0,0),1>", "<(1,0),1>"),
        ("line", "{1,2,3}", "{1,2,4}"),
        ("lseg", "[(0,0),(1,1)]", "[(1,1),(0,0)]"),
        ("path", "((0,0),(1,1))", "[(0,0),(1,1)]"),
        ("interval", "1 day", "24 hours"),
        ("interval", "-1 month", "-30 days"),
        ("pg_lsn", "0/1", "1/0"),
        ("oid", "1", "2"),
        ("bytea[]", r'{"\\x00"}', r'{"\\x01"}'),
        ("jsonb[]", '{"{\\"a\\": 1}"}', "{1}"),
        ("int[]", "{{1,2},{3,4}}", "{1,2,3,4}"),
        ("kinds.colours", "{red,blue}", "{blue,red}"),
    ]
]
NEAR_IN_MYSQL = [
    ("bit(64)", "18446744073709551615", "18446744073709551614"),
    ("time", "'838:59:59'", "'-838:59:59'"),
    ("varbinary(5)", "x'00'", "x'0000'"),
    ("blob", "''", "null"),
    ("point", "point(0.1e0 + 0.2e0, 2)", "point(0.3, 2)"),
    ("geometry", "st_geomfromtext('POINT(1 2)', 4326)", "st_geomfromtext('POINT(1 2)')"),
]
PREAMBLE = {
    "postgresql": """create extension hstore; create schema kinds; create type kinds.pair as (a int, b text);
        create type kinds.colour as enum ('red', 'blue', 'a "b'); create domain kinds.colours as kinds.colour[];
        do $$ begin execute format('alter database %I set search_path = public, kinds', current_database()); end $$;""",
}
IN_UTC = {
    "postgresql": "set timezone = 'UTC';",
    "duckdb": "set timezone = 'UTC';",
    "mariadb": "set time_zone = '+00:00';",
}


def run(database, script):
    database.run(f"{IN_UTC.get(database.engine, '')} {script}")


def inserts(values, rows):
    return "".join(f"insert into t (id, v{at}) values ({at}, {values[at]});" for at in rows)


def fill(database, types, values, rows):
    columns = ", ".join(f"v{at} {type_}" for at, type_ in enumerate(types))
    table = f"create table t (id int primary key, {columns})"
    run(database, f"{PREAMBLE.get(database.engine, '')} {table}; {inserts(values, rows)}")


def repair(move):
    # The script's reader may have other settings than the validation had.
    settings = {"postgresql": "set search_path = public; set intervalstyle = sql_standard;\n"}
    assert move.apply(settings.get(move.target.engine, "") + move.script()) == ""


def changed_columns(move):
    return {column for _, _, column, *_ in move.differences(agents=["reconciliation"])}


@pytest.mark.parametrize(
    ("source", "target", "cases"),
    [
        ("mariadb", "postgresql", MYSQL_AND_POSTGRESQL),
        ("postgresql", "duckdb", POSTGRESQL_AND_DUCKDB),
        ("sqlite", "postgresql", SQLITE_AND_POSTGRESQL),
        ("postgresql", "postgresql", ONLY_IN_POSTGRESQL),
    ],
    ids=["mysql", "duckdb", "sqlite", "postgresql"],
)
def test_a_faithful_copy_passes_a_changed_one_fails_and_either_side_can_be_repaired(on, source, target, cases):
    move, rows = on(source, target), range(len(cases))
    old_types, old_values, new_types, new_values, near = zip(*cases, strict=True)
    fill(move.source, old_types, old_values, rows)
    fill(move.target, new_types, new_values, rows)
    assert move.differences() == []
    lossy = {old_types[int(column[1:])] for *_, column in move.findings("column_types")}
    assert lossy <= {"numeric"}  # Its fraction has no place in an integer.

    run(move.target, f"delete from t; {inserts(near, rows)}")
    assert changed_columns(move) == {f"v{at}" for at in rows}
    repair(move)
    assert changed_columns(move) == set()
    if source == target:
        return

    move.source, move.target = move.target, move.source
    move.configure()
    run(move.target, "".join(f"update t set v{at} = null where id = {at};" for at in rows))
    assert changed_columns(move) == {f"v{at}" for at in rows}
    repair(move)
    assert changed_columns(move) == set()


@pytest.mark.parametrize("engine", ["mariadb", "postgresql"])
def test_a_servers_row_hash_is_equal_only_for_an_equal_value(running, engine):
    if engine == "mariadb":
        cases = [(type_, value, near) for type_, value, _, copy, near in MYSQL_AND_POSTGRESQL if value == copy]
        cases += NEAR_IN_MYSQL
    else:
        cases = [case[2:] for case in MYSQL_AND_POSTGRESQL + SQLITE_AND_POSTGRESQL + ONLY_IN_POSTGRESQL]
    (types, values, near), rows = zip(*cases, strict=True), range(len(cases))
    database = Database(engine, None, running)

    def row_hashes():
        with connector_for(engine).opened(Endpoint(type=engine, connection_string=database.url), "source") as server:
            table = server.describe("t", None)
            return set(server.bucket_sums(table, Hashes("id", server.row_hash(table.columns, "md5")), None))

    fill(database, types, values, rows)
    before = row_hashes()
    assert (len(before), row_hashes()) == (len(cases), before)
    run(database, f"delete from t; {inserts(near, rows)}")
    assert not before & row_hashes()


def test_a_zero_date_is_null_only_where_the_config_says_so(on):
    move = on("mariadb", "postgresql")
    move.source.run(
        """set sql_mode = ''; create table t (id int primary key, seen datetime(3), day date, other datetime);
        insert into t values (1, 0, 0, 0), (2, '2026-01-25', '2026-01-25', null), (3, '2026-00-00', null, null), (4, 0, 0, null)"""
    )
    move.target.run(
        """create table t (id int primary key, seen timestamptz, day date, other timestamp);
        insert into t values (1, null, null, null), (2, '2026-01-25Z', '2026-01-25', null), (3, null, null, null),
            (4, '-infinity', '1970-01-01', null)"""
    )
    expressions = {
        "seen": "nullif(seen, '0000-00-00 00:00:00')",
        "day": "case when day = '0000-00-00' then null else day end",
        "other": "other + interval 1 hour",
    }
    declared = "".join(
        f"""\n  - {{id: {name}, type: computed, table: t, source_columns: [{name}], target_columns: [{name}], sql_expression: "{sql}"}}"""
        for name, sql in expressions.items()
    )
    move.configure(f"tables: [{{name: t, pk: id}}]\ncolumn_transformations:{declared}")
    assert [each[1:] for each in move.differences()] == [
        ("1", "other", "0000-00-00 00:00:00", None),
        ("3", "seen", "2026-00-00 00:00:00", None),
        ("4", "day", None, "1970-01-01"),
        ("4", "seen", None, "-infinity"),
    ]
    move.configure()
    assert {each[2] for each in move.differences() if each[1] == "1"} == {"seen", "day", "other"}


@pytest.mark.parametrize(
    ("kind", "type_", "fits", "does_not"),
    [
        ("timestamp", "timestamp", "2026-10-10 00:00:00", "0000-00-00 00:00:00"),
        ("time", "time", "24:00:00", "-01:00:00"),
        ("time", "time", "23:59:59.5", "100:00:00"),
        ("boolean", "boolean", "1", "2"),
        ("text", "point", "POINT(1 2)", "LINESTRING(0 0,1 1)"),
    ],
)
def test_a_value_that_the_target_has_no_place_for_is_known(kind, type_, fits, does_not):
    syntax, column = postgresql.SYNTAX, ColumnMetadata("v", kind, type_)
    assert (is_storable(syntax, fits, column), is_storable(syntax, does_not, column)) == (True, False)
