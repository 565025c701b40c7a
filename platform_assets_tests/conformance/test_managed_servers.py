"""A chosen few of the suite's tests, on MySQL that demands primary keys and behind PgBouncer in transaction mode."""

import pytest
import sqlalchemy as sa

from platform_assets.core.errors import ConfigError
from platform_assets.core.state import open_state
from platform_assets.storage.locks import distributed_lock, is_locked
from platform_assets_tests.conformance import test_bad_rows, test_dialects, test_write_modes
from platform_assets_tests.ingestion.load.test_table_changes import ids
from platform_assets_tests.metrics.custom import test_serving
from platform_assets_tests.modes import declare, diagnoses
from platform_assets_tests.servers import PgBouncer

test_a_mode_works_from_first_load_to_undo = test_write_modes.test_a_mode_works_from_first_load_to_undo
test_bad_rows_are_selected_and_discarded = test_bad_rows.test_rows_are_selected_exactly_and_stay_discarded
test_two_projects_share_a_table = test_dialects.test_two_projects_on_one_table_double_and_lose_nothing


def only(backend):
    return pytest.mark.parametrize("backend", [backend])


@pytest.fixture(params=["mysql", "pgbouncer"])
def backend(request):
    return request.param


@pytest.fixture
def database_url(backend, running):
    return running(backend).new_database()


def test_gold_history_and_silver_are_served(home, running, backend):
    test_serving.test_the_tables_follow_restatements_and_new_columns_and_an_edit_fails_the_proof(home, running, backend)


@pytest.mark.parametrize(
    ("backend", "setting"), [("mysql", "sql_generate_invisible_primary_key"), ("mariadb", "innodb_force_primary_key")]
)
def test_rows_are_appended_where_the_server_adds_or_demands_a_key(home, running, backend, setting):
    running(backend).administer(f"set global {setting} = on")
    try:
        declare(home, "append")
        if backend == "mysql":
            with home.stores() as stores, stores.warehouse.writing() as session:
                session.execute("create table t (id bigint not null, n bigint not null, seq bigint not null)")
        for number in (1, 2):
            home.load(f"id,n,seq\n{number},1,1\n{number},1,1\n", f"t_{number}.csv")
        assert (home.rows(), diagnoses(home)) == (["1|1|1", "1|1|1", "2|1|1", "2|1|1"], [])
    finally:
        running(backend).administer(f"set global {setting} = off")


@only("pgbouncer")
def test_a_load_leaves_nothing_on_the_pooled_connection(home, database_url):
    def session():
        with sa.create_engine(database_url, poolclass=sa.NullPool).connect() as other:
            return other.exec_driver_sql(
                "select current_setting('timezone'), current_setting('tcp_keepalives_idle'), "
                "(select count(*) from pg_class where relpersistence = 't'), (select count(*) from pg_prepared_statements), "
                "(select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())"
            ).one()

    before = session()
    home.source("id: int; n: int")
    home.load(ids(1))
    home.load(ids("1,2"))
    assert session() == before


@only("pgbouncer")
def test_the_state_store_refuses_a_pool_in_transaction_mode_and_works_in_session_mode(home, running, database_url):
    home.variables(STATE_DATABASE_URL=database_url)
    with pytest.raises(ConfigError, match="behind a pooler in transaction mode"):
        open_state(home.project)
    with PgBouncer(running("postgresql"), "session", 20) as pooler:
        home.variables(STATE_DATABASE_URL=pooler.new_database())
        with distributed_lock(home.project, "a"):
            assert is_locked(home.project, "a")
        assert not is_locked(home.project, "a")
