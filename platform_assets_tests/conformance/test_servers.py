"""What only a server can get wrong."""

import subprocess
import sys
import time

import pytest
import sqlalchemy as sa

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.load import load_log, loader
from platform_assets_tests.home import COMMAND, Home
from platform_assets_tests.ingestion.load.test_table_changes import ids
from platform_assets_tests.servers import PASSWORD, SERVERS, free_port


@pytest.fixture(params=SERVERS)
def backend(request):
    return request.param


def test_a_server_that_dies_in_a_load_loses_nothing_and_the_next_run_completes_it(home, running, dialect, monkeypatch):
    home.source("id: int; n: int", "validation_error_threshold=0.5")
    home.load(ids(1))
    home.drop(ids("1,2", 2, "3,x"))
    server, record = running(dialect), load_log.record
    with monkeypatch.context() as patch:
        patch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0.01)
        patch.setattr(load_log, "record", lambda *arguments: (record(*arguments), server.stop()))
        try:
            (error,) = home.ingest().errors
        finally:
            server.start()
    assert ("not answering" in error, PASSWORD in error) == (True, False)
    assert (home.rows(), home.dlq(), home.names("inbox")) == (["1|1"], [], ["t.csv"])
    assert [load.status for load in home.ingest().loads] == ["loaded"]
    assert (home.rows(), home.dlq_lines(), len(home.names("bronze"))) == (["1|2", "2|1"], [4], 2)


def test_no_password_reaches_the_output_or_dagsters_record(home, running, dialect):
    home.source("id: int; n: int")
    home.drop(ids(1))
    url, secret = running(dialect).new_database().replace(PASSWORD, "wrong-hunter2"), b"hunter2"
    for wrong in (
        url,
        url.replace("wrong-", "w@"),
        url.replace("wrong-", "w@localhost/"),
        url.replace(str(running(dialect).port), str(free_port())),
    ):
        done = home.run("ingest", exits=4, DATABASE_URL=wrong)
        assert secret.decode() not in done.stdout + done.stderr
    assert not [path for path in home.data.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_a_table_whose_keys_ignore_letter_case_is_refused(home, dialect):
    with home.stores() as stores, stores.warehouse.writing() as session:
        if dialect == "postgresql":
            session.execute(
                "create collation utf8mb4_general_ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
            )
        session.execute("create table t (id varchar(9) collate utf8mb4_general_ci primary key, n bigint)")
        session.execute("insert into t values ('a', 1)")
    home.source("id: str; n: int")
    home.drop(ids("A,2"))
    assert "ignores letter case" in home.ingest().errors[0]


def test_a_missing_driver_names_its_extra(home, dialect, monkeypatch):
    module, extra = {"postgresql": ("psycopg", "postgres"), "mariadb": ("pymysql", "mysql")}[dialect]
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"\.\[{extra}\]"):
        home.log()


def test_a_table_with_no_key_is_refused(home):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t (id bigint not null, n bigint not null)")
    home.source("id: int; n: int")
    home.drop(ids(1))
    assert "no unique key on id" in home.ingest().errors[0]


def test_an_audit_that_calls_a_writing_function_changes_nothing(home, dialect):
    home.source("id: int; n: int")
    home.load(ids(1))
    bodies = {
        "postgresql": "language sql as 'delete from t; select 1'",
        "mariadb": "begin delete from t; return 1; end",
    }
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(f"create function wipe() returns int {bodies[dialect]}")
    home.source("id: int; n: int", "audit_query='select wipe()'")
    home.drop(ids(2))
    home.ingest()
    assert home.rows()[0] == "1|1"


def test_a_signal_ends_a_load_that_waits_on_the_server(tmp_path, running):
    home = Home(tmp_path)
    url = running("postgresql").new_database()
    home.variables(DATABASE_URL=url)
    home.load("id,name,amount,day\n1,Ana,1.00,2026-01-25\n")
    home.drop("id,name,amount,day\n2,Bia,1.00,2026-01-25\n")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as other:
        other.exec_driver_sql("lock table t")
        with subprocess.Popen([*COMMAND, "ingest"], cwd=home.root, stderr=subprocess.DEVNULL) as process:
            while not other.exec_driver_sql("select count(*) from pg_locks where not granted").scalar():
                time.sleep(0.1)
            process.terminate()
            assert process.wait(20) != 0
    assert ([load.status for load in home.ingest().loads], len(home.rows())) == (["loaded"], 2)


def test_small_files_share_a_connection_that_holds_no_lock_between_them(tmp_path, running):
    home = Home(tmp_path)
    home.variables(DATABASE_URL=running("postgresql").new_database())
    with home.stores() as stores:
        backends = set()
        for _ in range(2):
            with stores.warehouse.writing() as session:
                session.execute("create temporary table _stage_0 (id bigint)")
                backends.add(session.execute("select pg_backend_pid()")[0][0])
        (backend,) = backends
        assert home.sql(f"select count(*) from pg_locks where pid = {backend}") == [(0,)]
