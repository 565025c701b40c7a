"""PostgreSQL and MariaDB hash their own rows for each other where that is exact, and only there."""

import pytest

from platform_assets_tests.moves import Move

KEY, TEXT = "0a1b2c3d-0000-4000-8000-00000000000f", 'Jo\u00e3o "\U0001f600", a|b\r\n'
# The types in PostgreSQL and in MariaDB, a value, and one that is nearly it.
COLUMNS = [
    ("bigint", "bigint", "-9007199254740993", "-9007199254740992"),
    ("int", "int(6) zerofill", "42", "420"),
    ("boolean", "boolean", "true", "2"),
    ("numeric(40,20)", "decimal(45,20)", "-0.1", "-0.10000000000000000001"),
    ("float8", "double", "0.30000000000000004", "0.3"),
    ("date", "date", "'2026-01-20'", "'2026-01-02'"),
    ("timestamp", "datetime", "'2026-01-20 10:00:00'", "'2026-01-20 10:00:01'"),
    ("timestamptz", "datetime(6)", "'2026-01-20 10:00:10'", "'2026-01-20 10:00:10.000001'"),
    ("timestamp(3)", "datetime(3)", "'2026-01-20 10:00:00.250'", "'2026-01-20 10:00:00.025'"),
    ("uuid", "uuid", f"'{KEY}'", f"'{KEY[:-1]}e'"),
    ("text", "longtext", f"'{TEXT}'", f"'{TEXT} '"),
    ("text", "varchar(9) character set latin1", "'\u00e9'", "'\u00c3\u00a9'"),
    ("text", "text collate utf8mb4_unicode_ci", "'a'", "'\u00e1'"),
    ("text", "text collate utf8mb4_swedish_ci", "'a'", "'a '"),
    ("char(5)", "char(5)", "''", "null"),
    *[("text", "text", "'1,a'", "'1,A'")] * 20,  # More fields than a function of PostgreSQL's takes.
]


def reconciled(move):
    found = move.differences(agents=["reconciliation"])
    return found, any("hashed their own" in note for result in move.last.results for note in result.notes)


@pytest.mark.parametrize(("key", "algorithm"), [("id", "md5"), ("[id, part]", "sha256")])
def test_equal_rows_stay_in_the_servers_and_each_near_miss_is_found(between, key, algorithm):
    move = between("postgresql", "mariadb")
    move.configure(f"tables: [{{name: t, pk: {key}}}]\nthresholds: {{hash_algorithm: {algorithm}}}")
    values = ", ".join(each[2] for each in COLUMNS)
    rows = ", ".join(f"({at}, 'p', {values})" for at in (-40, *range(len(COLUMNS))))
    for side, database in enumerate((move.source, move.target)):
        columns = ", ".join(f"v{at} {each[side]}" for at, each in enumerate(COLUMNS))
        database.run(
            ("" if side else "set timezone = 'UTC';")
            + f"""create table t (id int, part varchar(5), {columns});
            insert into t values {rows}; insert into t (id, part) values (-50, '')"""
        )
    assert reconciled(move) == ([], True)
    hashed = [note for result in move.last.results for note in result.notes if "agreed" in note]
    assert f"{len(COLUMNS) + 2} buckets agreed" in hashed[0]

    changes = (f"update t set v{at} = {each[3]} where id = {at}" for at, each in enumerate(COLUMNS))
    move.target.run("; ".join([*changes, "insert into t select * from t where id = -40"]))
    found, by_the_servers = reconciled(move)
    assert (found, by_the_servers) == (move.differences(), True)
    assert [each[2] for each in found].count(None) == 1
    assert {each[2] for each in found} == {None, *(f"v{at}" for at in range(len(COLUMNS)))}


def test_a_comma_cannot_move_between_columns(between):
    move = between("mariadb", "postgresql")
    move.fill(
        "create table t (id int primary key, a text, b text); insert into t values (1, 'x,1,y', 'z'), (2, null, '')",
        "update t set a = 'x', b = 'y,1,z' where id = 1; update t set a = '', b = null where id = 2",
    )
    found, by_the_servers = reconciled(move)
    assert (len(found), by_the_servers) == (4, True)


def test_the_same_bytes_in_another_encoding_are_other_text(home, running):
    move, name = Move(home, running, "postgresql", "mariadb"), "in_latin1"
    running("postgresql").administer(
        f"create database {name} owner loader encoding 'LATIN1' locale 'C' template template0"
    )
    move.source.url = f"{move.source.url.rpartition('/')[0]}/{name}"
    move.configure()
    move.fill(
        "create table t (id int primary key, v text); insert into t values (1, '\u00c3\u00a9')",
        "update t set v = '\u00e9'",
    )
    assert reconciled(move) == ([("changed", "1", "v", "\u00c3\u00a9", "\u00e9")], False)
