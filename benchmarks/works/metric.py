"""Builds a custom metric of 5M entries from bronze, beside a plain DuckDB run of the same query and sums."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
from measuring import Line, agree, measure, median

ENTRIES, DAYS, FILES = 5_000_000, 365, 12
START = datetime.now(UTC).date() - timedelta(days=DAYS + 1)
LAST = START + timedelta(days=DAYS - 1)

_SOURCE = """\
from datetime import datetime
from platform_assets import Changes, Money, ParquetSource, TableModel

class Order(TableModel):
    id: str
    paid_at: datetime
    country: str
    status: str
    total: Money
    refunded: Money
    seq: int

ORDERS = ParquetSource(file_pattern="orders_*.parquet", source_model=Order, table_name="orders", {mode})
"""
_METRIC = f"""\
query: |
  select id, paid_at, country, total as gross, total - refunded as net, 1 as orders
  from orders where status <> 'cancelled'
key: id
date: paid_at
timezone: America/Sao_Paulo
dimensions: [country]
measures: [gross, net, orders]
start_date: {START}
"""
MODES = {"changes": 'grain=["id"], changes=Changes(order_by="seq")', "append": "append=True"}


def _write_orders(inbox: Path, entries: int, with_refunds: bool) -> None:
    """One order in 21 is cancelled. With refunds, one in 20 has a second event, in the next file."""
    orders = entries * 21 // 20
    events = f"select i as n, 0 as seq, i * {FILES} // {orders} as file from range({orders}) as each (i)"
    if with_refunds:
        events += f" union all select i, 1, least(i * {FILES} // {orders} + 1, {FILES - 1}) from range(0, {orders}, 20) as each (i)"
    inbox.mkdir(parents=True)
    for file in range(FILES):
        duckdb.execute(
            f"""copy (
                select 'order-' || n as id,
                    timestamp '{START} 03:00:00' + to_seconds(n * {DAYS * 86400} // {orders}) as paid_at,
                    'country ' || hash(n) % 20 as country,
                    if(n % 21 = 0, 'cancelled', 'paid') as status,
                    ((hash(n, 1) % 50000 + 100) * 0.01)::decimal(18, 2) as total,
                    seq::decimal(18, 2) as refunded, seq
                from ({events}) where file = {file}
            ) to '{inbox}/orders_{file:02}.parquet'"""
        )


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    for mode, options in MODES.items():
        project = folder / mode
        _write_orders(project / "data/inbox", int(ENTRIES * scale), with_refunds=mode == "changes")
        for name, text in (("sources/orders.py", _SOURCE.format(mode=options)), ("metrics/revenue.yml", _METRIC)):
            (project / name).parent.mkdir()
            (project / name).write_text(text)
        measure("metric_builders.py", "ingest", project, LAST)

        def first_build(way: str, project: Path = project):
            for made in ("metrics", "bronze/_metric_publications", "dagster"):
                shutil.rmtree(project / "data" / made, ignore_errors=True)
            return measure("metric_builders.py", way, project, LAST)

        runs = {way: median(lambda way=way: first_build(way), repeats) for way in ("library", "job", "plain")}
        agree(f"the metric over {mode}", [each.result for each in runs.values()])
        work = f"A metric of 5M entries from bronze, over {mode}"
        yield Line(work, "ours, with no Dagster", runs["library"])
        yield Line(work, "plain DuckDB", runs["plain"], runs["library"])
        yield Line(work, "ours, as a Dagster job", runs["job"])
        yield Line(work, "plain DuckDB", runs["plain"], runs["job"])
