import sqlite3
import threading
from contextlib import closing
from random import Random

import dagster as dg
import duckdb
import pytest
import sqlalchemy as sa

from platform_assets import BadData, ConfigError, CouldNotRun, Platform
from platform_assets.defs.build import standalone_definitions
from platform_assets.ingestion.load.commit import archive
from platform_assets.services.pull import run
from platform_assets.services.sources import sources_of

SOURCE = """\
from datetime import *
from pydantic import *
from platform_assets import *
class Row(TableModel):
    {fields}
T = DatabaseSource(url="${{ORIGIN}}", source_model=Row, table_name="t", grain=["id"], {options})
"""


def declare(home, options='table="orders"', fields="id: int; amount: Money", url="sqlite:///shop.db"):
    home.settings("gmv: {enabled: false}")
    home.variables(ORIGIN=url)
    home.write("sources/t.py", SOURCE.format(fields=fields.replace("; ", "\n    "), options=options))


def pull(home, change=None, full=False):
    if change:
        with closing(sqlite3.connect(home.root / "shop.db")) as database:
            database.executescript(change)
    sources = sources_of(home.project)
    outcome = run.pull(home.project, sources, sources, "run", full)
    assert outcome.errors == []
    return outcome.pulls[0]


def counts(pulled):
    return pulled.load.inserted, pulled.load.updated, pulled.load.deleted


ORDERS = "create table orders (id int, amount, v int); insert into orders values (1, 10, 1), (2, 20, 2), (3, 30, 3);"


def test_a_pull_loads_only_what_changed_and_follows_undo(home):
    declare(home, 'table="orders", lineage_columns=True')
    assert counts(pull(home, ORDERS)) == (3, 0, 0)
    changed = pull(home, "update orders set amount = 15 where id = 1; delete from orders where id = 2")
    assert (counts(changed), changed.load.rows_read, changed.check.passed) == ((0, 1, 1), 2, True)
    assert pull(home).load is None
    home.undo(changed.load.load_id)
    assert home.rows(columns="id, amount") == ["1|10.00", "2|20.00", "3|30.00"]
    assert not run.check_copy(home.project, sources_of(home.project)[0]).passed
    assert counts(pull(home)) == (0, 1, 1)
    assert counts(pull(home, "update orders set amount = 10 where id = 1")) == (0, 1, 0)
    assert home.rows(columns="id, amount") == ["1|10.00", "3|30.00"]


def test_a_bad_row_is_no_delete_and_waits_in_the_dlq_once(home):
    declare(home, 'table="orders", validation_error_threshold=0.5')
    pull(home, ORDERS)
    bad = pull(home, "update orders set amount = 'x' where id = 1; insert into orders values (4, 'y', 4)")
    assert (counts(bad), bad.check.passed, bad.check.differs) == ((0, 0, 0), False, False)
    assert pull(home).load is None
    assert counts(pull(home, "delete from orders where id = 4; insert into orders values (5, 5, 5)")) == (1, 0, 0)
    assert len(home.dlq()) == 1
    assert pull(home, "update orders set amount = 10 where id = 1").check.passed
    assert home.dlq() == []


def test_a_rejected_pull_is_unresolved_until_one_loads(home):
    declare(home, 'table="orders"', "id: int; amount: Money; v: int | None = None")
    pull(home, ORDERS)
    for change, cause in {
        "create table kept as select * from orders; delete from orders": "max_delete_share",
        "insert into orders select * from kept; alter table orders rename v to w": "no column for v",
    }.items():
        rejected = pull(home, change)
        assert rejected.load.status == "rejected"
        assert cause in rejected.load.message
        assert len(home.rows()) == 3
    home.write(
        "metrics/m.yml",
        "query: select id, date '2026-01-09' d, amount from t\nkey: id\ndate: d\nmeasures: [amount]\nstart_date: 2026-01-08",
    )
    assert "run `pull`" in str(home.build("m"))
    assert pull(home, "alter table orders rename w to v").check.passed
    home.build("m")
    assert home.gold("m") == ["2026-01-09,60.00"]


def test_a_default_does_not_overwrite_a_renamed_column(home):
    declare(home, 'table="orders", cursor="id"', "id: int; v: int = 0; shop: str = 'eu'")
    pull(home, ORDERS)
    assert pull(home, "delete from orders where id = 3").load is None
    assert "no column for v" in pull(home, "alter table orders rename v to w", full=True).load.message
    assert home.rows() == ["1|1|eu", "2|2|eu", "3|3|eu"]


def test_a_cursor_pull_says_what_it_misses_and_a_full_one_finds_it(home, monkeypatch):
    declare(home, 'query="select * from orders; ", cursor="v"')
    pull(home, ORDERS)
    cheap = pull(home, "insert into orders values (4, 40, 4), (0, 1, 0); delete from orders where id = 1")
    assert (counts(cheap), cheap.check) == ((1, 0, 0), None)
    assert "read 2 rows" in cheap.load.message
    assert "cannot see a delete" in cheap.load.message
    assert counts(pull(home, full=True)) == (1, 0, 1)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            pull(home, "insert into orders values (5, 50, 5)")
    after_crash = pull(home)
    assert (after_crash.load, after_crash.check.passed) == (None, True)
    declare(home, 'query="select * from orders; ", cursor="v", compare_every=timedelta(0)')
    assert counts(pull(home, "delete from orders where id = 0")) == (0, 0, 1)


def test_the_check_reads_the_table_itself(home):
    declare(home)
    pull(home, ORDERS)
    with duckdb.connect(home.project.warehouse) as warehouse:
        warehouse.execute("update t set amount = 1 where id = 1")
    with pytest.raises(BadData, match="1 changed"):
        Platform(home.root).pull()
    with duckdb.connect(home.project.warehouse) as warehouse:
        warehouse.execute("drop table t")
    assert pull(home).check.passed


