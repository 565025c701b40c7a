"""What the conformance suite does not ask of SQL Server, on its fake."""

import sys

import mssql_python
import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.warehouse.dialects.sqlserver.read_only import require_query
from platform_assets.warehouse.session import QueryError
from platform_assets_tests.ingestion.load.test_table_changes import ids
from platform_assets_tests.warehouse.fakes.sqlserver import PASSWORD, Cursor, SQLServer


@pytest.fixture
def server(home, monkeypatch):
    home.write(".env", f"DATABASE_URL={SQLServer.url}\nBATCH_SIZE=2\nSQL_SERVER_SQLBULKCOPY_FLAG=True\n")
    return SQLServer(monkeypatch)


def test_a_pyodbc_url_connects_and_rows_go_in_batches(home, server):
    home.source("id: int; n: int", "validation_error_threshold=0.5")
    home.load(ids(1, 2, 3, "4,x", "5,x"))
    assert server.batches == [2, 1, 2]
    assert server.logins[0] == {
        "server": "127.0.0.1,1433",
        "database": "db",
        "uid": "loader",
        "pwd": PASSWORD,
        "trustservercertificate": "yes",
        "connectretrycount": "0",
    }
    with home.stores() as stores, stores.warehouse.reading() as session:
        assert [row.file_row_number for row in dead_letters.open_rows(session, limit=1)] == [5]


def test_an_unknown_option_and_a_missing_driver_say_what_to_do(home, server, monkeypatch):
    home.write(".env", "DATABASE_URL=mssql://loader:secret@127.0.0.1/db?colour=red\n")
    with pytest.raises(ConfigError, match="options in DATABASE_URL: colour"):
        home.log()
    monkeypatch.setitem(sys.modules, "mssql_python", None)
    with pytest.raises(ConfigError, match=r"\.\[sqlserver\]"):
        home.log()


@pytest.mark.parametrize(("state", "error_type"), [("08S01", Dropped), ("28000", CouldNotRun)])
def test_errors_are_classified_and_carry_no_password(home, server, monkeypatch, state, error_type):
    def refuse(text, timeout):
        raise mssql_python.exceptions.sqlstate_to_exception(state, f"no login with {PASSWORD}")

    monkeypatch.setattr(mssql_python, "connect", refuse)
    with pytest.raises(error_type, match=r"no login with \*\*\*") as raised:
        home.log()
    assert raised.type is error_type


def test_a_bulk_copy_that_loses_rows_loads_nothing(home, server, monkeypatch):
    monkeypatch.setattr(Cursor, "bulkcopy_arrow", lambda self, name, rows, **_: {"rows_copied": len(next(rows)) - 1})
    home.source("id: int; n: int")
    home.drop(ids(1, 2))
    assert "took 1 of 2 rows" in home.ingest().errors[0]
    assert (home.rows(), server.stages) == ([], {})


def test_text_has_room_for_wide_characters_and_a_key_can_be_widened(home, server):
    for length in (2, 3):
        home.source(f"id: str = Field(max_length={length}); n: float")
        home.load(ids(f"{'😀' * length},1"))
    assert home.rows() == ["😀😀|1.0", "😀😀😀|1.0"]
    assert "row 2: n is nearer to zero" in home.load(ids("a,1e-310")).message


def test_a_value_that_an_audit_cannot_take_rejects_a_first_load(home, server):
    home.source("id: int; n: str", "audit_query='select min(cast(n as bigint)) as ones from {table}'")
    assert "its audit cannot take" in home.load(ids("1,x")).message
    assert ([load.status for load in home.log()], home.rows()) == (["rejected"], [])


def test_a_key_with_a_trailing_space_that_someone_else_wrote_is_not_overwritten(home, server):
    home.source("id: str; n: int")
    home.load(ids("b,1"))
    server.database.execute("insert into t values ('a ', 1)")
    assert (home.load(ids("a,2")).updated, "a |1" in home.rows()) == (0, True)


@pytest.mark.parametrize(
    ("column", "why"),
    [("id nvarchar(9)", "ignores letter case"), ("id datetime2(3)", r"datetime2\(3\)"), ("id smallint", "smallint")],
)
def test_a_column_that_would_merge_or_round_values_is_refused(home, server, column, why):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(f"create table t ({column})")
    with pytest.raises(ConfigError, match=why):
        home.rows()


@pytest.mark.parametrize(
    "write",
    [
        "select 1 delete from t",
        "select 1delete from t",
        "select 1.e2update t set n = 1",
        "select * into u from t",
        "select 1 /* /* */ ' */ drop table t --'",
        "select 1 --\rcommit",
        "select next value for s",
        "select 1; select 2",
        "sp_who",
    ],
)
def test_only_a_query_is_let_through(write):
    require_query(";with a as (select 'it''s; delete' as [update], created_at from t /* drop */) select * from a;")
    with pytest.raises(QueryError, match="Only one query that reads"):
        require_query(write)


@pytest.mark.parametrize(
    "message",
    [
        "The service has encountered an error processing your request. Please try again.",
        "The service is currently busy. Retry the request after 10 seconds.",
        "Resource ID: 1. The request limit for the database is 30 and has been reached.",
    ],
)
def test_azure_failing_over_or_throttling_is_worth_another_try(home, server, monkeypatch, message):
    def refuse(text, timeout):
        raise mssql_python.exceptions.sqlstate_to_exception("42000", message)

    monkeypatch.setattr(mssql_python, "connect", refuse)
    with pytest.raises(Dropped):
        home.log()


def test_missing_system_libraries_are_named(home, server, monkeypatch):
    def connect(*arguments, **options):
        raise mssql_python.OperationalError("Connection operation failed", "Failed to load the driver. Please read")

    monkeypatch.setattr(mssql_python, "connect", connect)
    with pytest.raises(ConfigError, match="apt-get install libltdl7 libkrb5-3 libgssapi-krb5-2"):
        home.log()
