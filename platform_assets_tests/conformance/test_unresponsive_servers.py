"""Servers that are frozen, slow, locked or full, for the warehouse, the state store, a validation and a pull."""

import logging
import os
import signal
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from platform_assets.core import connections, waiting
from platform_assets.core.connections import connecting, silences, watchdog
from platform_assets.core.errors import CouldNotRun, Dropped
from platform_assets.core.state import open_state
from platform_assets.ingestion.load import load_log, loader
from platform_assets.migration.connectors import postgresql
from platform_assets.migration.connectors.mysql import MySQL
from platform_assets.migration.connectors.postgresql import PostgreSQL
from platform_assets.services.pull import run
from platform_assets.services.sources import sources_of
from platform_assets_tests.ingestion.load.test_table_changes import ids
from platform_assets_tests.ingestion.test_pull import declare
from platform_assets_tests.moves import Database, Move
from platform_assets_tests.servers import PASSWORD, SERVERS, PgBouncer

GAVE_UP = "has answered no connection"
on_postgresql = pytest.mark.parametrize("backend", ["postgresql"])


@pytest.fixture(params=SERVERS)
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def _impatient(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "platform_assets")
    monkeypatch.setattr(waiting, "FIRST_NOTICE_SECONDS", 0.05)
    monkeypatch.setattr(watchdog, "PROBE_EVERY_SECONDS", 0.1)
    monkeypatch.setattr(silences, "GIVE_UP_SECONDS", 1.9)
    monkeypatch.setattr(silences, "_silences", {})
    for module in (loader, connecting):
        monkeypatch.setattr(module, "FIRST_BACKOFF_SECONDS", 0.01)


@pytest.fixture
def server(running, backend, monkeypatch):
    monkeypatch.setattr(connections, "CONNECT_SECONDS", 2)  # The least that psycopg takes.
    yield running(backend)
    thaw(running(backend))


def send(server, sent):
    server.process.send_signal(sent)
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # The process has ended meanwhile.
            if f"\nPPid:\t{server.process.pid}\n" in status.read_text(errors="replace"):
                os.kill(int(status.parent.name), sent)


def freeze(server):
    send(server, signal.SIGSTOP)


def thaw(server):
    send(server, signal.SIGCONT)
    silences._silences.clear()


def freeze_before(monkeypatch, server, owner, name):
    original = getattr(owner, name)

    def frozen(*arguments):
        monkeypatch.setattr(owner, name, original)
        freeze(server)
        return original(*arguments)

    monkeypatch.setattr(owner, name, frozen)


@contextmanager
def once_logged(words, action):
    class Listener(logging.Handler):
        def emit(self, record):
            if words in record.getMessage():
                action()

    logging.getLogger("platform_assets").addHandler(listener := Listener())
    try:
        yield
    finally:
        logging.getLogger("platform_assets").removeHandler(listener)


def test_a_load_gives_up_on_a_frozen_warehouse_and_the_next_run_completes_it(home, server, monkeypatch, caplog):
    home.source("id: int; n: int", "validation_error_threshold=0.5")
    home.load(ids(1))
    home.drop(ids("1,2", 2, "3,x"))
    freeze_before(monkeypatch, server, load_log, "record")
    (error,) = home.ingest().errors
    assert GAVE_UP in error
    assert f"Waiting for the warehouse 127.0.0.1:{server.port}" in caplog.text
    silences._silences.clear()
    with pytest.raises(Dropped, match="not answering"):
        home.ingest()
    assert ("Waiting for a connection to the warehouse" in caplog.text, PASSWORD in caplog.text) == (True, False)
    thaw(server)
    assert (home.rows(), home.dlq(), home.names("inbox")) == (["1|1"], [], ["t.csv"])
    assert [load.status for load in home.ingest().loads] == ["loaded"]
    assert (home.rows(), home.dlq_lines(), len(home.names("bronze"))) == (["1|2", "2|1"], [4], 2)


def test_a_statement_too_large_for_the_sockets_buffers_is_given_up_on(home, server):
    def send_it():
        with home.stores() as stores, stores.warehouse.reading() as session:
            freeze(server)
            session.execute("select length(?)", ["x" * 15_000_000])

    with pytest.raises(Dropped, match=GAVE_UP):
        send_it()


