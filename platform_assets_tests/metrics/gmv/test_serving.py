"""The lake on S3, and gold served to a warehouse and proved there."""

import io
import re
import shutil
from datetime import date

import pyarrow.parquet as pq
import pytest
import sqlglot

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.defs.launch import open_launcher
from platform_assets.metrics.gmv.metric import gmv_spec
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.metrics.monitors.run import monitors_of
from platform_assets.services.metrics.serve import serve
from platform_assets.warehouse.dialects import redshift
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER, extra, item, purchase

TENTH = "2026-01-10"


def served(home, **options):
    with home.metric() as gmv:
        return serve(gmv, **options)


def sell_then_move_a_sale(home, between=lambda: None):
    home.feed([purchase(1), purchase(2, amount="0.01", released=11)], [extra(1)], [item(1)])
    home.build()
    between()
    home.feed([purchase(1, released=12, arrived=14)])
    home.build()


@pytest.mark.parametrize("engine", [None, "postgresql", "mariadb"])
def test_restated_days_are_replaced_and_an_edit_by_hand_fails_the_proof(home, running, engine):
    home.variables(DATABASE_URL=running(engine).new_database() if engine else "")
    sell_then_move_a_sale(home, lambda: served(home))
    proved = served(home)
    assert (proved.differences, proved.days) == (0, 2)
    assert home.rows("daily_gmv") == ["2026-01-11|unknown|0.01", "2026-01-12|nacional|100.00"]
    assert home.sql(f"select version, subsidiary from gold_history where date = '{TENTH}' order by 1") == [
        (1, "nacional"),
        (2, ""),
    ]
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update daily_gmv set gmv = 100.01 where gmv = 100")
    assert "key 2026-01-12|nacional, column gmv, lake 100, served 100.01" in str(served(home))
    assert served(home, repair=True).differences == 0


def test_a_table_of_someone_elses_is_not_served_over(home):
    sell_then_move_a_sale(home)
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table daily_gmv (note text)")
    with pytest.raises(ConfigError, match="a table daily_gmv of its own"):
        served(home)


def test_each_publish_is_served_with_no_one_asking(home):
    home.settings("gmv: {serve: true}")
    sell_then_move_a_sale(home)
    with open_launcher(home.project) as launcher:
        daemon = Daemon(launcher)
        (request,) = daemon.tick("serve_when_published").run_requests
        (check,) = daemon.run("serve_gold", request).get_asset_check_evaluations()
        assert (check.check_name, check.passed, daemon.tick("serve_when_published").run_requests) == (
            "matches_the_lake",
            True,
            [],
        )
        launcher.build_gold(date(2026, 1, 12))
        (request,) = daemon.tick("monitors_after_gold").run_requests
        checks = daemon.run("monitor_gmv", request).get_asset_check_evaluations()
        assert (len(checks), daemon.tick("monitors_after_gold").run_requests) == (
            len(monitors_of(gmv_spec(home.project.settings.gmv))),
            [],
        )


def test_on_s3_the_lake_is_in_the_bucket_and_the_local_copy_can_be_lost(home, s3_lake):
    sell_then_move_a_sale(home, lambda: shutil.rmtree(home.project.work))
    for text in ("1,Ana,1.00,2026-01-25\n", "1,Eva,1.00,2026-01-25\n"):
        last = home.load(HEADER + text)
    shutil.rmtree(home.project.work)
    home.undo(last.load_id)
    assert (home.gmv(), home.rows(columns="name")) == (
        ["2026-01-11,unknown,0.01", "2026-01-12,nacional,100.00"],
        ["Ana"],
    )
    assert {key.split("/")[1] for key in s3_lake.listed()} == {"bronze", "silver", "gold", "gold_history"}
    assert pq.read_table(io.BytesIO(s3_lake.read(f"lake/gold/{TENTH}/data.parquet"))).num_rows == 0
    assert not {"bronze", "silver", "gold", "gold_history"} & {path.name for path in home.data.iterdir()}


@pytest.mark.parametrize("cut_at", [b"/silver/manifest", b"/gold_history/", b"/_publications/", b"/gold/2026-01-12"])
def test_on_s3_a_restatement_that_is_cut_short_is_never_half_seen(home, running, s3_lake, cut_at):
    def cut():
        running("s3").cable.cut_at = lambda line: line.startswith(b"PUT") and cut_at in line

    with pytest.raises(CouldNotRun, match="not answering"):
        sell_then_move_a_sale(home, cut)
    running("s3").cable.mend()
    assert [row[:10] for row in home.gmv()] in ([TENTH, "2026-01-11"], ["2026-01-11", "2026-01-12"])
    assert (home.build().tie.passed, home.gmv()[1]) == (True, "2026-01-12,nacional,100.00")


def test_neither_a_lost_object_nor_a_forgotten_setting_is_hidden_by_a_local_copy(home, running, s3_lake):
    sell_then_move_a_sale(home)
    lost = next(key for key in s3_lake.listed() if "/purchase/" in key)
    running("s3").client().delete_object(Bucket=s3_lake.url.removeprefix("s3://"), Key=lost)
    with home.metric() as gmv, pytest.raises(CouldNotRun, match=r"is missing\. Restore it, .*\. There is a copy"):
        rebuild(gmv)
    (home.root / ".env").unlink()
    with pytest.raises(ConfigError, match="This project's lake is s3://"):
        home.gmv()


def test_glue_gets_both_tables_where_the_lake_has_them(home, running, s3_lake):
    home.settings("gmv: {serve: true, glue_database: finance}")
    sell_then_move_a_sale(home, lambda: served(home))
    served(home)
    for table in (tables := running("s3").client("glue").get_tables(DatabaseName="finance")["TableList"]):
        stored = table["StorageDescriptor"]
        prefix = stored["Location"].removeprefix(f"{s3_lake.url}/")
        first = next(key for key in s3_lake.listed() if key.startswith(prefix) and key.endswith(".parquet"))
        assert [each["Name"] for each in stored["Columns"]] == pq.read_schema(io.BytesIO(s3_lake.read(first))).names
    assert sorted(table["Name"] for table in tables) == ["daily_gmv", "gold_history"]


def test_redshift_is_given_its_rows_by_copy_from_s3(home, running, s3_lake, monkeypatch):
    """On PostgreSQL, but for COPY, which is done here from the object that it names."""

    def execute(session, sql, parameters=()):
        sqlglot.parse_one(sql, "redshift")
        if not (copy := re.fullmatch(r"copy (\w+) from '(.*)' iam_role 'arn:role' format as parquet", sql)):
            return real(session, sql, parameters)
        for row in pq.read_table(io.BytesIO(s3_lake.read(copy[2].removeprefix(f"{s3_lake.url}/")))).to_pylist():
            real(session, f"insert into {copy[1]} values ({', '.join('?' * len(row))})", list(row.values()))
            copied.append(row["date"])
        return []

    real, copied = redshift._RedshiftSession.execute, []
    monkeypatch.setattr(redshift._RedshiftSession, "execute", execute)
    url = running("postgresql").new_database().replace("postgresql+psycopg", "redshift")
    home.variables(SERVING_DATABASE_URL=url, REDSHIFT_IAM_ROLE="arn:role")
    sell_then_move_a_sale(home, lambda: served(home))
    copied.clear()
    assert (served(home).differences, sorted({*copied})) == (0, [date(2026, 1, 10), date(2026, 1, 12)])
    assert not [key for key in s3_lake.listed() if "serving/" in key]
