"""Under `live_sync`, lag is a warning and loss blocks."""

import threading
from itertools import count

import pytest
import sqlalchemy as sa

from platform_assets.migration.diff import differences, lag
from platform_assets.migration.snapshot.reading.read_limits import Pace
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import PostgreSQL

LIVE = "validation_mode: live_sync\nthresholds: {{lag_recheck_seconds: {}}}\ntables: [{{name: t, pk: id}}]"
OLD_ROWS = "insert into t select i, i, now() - interval '386 days' from generate_series(1, {}) i"
TABLE = "create table t (id int primary key, n int, updated_at timestamptz default now())"


def reasons(move, **flags):
    """By key, why lag explains its difference. None is loss."""
    move.differences(**flags)
    file = move.run_store.file(move.last.run_id, move.last.tables["t"].file)
    columns = ("key", "lag") if move.last.tables["t"].in_flight else ("key",)
    return {row[0]: row[1] if row[1:] else None for row in differences.read(file, columns)}


def test_a_recent_change_is_lag_and_an_old_row_is_loss(between):
    move = between("postgresql", "postgresql")
    move.configure(LIVE.format(0))
    move.fill(f"{TABLE}; insert into t select i, i, '2025-01-01' from generate_series(1, 20000) i")
    move.source.run("update t set n = 0, updated_at = now() - interval '1 minute' where id = 7")
    assert reasons(move) == {"7": lag.RECENT}
    assert (move.last.exit_code, move.last.not_cleared) == (0, None)
    assert not move.findings("cdc_lag")  # The table had been idle for far longer than the change has waited.
    assert "had waited 0:01:" in next(each.notes[0] for each in move.last.results if each.rule == "cdc_lag")
    assert not move.last.tables["t"].causes

    move.target.run("delete from t where id > 10000")
    move.source.run("update t set updated_at = now() + interval '9 hours' where id = 8")
    found = reasons(move)
    assert (len(found), [key for key, reason in found.items() if reason]) == (10_002, ["7"])
    assert (move.last.exit_code, move.last.status) == (1, "FAIL")
    assert {each[1] for each in move.findings("cell_values")} == {"HIGH", "MEDIUM"}
    assert move.findings("missing_rows") == [("missing_rows", "HIGH", None)]


def test_a_change_that_has_waited_too_long_is_reported_with_its_time(between):
    move = between("postgresql", "postgresql")
    move.configure(LIVE.format(0))
    move.fill(f"{TABLE}; insert into t values (1, 1, '2025-01-01')")
    move.source.run("insert into t values (2, 2, '2025-06-01'), (3, 3, now())")
    assert reasons(move) == {"2": None, "3": lag.RECENT}
    assert "since 2025-0" in next(each.message for each in move.last.findings if each.rule == "cdc_lag")


def test_without_a_timestamp_only_keys_past_the_highest_are_lag(move):
    move.configure(LIVE.format(0))
    move.fill("create table t (id int); insert into t values (1), (2), (9), (10), (11)", then="delete from t")
    assert set(reasons(move).values()) == {None}
    move.target.run("insert into t values (1), (9), (9)")
    assert reasons(move) == {"2": None, "9": None, "10": lag.NEWEST, "11": lag.NEWEST}
    assert move.last.exit_code == 2


def test_a_filter_or_a_recheck_does_not_hide_the_highest_key_and_lag_excuses_no_other_table(move):
    move.fill(
        "create table t (id int, v int); create table u (x int); insert into t values (1, 1), (4, 0)",
        then="insert into u values (1)",
    )
    move.source.run("insert into t values (2, 1), (5, 1)")
    rules = "[{name: own, expression: select sum(v) from t}, {name: other, expression: select sum(x) from u}]"
    move.configure(LIVE.format(0).replace("pk: id", f"pk: id, where: v = 1, business_rules: {rules}"))
    assert reasons(move) == {"2": None, "5": lag.NEWEST}
    move.target.run("insert into t values (2, 1)")
    assert reasons(move, recheck=move.last.run_id) == {"5": lag.NEWEST}
    move.validate()
    assert (move.findings("rule_own")[0][1], move.findings("rule_other")[0][1]) == ("MEDIUM", "HIGH")