def test_a_pull_from_a_frozen_origin_loads_nothing(home, running, backend, server, monkeypatch):
    origin = Database(backend, None, running)
    origin.run("create table orders (id int primary key, amount int); insert into orders values (1, 1)")
    home.write(".env", "")
    declare(home, url=origin.url)
    if backend == "postgresql":  # It freezes once the COPY has begun, where we read the socket ourselves.
        origin.run("drop table orders; create view orders as select generate_series(1, 100000000) id, 1 amount")
        freeze_before(monkeypatch, server, postgresql, "_copied_blocks")
    else:
        freeze_before(monkeypatch, server, MySQL, "_select")
    sources = sources_of(home.project)
    (error,) = run.pull(home.project, sources, sources, "run", False).errors
    assert (GAVE_UP in error, home.rows()) == (True, [])


def test_a_validation_of_a_frozen_target_could_not_run(home, running, backend, server, monkeypatch):
    home.write(".env", "")
    move = Move(home, running, "sqlite", backend)
    move.configure("tables: [{name: a, pk: id}, {name: b, pk: id}]")
    move.fill("create table a (id int primary key); create table b (id int primary key); insert into a values (1)")
    freeze_before(monkeypatch, server, {"postgresql": PostgreSQL, "mariadb": MySQL}[backend], "_select")
    result = move.validate(force=True)
    assert (result.exit_code, GAVE_UP in str(result.errors)) == (4, True)


@on_postgresql
def test_a_frozen_state_store_is_given_up_on(home, database_url, server, caplog):
    home.variables(STATE_DATABASE_URL=database_url)
    state = open_state(home.project)
    freeze(server)
    with pytest.raises(Dropped, match=f"The state store .* {GAVE_UP}"):
        state.write("topic", "key", {})
    assert "Waiting for the state store" in caplog.text


def test_a_slow_query_outlasts_the_limit_even_on_a_server_that_takes_no_more_connections(
    home, running, backend, database_url, caplog
):
    full, normal = {
        "postgresql": [
            f"alter database {sa.make_url(database_url).database} connection limit {each}" for each in (1, -1)
        ],
        "mariadb": [f"alter user loader@'127.0.0.1' with max_user_connections {each}" for each in (1, 0)],
    }[backend]
    sleep = "select pg_sleep(2.2)" if backend == "postgresql" else "select sleep(2.2)"
    running(backend).administer(full)
    try:
        with home.stores() as stores, stores.warehouse.reading() as session:
            assert session.execute(sleep)
            assert "refuses a second connection" in caplog.text
            with pytest.raises(Dropped, match="busy or not answering"):
                home.log()
            with once_logged("cannot take a connection yet", lambda: running(backend).administer(normal)):
                assert home.log() == []
            assert session.execute(sleep)
    finally:
        running(backend).administer(normal)


@on_postgresql
def test_a_slow_query_that_holds_a_poolers_last_connection_is_not_cut_off(home, running, monkeypatch, caplog):
    running("pgbouncer")
    monkeypatch.setattr(connections, "CONNECT_SECONDS", 2)
    with PgBouncer(running("postgresql"), size=1) as pooler:
        home.write(".env", f"DATABASE_URL={pooler.new_database()}\n")
        assert home.sql("select 1 from pg_sleep(4)") == [(1,)]
    assert "runs no query on a new one" in caplog.text


def test_a_wait_for_a_lock_is_named(home, backend, database_url):
    home.source("id: int; n: int")
    home.load(ids(1))
    is_named = threading.Event()
    with closing(sa.create_engine(database_url, poolclass=sa.NullPool).connect()) as other:
        other.exec_driver_sql("lock table t" if backend == "postgresql" else "lock table t write")
        with once_logged("waits for a lock", lambda: (is_named.set(), other.invalidate())):
            assert (home.rows(), is_named.is_set()) == (["1|1"], True)


def test_a_wrong_password_is_not_tried_again(home, database_url, caplog):
    home.write(".env", f"DATABASE_URL={database_url.replace(PASSWORD, 'wrong')}\n")
    home.source("id: int; n: int")
    home.drop(ids(1))
    with pytest.raises(CouldNotRun, match="refused"):
        home.ingest()
    assert "Trying again" not in caplog.text
