"""The connector for any SQLAlchemy URL, on Firebird's embedded engine, which has no connector of ours."""

import json
import os
from ctypes.util import find_library
from decimal import Decimal
from types import SimpleNamespace

import pytest
from sqlalchemy.dialects import oracle

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.config.variables import endpoint_from
from platform_assets.migration.connectors import sqlalchemy_types as types
from platform_assets.migration.connectors.sqlalchemy_url import SQLAlchemyURL
from platform_assets.migration.snapshot.canonical import ColumnReading


@pytest.fixture
def firebird(tmp_path, tmp_path_factory, monkeypatch):
    if not find_library("fbclient"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firebird is not installed")
    from firebird.driver import connect, create_database

    monkeypatch.setenv("FIREBIRD_LOCK", str(tmp_path_factory.getbasetemp()))
    create_database(str(tmp_path / "shop.fdb"), user="sysdba", charset="UTF8").close()
    url = f"firebird+firebird://sysdba@/{tmp_path}/shop.fdb?charset=UTF8"

    def run(statement, *parameters):
        with connect(str(tmp_path / "shop.fdb"), user="sysdba", charset="UTF8") as connection:
            connection.cursor().execute(statement, parameters)
            connection.commit()

    return SimpleNamespace(url=url, run=run, endpoint=Endpoint(type="sqlalchemy", connection_string=url))


def test_a_faithful_copy_passes_and_each_last_digit_and_rule_counts(between, firebird):
    firebird.run(
        """create table t (id int primary key, amount numeric(18,4), ratio float, wide double precision, code char(5),
        "note :a%" varchar(9), seen timestamp, due date, opens time, paid boolean, body blob sub_type text, raw blob)"""
    )
    for key in (1, 2):
        firebird.run(
            f"""insert into t values ({key}, 92233720368547.7581, 0.1, 0.1, 'ab', 'é ', '2026-01-25 10:00:00.1234',
            '2026-01-25', '09:30', true, ?, ?)""",
            "é" * 70_000,
            b"\0" * 70_000,
        )
    firebird.run("insert into t (id) values (3)")
    move = between("duckdb", "duckdb")
    move.source.run(
        r"""create table t as select id::int as id, 92233720368547.7581 as amount, 0.1::float as ratio, 0.1::double as wide,
        'ab' as code, 'é ' as "note :a%", timestamp '2026-01-25 10:00:00.1234' as seen, date '2026-01-25' as due,
        time '09:30' as opens, true as paid, repeat('é', 70000) as body, unhex(repeat('00', 70000)) as raw from range(1, 3) r(id);
        insert into t (id) values (3);
        update t set amount = amount + 0.0001, "note :a%" = 'é', body = body || '.', raw = raw || '\x00'::blob where id = 2"""
    )
    rules = "[{name: early, expression: 'id < 3'}, {name: past, expression: 'seen <= NOW() or paid'}]"
    target = json.dumps({"type": "sqlalchemy", "connection_string": firebird.url})
    move.config.write_text(
        f"source: {move.source.endpoint}\ntarget: {target}\ntables: [{{name: t, pk: id, business_rules: {rules}}}]"
    )
    found = move.differences()
    assert [row[1:3] for row in found] == [("2", name) for name in ("AMOUNT", "BODY", "RAW", "note :a%")]
    assert found[0][3:] == ("92233720368547.7582", "92233720368547.7581")
    assert [rule for rule, *_ in move.findings() if rule.startswith("rule_")] == ["rule_early"]
    assert move.last.dialect is None


def test_it_reads_one_snapshot_and_commits_nothing(firebird):
    firebird.run('create table "lower" (id int primary key)')
    firebird.run('insert into "lower" values (1)')
    with SQLAlchemyURL.opened(firebird.endpoint, "source") as connector:
        table = connector.describe(*connector.locate("lower", None))
        readings = [ColumnReading.unpaired(each) for each in table.columns]
        firebird.run('insert into "lower" values (2)')
        assert [list(ids) for (ids,) in connector.batches(table, readings)] == [["1"]]
        connector._query('insert into "lower" values (0)')
    with SQLAlchemyURL.opened(firebird.endpoint, "source") as connector:
        assert [list(ids) for (ids,) in connector.first_rows(table, readings, table.columns, 1)] == [["1"]]
    assert table.unique_keys == (("ID",),)


def test_on_postgresql_it_cannot_write_and_survives_a_failed_rule(between):
    source = between("postgresql", "duckdb").source
    source.run("""create table t ("a%" jsonb); insert into t values ('0.10000000000000000001'); create sequence s""")
    with SQLAlchemyURL.opened(Endpoint(type="sqlalchemy", connection_string=source.url), "source") as connector:
        table = connector.describe("t", "public")
        with pytest.raises(RuntimeError, match="read-only"):
            connector._query("select nextval('s')")
        source.run("delete from t")
        ((values,),) = connector.batches(table, [ColumnReading.unpaired(table.columns[0])])
    assert list(values) == ["0.10000000000000000001"]


@pytest.mark.parametrize(
    ("url", "dialect", "advice"),
    [
        ("snowflake://u:hunter2@localhost/d?token=ken99", "snowflake", "package snowflake-sqlalchemy"),
        ("oracle+oracledb://u:hunter2@localhost/d?x=PWD%3Dken99", "oracle", "driver oracledb"),
        ("nosuch://u:hunter2@localhost/d?access_token=ken99", "standardsql", "no dialect nosuch"),
    ],
)
def test_another_scheme_falls_to_it_and_a_missing_package_is_named(tmp_path, url, dialect, advice):
    _, endpoint = endpoint_from("SOURCE", {"SOURCE_DB_URI": url}, tmp_path)
    assert (endpoint.type, SQLAlchemyURL.dialect_for(endpoint)) == ("sqlalchemy", dialect)
    assert endpoint.label == f"{dialect.replace('standardsql', 'nosuch')} localhost/d"
    assert endpoint.scrubbed("hunter2 ken99") == "*** ***"
    with pytest.raises(ConfigError, match=advice):
        SQLAlchemyURL(endpoint)


def test_oracles_types_keep_their_digits_and_zones():
    def described(type_):
        column = types.column_of("C", type_, oracle.dialect())
        return column.kind, types.selected("C", column, "oracle").partition(",")[0]

    assert described(oracle.NUMBER()) == described(oracle.FLOAT(binary_precision=126)) == ("decimal", "C")
    assert (described(oracle.DATE()), described(oracle.RAW(16))) == (("timestamp", "C"), ("binary", "C"))
    assert described(oracle.TIMESTAMP(timezone=True)) == ("timestamp", "to_char(sys_extract_utc(C)")
    connection = SimpleNamespace(outputtypehandler=lambda *_: "as before")
    types.fetch_oracle_numbers_exactly(connection, "number")
    cursor = SimpleNamespace(var=lambda type_, arraysize: type_, arraysize=1)
    chosen = [connection.outputtypehandler(cursor, "C", type_, 0, 126, -127) for type_ in ("number", "clob")]
    assert chosen == [Decimal, "as before"]
    with pytest.raises(CouldNotRun, match="as float"):
        types.text_of(0.1, types.column_of("C", oracle.NUMBER(), oracle.dialect()), "oracle")
