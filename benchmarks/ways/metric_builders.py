"""Builds the metric `revenue` in one way: `python metric_builders.py WAY FOLDER DAY`. Its result is a hash of gold."""

import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path

import duckdb
import yaml
from builders import launcher_of
from stopwatch import STAYS_OPEN, report

Work = Callable[[], object]

_SUMS = """
    select timezone('America/Sao_Paulo', timezone('UTC', paid_at))::date as date, country,
        sum(gross) as gross, sum(net) as net, sum(orders) as orders
    from ({query}) group by all"""
_HASH = "select count(*), sum(gross), sum(hash(date, country, net::decimal(18, 2), orders::bigint)) from {gold}"


def ingest(folder: Path, through: date) -> Work:
    launcher = launcher_of(folder)
    return lambda: launcher.ingest([source for source in launcher.sources if source.table_name == "orders"])


def job(folder: Path, through: date) -> Work:
    launcher = launcher_of(folder)
    return lambda: launcher.build_gold(through, name="revenue")


def library(folder: Path, through: date) -> Work:
    """The same work, without Dagster's records of the run and its partitions."""
    import platform_assets.ingestion.load.replay.current_rows  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.metrics.days import days_from
    from platform_assets.metrics.gold.publish import publish
    from platform_assets.services.metrics.catalog import open_metric

    metric = STAYS_OPEN.enter_context(open_metric(Project.open(folder), "revenue"))
    return lambda: (metric.build_silver(), publish(metric, days_from(metric.spec.calendar.start_date, through)))


def plain(folder: Path, through: date) -> Work:
    """It has no limit on memory, and it checks and stores nothing."""
    query = yaml.safe_load((folder / "metrics/revenue.yml").read_text())["query"]
    rows = f"from read_parquet('{folder}/data/bronze/orders/*/*.parquet', hive_partitioning = true)"
    if "Changes(" in (folder / "sources/orders.py").read_text():
        rows += " qualify row_number() over (partition by id order by seq desc, _load_id desc, _line desc) = 1"
    duckdb.execute("set enable_progress_bar = false")
    return lambda: duckdb.execute(f"create view orders as {rows}; create table gold as {_SUMS.format(query=query)}")


def figures(way: str, folder: Path) -> object:
    if way == "ingest":
        return None
    gold = "gold" if way == "plain" else f"'{folder}/data/metrics/revenue/gold/*/*.parquet'"
    return duckdb.execute(_HASH.format(gold=gold)).fetchone()


WAYS = {each.__name__: each for each in (ingest, job, library, plain)}

if __name__ == "__main__":
    way, folder = sys.argv[1], Path(sys.argv[2])
    report(WAYS[way](folder, date.fromisoformat(sys.argv[3])), lambda: figures(way, folder))
