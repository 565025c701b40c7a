"""What keeps thousands of small files, and a long load log, cheap."""

import errno
import threading
from itertools import count

import pytest

from platform_assets.ingestion.load import load_log, loader
from platform_assets.ingestion.load.commit import archive, transaction
from platform_assets.ingestion.rejections import unresolved
from platform_assets.ingestion.staging import prefetch
from platform_assets.warehouse.dialects import duckdb_file
from platform_assets.warehouse.dialects.duckdb import DuckDBSession
from platform_assets_tests.home import HEADER


def drop(home, numbers):
    for number in numbers:
        home.drop(HEADER + f"{number},Ana,1.00,2026-01-25\n", f"t_{number:02}.csv")


@pytest.fixture
def fetched(monkeypatch):
    """How many rows each statement gave."""
    sizes, execute = [], DuckDBSession.execute

    def counting(*given):
        rows = execute(*given)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(DuckDBSession, "execute", counting)
    return sizes


def test_a_file_takes_few_statements_and_fetches_neither_the_log_nor_the_dlq(home, fetched):
    home.source(options="validation_error_threshold=1")
    home.load(HEADER + "".join(f"{number},Ana,x,2026-01-25\n" for number in range(100, 200)))
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(
            "insert into file_load_log select l.* replace (range + 2 as load_id, 't_01.csv' as source_filename) "
            "from file_load_log l, range(100)"
        )
    costs = []
    for numbers in (range(2), range(2, 14)):
        drop(home, numbers)
        fetched.clear()
        assert len(home.ingest().loads) == len(numbers)
        assert max(fetched) < 100
        costs.append(len(fetched))
    assert costs[1] - costs[0] <= 10 * 13


def test_the_next_file_is_read_during_a_commit(home, monkeypatch):
    read, stage, finish = threading.Event(), prefetch.stage, archive.finish
    monkeypatch.setattr(prefetch, "stage", lambda *given: (stage(*given), read.set())[0])
    monkeypatch.setattr(archive, "finish", lambda *given, **named: read.wait(60) and finish(*given, **named))
    home.source()
    drop(home, range(3))
    assert [load.source_filename for load in home.ingest().loads] == ["t_00.csv", "t_01.csv", "t_02.csv"]
    assert home.rows(columns="id") == ["0", "1", "2"]


def test_a_file_that_changes_after_it_was_read_ahead_stays(home, monkeypatch):
    stage = prefetch.stage
    monkeypatch.setattr(prefetch, "stage", lambda *given: (stage(*given), home.drop(HEADER, "t_01.csv"))[0])
    monkeypatch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0.01)
    home.source()
    drop(home, range(2))
    assert "t_01.csv stays where it is" in home.ingest().errors[0]
    assert (home.rows(columns="id"), home.names("inbox")) == (["0"], ["t_01.csv"])


def test_a_file_that_could_not_be_read_ahead_is_read_again_when_it_loads(home, monkeypatch):
    def away(*given):
        raise OSError(errno.ESTALE, "the share is away")

    monkeypatch.setattr(prefetch, "stage", away)
    home.source()
    drop(home, range(3))
    assert (home.ingest().errors, home.rows(columns="id")) == ([], ["0", "1", "2"])


def test_a_busy_writer_keeps_the_warehouse_until_a_reader_waits(home, monkeypatch):
    home.load(HEADER)  # Creating the file takes a connection of its own.
    monkeypatch.setattr(duckdb_file, "KEEP_SECONDS", 0)
    opened, connect, seen = count(), duckdb_file.duckdb.connect, []
    monkeypatch.setattr(duckdb_file.duckdb, "connect", lambda *a, **k: (next(opened), connect(*a, **k))[1])
    reader = threading.Thread(target=lambda: seen.extend(home.sql("select 1")))
    with home.stores() as stores:
        for _ in range(3):
            transaction.prepare(stores)
        assert next(opened) == 1
        reader.start()
        while reader.is_alive():
            transaction.prepare(stores)
    assert seen == [(1,)]


def test_a_source_s_own_part_of_the_log_gives_the_same_answers_as_the_whole(home):
    for name, amount in (("t_1.csv", "x"), ("t_2.csv", "y"), ("t_1.csv", "1"), ("dlq-t-20260126-120000.csv", "2")):
        home.load(HEADER + f"1,Ana,{amount},2026-01-25\n", name)
    with home.stores() as stores, stores.warehouse.reading() as session:
        assert unresolved.rejections_of(session, "t") == unresolved.unresolved_rejections(home.log()) == [home.log()[1]]
        assert load_log.since_last_delivery(session, "t") == home.log()[2:]