def test_mistakes_are_named(home):
    declare(home)
    pull(home, ORDERS)
    for options, cause in {
        'query="delete from orders"': "one SELECT",
        'query="select 1; select 2"': "one SELECT",
        'query="select id from orders"': "no column amount",
        'table="order"': "no table order",
        'table="orders", cursor="w"': "cursor w",
        'table="orders", file_pattern="*"': "for files",
        'table="orders", schedule="daily"': "cron",
        "": "either table or query",
    }.items():
        declare(home, options)
        with pytest.raises((CouldNotRun, ConfigError), match=cause):
            Platform(home.root).pull()


def test_the_schedule_runs_the_job_and_its_check(home):
    declare(home, 'table="orders", schedule="*/5 * * * *"')
    pull(home, ORDERS)
    home.undo(1)
    definitions = standalone_definitions(home.project)
    with dg.instance_for_test() as instance:
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        (request,) = definitions.resolve_schedule_def("pull_t").evaluate_tick(context).run_requests
    result = definitions.resolve_job_def("pull_databases").execute_in_process(asset_selection=request.asset_selection)
    assert {each.check_name: each.passed for each in result.get_asset_check_evaluations()}["equals_origin"]
    assert len(home.rows()) == 3


def test_gold_comes_to_equal_a_query_on_postgresql_with_a_writer_going(home, running):
    url = running("postgresql").new_database()
    fields = "id: int; amount: Money; at: AwareDatetime; paid: bool"
    declare(home, 'table="public.orders", cursor="changed"', fields, url)
    metric = 'query: select id, "at", amount from t where paid\nkey: id\ndate: at\nmeasures: [amount]\n'
    home.write("metrics/revenue.yml", f"{metric}start_date: 2026-01-08\n")
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    add = "insert into orders select n, n * 1.01, '2026-01-10 23:00-03'::timestamptz + mod(n, 3) * interval '1 day', mod(n, 5) > 0"
    with engine.begin() as database:
        database.exec_driver_sql(
            "create table orders (id int primary key, amount numeric(10, 2), at timestamptz, paid bool, "
            f"changed timestamptz default now()); {add} from generate_series(1, 300) n"
        )
    stop = threading.Event()

    def write():
        chance, next_id = Random(0), 1000
        with engine.connect() as database:
            while not stop.wait(0.05):
                next_id += 1
                database.exec_driver_sql(
                    f"{add} from (select {next_id} n) one; delete from orders where id = {chance.randint(2, 100)};"
                    f"update orders set amount = amount + 1, changed = now() where id = {chance.randint(101, 300)}"
                )
                database.commit()

    writer = threading.Thread(target=write)
    with engine.begin() as late:
        late.exec_driver_sql("update orders set amount = 777, changed = now() where id = 1")
        writer.start()
        try:
            assert pull(home).check.passed
            assert "A cursor pull" in pull(home).message
            assert pull(home, full=True).check.passed
        finally:
            stop.set()
            writer.join()
    assert pull(home, full=True).check.passed
    home.build("revenue")
    with engine.connect() as database:
        totals = "select (at at time zone 'UTC')::date, sum(amount) from orders where paid group by 1 order by 1"
        expected = [f"{day},{amount}" for day, amount in database.exec_driver_sql(totals)]
    assert home.gold("revenue") == expected
    declare(home, "query=\"select * from orders where 'a' like 'a%'\"", fields, url)
    assert pull(home).load is None
    declare(home, 'query="select * from orders where 1 / (id - 250) < 9"', fields, url)
    with pytest.raises(CouldNotRun, match="division by zero"):  # A read that breaks off must delete nothing.
        Platform(home.root).pull()


def test_mariadb_gives_the_same_rows_by_table_and_by_query(home, running):
    url = running("mariadb").new_database()
    fields = "id: int; name: str | None; rate: float; at: AwareDatetime; day: date"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as database:
        database.exec_driver_sql("create table orders (id int, name text, rate double, at timestamp, day date)")
        database.exec_driver_sql("set time_zone = '+02:00'")
        database.exec_driver_sql("""insert into orders values (1, 'é,"', 1.234, '2026-01-02 03:00', '2026-03-04')""")
    declare(home, 'table="orders"', fields, url)
    pull(home)
    assert home.rows(columns='name, rate, epoch("at"), day') == ['é,"|1.234|1767315600.0|2026-03-04']
    declare(home, 'query="select * from orders", cursor="at"', fields, url)
    assert pull(home).load is None
    assert "cursor pull read 1 row" in pull(home).message


def test_mongodb_documents_are_rows(home, running):
    import pymongo

    url = running("mongodb").new_database()
    declare(home, fields='id: int = Field(alias="_id"); amount: Money; note: str | None = None', url=url)
    with pymongo.MongoClient(url) as client:
        orders = client.get_database().orders
        orders.insert_many([{"_id": 1, "amount": 1.5}, {"_id": 2, "amount": 2, "note": "a"}])
        pull(home)
        assert home.rows() == ["1|1.50|NULL", "2|2.00|a"]
        orders.delete_one({"_id": 2})
    assert counts(pull(home)) == (0, 0, 1)


def test_a_pull_computes_a_computed_field_and_its_copy_checks(home):
    declare(home, fields="id: int; amount: Money; @computed_field; def v(self) -> int: return -self.id")
    assert pull(home, ORDERS).check.passed
    assert home.rows(columns="id, v") == ["1|-1", "2|-2", "3|-3"]
    assert pull(home).load is None
