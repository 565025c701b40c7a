"""The files of sql/ give on Spark what they give on DuckDB."""

import os
import shutil

import pytest
from pyspark.sql import SparkSession

from platform_assets.defs.lake_views import attach_all
from platform_assets.gmv.feeds import FEEDS
from platform_assets_tests.gmv.story import deliver, state
from platform_assets_tests.gmv.test_year import FIRST, LAST, YEAR
from platform_assets_tests.home import Home, extra, item, purchase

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


@pytest.mark.skipif(not YEAR.exists(), reason="the year's feeds are not beside the project")
def test_the_year_equals_duckdbs_to_the_cent(home):
    for feed in FEEDS:
        home.drop((YEAR / f"{feed}.csv.gz").read_bytes(), f"{feed}.csv.gz")
    home.ingest()
    rows = {}
    for engine in ("spark", "duckdb"):
        home.settings(f"gmv: {{engine: {engine}, spark: {{conf: {{{QUICK}}}}}}}")
        assert home.silver().worked_out > 0
        assert home.publish(FIRST, LAST).tie.passed
        assert home.gmv() == (YEAR / "expected.csv").read_text().splitlines()[1:]
        with home.lake() as lake:
            attach_all(lake)
            rows[engine] = lake.sql.execute("from silver.purchase_clean order by all").fetchall()
    assert rows["spark"] == rows["duckdb"]


def test_a_spark_that_cannot_start_is_named_without_its_secrets(home):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.settings("gmv: {engine: spark, spark: {conf: {spark.hadoop.fs.s3a.secret.key: hunter2}}}")
    said = home.run("gmv", "build", exits=4, JAVA_HOME=str(home.root)).stderr
    assert ("Java 17" in said, "hunter2" in said, home.names("silver")) == (True, False, [])