@pytest.mark.parametrize(("source", "target"), [("mariadb", "postgresql"), ("parquet", "sqlite")])
def test_a_difference_that_is_gone_or_has_moved_on_is_lag(between, monkeypatch, source, target):
    move = between(source, target)
    move.configure(LIVE.format(3600))
    move.fill(
        "create table t (id int primary key, n int); insert into t values (1, 1), (2, 2), (3, 3), (4, 4), (9, 9)",
        then="update t set n = 0 where id < 5; insert into t values (5, 5), (6, 6)",
    )

    def meanwhile(_, seconds):
        if seconds > 60:
            move.target.run(
                "update t set n = 1 where id = 1; update t set n = 7 where id = 2; delete from t where id = 5"
            )
            move.source.run("update t set n = 8 where id = 3")

    monkeypatch.setattr(Pace, "wait", meanwhile)
    caught_up, moved_on = lag.CAUGHT_UP, lag.MOVED_ON
    assert reasons(move) == {"1": caught_up, "2": moved_on, "3": moved_on, "4": None, "5": caught_up, "6": None}


@pytest.fixture
def replica(home, running):
    """A move whose target subscribes to its source, and a way to run SQL on the target as a superuser."""
    running("postgresql")  # Skips the test if there is none.
    with PostgreSQL("-cwal_level=logical", "-cfsync=off", "-cwal_retrieve_retry_interval=100") as server:
        move = Move(home, lambda _: server, "postgresql", "postgresql")
        old, new = (sa.make_url(each.url).database for each in (move.source, move.target))

        def administer(database, statement):
            url = sa.make_url(server.admin_url).set(database=database)
            with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
                connection.execute(sa.text(statement))

        move.fill(TABLE.replace("id int", "id serial"))
        move.source.run(
            f"{OLD_ROWS.format(2000)}; select setval('t_id_seq', 2000); create publication everything for table t"
        )
        administer(old, "select pg_create_logical_replication_slot('copy', 'pgoutput')")
        administer(
            new,
            f"create subscription copy connection 'host={server.folder} port={server.port} user=admin dbname={old}' "
            "publication everything with (create_slot = false)",
        )
        move.target.run(
            "do $$ begin while (select count(*) from t) < 2000 loop perform pg_sleep(0.05); end loop; end $$"
        )
        yield move, lambda statement: administer(new, statement)


def test_on_logical_replication_with_a_writer_only_what_was_lost_is_loss(replica):
    move, administer = replica
    move.configure(LIVE.format(2))
    assert move.differences() == []
    assert move.findings("sequences") == [("sequences", "HIGH", "id")]  # Sequences are not replicated.
    move.target.run("select setval('t_id_seq', 1000000)")
    stop = threading.Event()

    def write():
        for step in count(100):
            if stop.wait(0.01):
                return
            move.source.run(
                f"insert into t (n) values (0); update t set n = -n, updated_at = now() where id = {step};"
                f"delete from t where id = {2100 - step}"
            )

    writer = threading.Thread(target=write)
    writer.start()
    try:
        move.differences()
        assert (move.last.exit_code, move.last.not_cleared) == (0, None)
        move.target.run("delete from t where id = 5")
        administer("alter subscription copy disable")
        stop.wait(0.5)
        real_wait = Pace.wait

        def catch_up(pace, seconds):
            if seconds > 0:
                administer("alter subscription copy enable")
            real_wait(pace, min(seconds, 4))

        move.configure(LIVE.format(3600))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Pace, "wait", catch_up)
            found = reasons(move)
    finally:
        stop.set()
        writer.join()
    assert [key for key, reason in found.items() if not reason] == ["5"]
    assert {lag.RECENT, lag.CAUGHT_UP} <= set(found.values())
    assert move.last.exit_code == 1
