"""The files of sql/ give on Spark what they give on DuckDB."""

import os
import shutil

import pytest
from pyspark.sql import SparkSession

from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.services.lake_views import open_lake_views
from platform_assets_tests.home import Home, extra, item, purchase
from platform_assets_tests.metrics.custom import shop
from platform_assets_tests.metrics.gmv.story import deliver, state
from platform_assets_tests.metrics.gmv.test_year import FIRST, LAST, YEAR

pytestmark = pytest.mark.skipif(not shutil.which("java") and not os.environ.get("CI"), reason="Java is not installed")

# The JVM's optimising compiler costs more than it gains on so few rows.
QUICK = "spark.sql.shuffle.partitions: 1, spark.driver.extraJavaOptions: -XX:TieredStopAtLevel=1"


@pytest.fixture(autouse=True, scope="module")
def _spark_ends():
    yield
    if session := SparkSession.getActiveSession():
        session.stop()


def test_first_builds_late_events_and_checks_equal_duckdbs(tmp_path, home):
    home.settings(f"gmv: {{engine: spark, spark: {{conf: {{{QUICK}}}}}}}")
    homes = home, Home(tmp_path / "duckdb")
    for seed, ids in enumerate([[-(2**63), *range(1, 60), 2**63 - 1], [3, 7, 70]]):
        for each in homes:
            deliver(each, ids, seed)
        on_spark, on_duckdb = map(state, homes)
        assert on_spark == on_duckdb
    assert any(day.movements for day in on_spark[5].values())


def test_a_custom_metrics_query_gives_what_it_gives_on_duckdb(home):
    query = (
        "select id, paid_at, store, cast(total * rate as decimal(18, 2)) as gross, 1 as orders "
        "from orders join rates using (currency)"
    )
    conf = dict(each.split(": ") for each in QUICK.split(", "))
    shop.define(home, query=query, timezone="America/Sao_Paulo", engine="spark", spark={"conf": conf})
    shop.send(home, "rates_1", "BRL,1.005")
    shop.send(home, "orders_1", shop.order("a", "1.00", at="02:59:59"), shop.order("b", store=""), shop.order("c"))
    shop.send(home, "orders_2", shop.deleted("c", 2))
    assert shop.build(home).tie.passed
    assert home.gold("revenue") == ["2026-01-09,web,1.01,1", "2026-01-10,unknown,10.05,1"]
    assert shop.worded(shop.explained(home).entries) == ["counted b unknown 10.05 1 orders_1.csv 3"]
    assert home.names("metrics/revenue/silver") == ["entries.v1.parquet", "manifest.json"]


@pytest.mark.skipif(not YEAR.exists(), reason="the year's feeds are not beside the project")
def test_the_year_equals_duckdbs_to_the_cent(home):
    for feed in FEEDS:
        home.drop((YEAR / f"{feed}.csv.gz").read_bytes(), f"{feed}.csv.gz")
    home.ingest()
    rows = {}
    for engine in ("spark", "duckdb"):
        home.settings(f"gmv: {{engine: {engine}, spark: {{conf: {{{QUICK}}}}}}}")
        assert home.silver().computed > 0
        assert home.publish(FIRST, LAST).tie.passed
        assert home.gmv() == (YEAR / "expected.csv").read_text().splitlines()[1:]
        with open_lake_views(home.project) as lake:
            rows[engine] = lake.sql.execute("from silver.purchase_clean order by all").fetchall()
    assert rows["spark"] == rows["duckdb"]


def test_a_spark_that_cannot_start_is_named_without_its_secrets(home):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.settings("gmv: {engine: spark, spark: {conf: {spark.hadoop.fs.s3a.secret.key: hunter2}}}")
    said = home.run("gmv", "build", exits=4, JAVA_HOME=str(home.root)).stderr
    assert ("Java 17" in said, "hunter2" in said, home.names("silver")) == (True, False, [])
