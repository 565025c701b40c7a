"""What a connector asks of its server: that it may wait in its snapshot, and which tables are the user's."""

import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.run.record import Request
from platform_assets.migration.run.validation import config_of
from platform_assets.migration.snapshot.reading.pool import DatabasePool
from platform_assets_tests.moves import Database

MARIADB_LIMITS = ("wait_timeout", "idle_transaction_timeout", "idle_readonly_transaction_timeout")


def opened(database):
    return connector_for(database.engine).opened(
        Endpoint(type=database.engine, connection_string=database.url), "source"
    )


def outlasts_an_ordinary_session(database):
    with opened(database) as connector, sa.create_engine(database.url, poolclass=sa.NullPool).connect() as ordinary:
        ordinary.exec_driver_sql("select * from t")
        connector.tables(None)
        time.sleep(1.5)
        with pytest.raises(sa.exc.DBAPIError):
            ordinary.exec_driver_sql("select * from t")
        return connector.tables(None) == ["t"]


def test_postgresql_does_not_end_a_snapshot_that_waits(running):
    database = Database("postgresql", None, running)
    name = sa.make_url(database.url).database
    database.run(f"create table t (id int); alter database {name} set idle_in_transaction_session_timeout = '1s'")
    assert outlasts_an_ordinary_session(database)


def test_mariadb_does_not_end_a_snapshot_that_waits(running):
    database, server = Database("mariadb", None, running), running("mariadb")
    database.run("create table t (id int)")
    server.administer("set " + ", ".join(f"global {name} = 1" for name in MARIADB_LIMITS))
    try:
        assert outlasts_an_ordinary_session(database)
    finally:
        server.administer("set " + ", ".join(f"global {name} = default" for name in MARIADB_LIMITS))


def test_an_extensions_tables_are_not_the_users(running):
    database = Database("postgresql", None, running)
    database.run(
        """create extension hstore; create table t (id int); create table its_own (id int);
        create view its_view as select 1; alter extension hstore add table its_own; alter extension hstore add view its_view"""
    )
    with opened(database) as connector:
        assert (connector.tables(None), connector.views(None)) == (["t"], [])


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "sqlite"])
def test_a_connection_is_used_again_in_a_new_snapshot_unless_it_has_broken(between, engine):
    move = between(engine, engine)
    move.fill("create table t (id int primary key)")
    with closing(DatabasePool(config_of(move.home.project, Request(config=str(move.config))))) as pool:
        with pool.lent() as first:
            assert first.source.evaluate("select * from t") == []
        move.source.run("alter table t add column v int; insert into t values (1, 2)")  # An idle one holds no lock.
        first.target.close()
        with pool.lent() as second:
            assert (second.source is first.source, second.target is first.target) == (True, False)
            assert [each.evaluate("select * from t") for each in (second.source, second.target)] == [[(1, 2)], []]
            with pytest.raises(Exception, match=r"(?i)read.?only"):
                second.source.evaluate("delete from t")
