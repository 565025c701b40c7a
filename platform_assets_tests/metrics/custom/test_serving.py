"""A metric's gold, history and silver in a warehouse, proved there."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.services.metrics.serve import prove_served, serve
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import OF_LINES, build, define, order, send

SERVED = {"serve": True, "serve_silver": True}


def served(home, name="revenue", **options):
    with home.metric(name) as metric:
        return serve(metric, **options)


@pytest.mark.parametrize("engine", [None, "postgresql", "mariadb"])
def test_the_tables_follow_restatements_and_new_columns_and_an_edit_fails_the_proof(home, running, engine):
    home.variables(DATABASE_URL=running(engine).new_database() if engine else "")
    query = "select id, paid_at, store, total as gross, 1 as orders, total > 5 as large, [seq] as list from orders"
    define(home, query=query, **SERVED)
    send(home, "orders_1", order("a", store="Web " * 100), order("b", "2.00", day=11, store=""))
    build(home)
    assert str(served(home)) == "Version 1 and silver are served, and equal the lake."
    send(home, "orders_2", order("a", "3.00", store="web", seq=2))
    build(home)
    assert (served(home).days, home.rows("daily_revenue")) == (
        1,
        ["2026-01-10|web|3.00|1", "2026-01-11|unknown|2.00|1"],
    )
    assert home.rows("silver_revenue", "id, gross, list, _day") == ["a|3.00|[2]|2026-01-10", "b|2.00|[1]|2026-01-11"]

    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update daily_revenue set gross = 2.01 where gross = 2")
        session.execute("delete from silver_revenue where id = 'b'")
    with home.metric("revenue") as metric:
        assert all(prove_served(metric))
    assert "key 2026-01-11|unknown, column gross, lake 2, served 2.01" in str(served(home))

    define(home, **OF_LINES | SERVED | {"query": "select day, item, amount * 1.0 as amount from lines"})
    send(home, "lines_1", "2026-01-10,tea,2.00", "2026-01-10,tea,2.00")
    build(home)
    assert (served(home).differences, home.rows("daily_revenue")) == (0, ["2026-01-10|4.000"])
    assert home.sql("select count(*) from history_revenue where gross is not null") == [(3,)]
    assert len(home.rows("silver_revenue")) == 2


def test_silver_that_fails_a_check_is_not_served(home):
    define(home, **SERVED)
    send(home, "orders_1", order("a"))
    build(home)
    served(home)
    send(home, "orders_2", order("b", day=None))
    build(home)
    assert "Silver was not served: Silver fails a blocking check" in str(served(home))
    assert home.rows("silver_revenue", "id") == ["a"]


@pytest.mark.parametrize("table", ["daily_revenue", "history_revenue", "silver_revenue"])
def test_a_table_of_someone_elses_is_not_served_over(home, table):
    define(home, **SERVED)
    send(home, "orders_1", order("a"))
    build(home)
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(
            f"create table {table} as select date '2026-01-01' as date, 'web' as store, 1.00 as gross, 1::bigint as orders"
        )
    with pytest.raises(ConfigError, match=f"a table {table} of its own"):
        served(home)


def test_gmvs_silver_is_served_as_purchase_clean(home):
    home.settings("gmv: {serve: true, serve_silver: true}")
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()
    assert (served(home, "gmv").differences, home.rows("purchase_clean", "purchase_id, subsidiary")) == (
        0,
        ["1|nacional"],
    )
