"""Splits a full build on DuckDB into ranges of purchase ids, each of which fits in memory. Spilling takes twice the time."""

import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.minmax_index import MinMaxIndex
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

CHUNK_EVENTS = 700_000  # Of the purchase feed.
_SAMPLED_PER_CHUNK = 2000
_UNUSED = "('purchase_partition', 'prod_item_partition', 'transaction_date')"


def chunks(lake: Lake, index: MinMaxIndex, log: LoadLog, scratch: Path) -> Iterator[None]:
    for feed in FEEDS:
        lake.view(feed, bronze.events(lake, feed, log.bronze_paths))
    count = -(-sum(load.rows for load in log.active if load.source == "purchase") // CHUNK_EVENTS)
    bounds, is_scattered = _survey(lake, count) if count > 1 else ([], False)
    if not bounds:
        yield
    elif is_scattered:
        yield from _dealt_out(lake, bounds, scratch)
    else:
        yield from _picked(lake, index, log, bounds)


def _survey(lake: Lake, count: int) -> tuple[list[int], bool]:
    """Purchase ids that split the events evenly, and whether rows that lie side by side belong to different chunks."""
    ((bounds, mixed),) = lake.sql.execute(
        f"""with sampled as materialized (
            select purchase_id, (_load_id, _line // 4096) as page,
                ntile({count}) over (order by purchase_id) as chunk, ntile({count}) over (order by prod_item_id) as item_chunk
            from purchase where hash(purchase_id) % {max(1, CHUNK_EVENTS // _SAMPLED_PER_CHUNK)} = 0
        )
        select
            (select list(distinct first) from (select min(purchase_id) as first from sampled where chunk > 1 group by chunk)),
            (select avg(found) from (select count(distinct (chunk, item_chunk)) as found from sampled group by page))"""
    ).fetchall()
    return sorted(bounds or ()), (mixed or 0) > 2


def _picked(lake: Lake, index: MinMaxIndex, log: LoadLog, bounds: list[int]) -> Iterator[None]:
    """Where ids rise with time, each chunk lies in a small part of bronze."""
    for low, end in pairwise([-(2**63), *bounds, 2**63]):
        for feed in ("purchase", "purchase_extra_info"):
            lake.view(feed, index.events_between(feed, log.bronze_paths, "purchase_id", low, end - 1))
        lake.sql.execute("create or replace table chunk_items as select prod_item_id from purchase")
        items = "select prod_item_id from chunk_items"
        lake.view("product_item", index.events_with("product_item", log.bronze_paths, "prod_item_id", items))
        yield


def _dealt_out(lake: Lake, bounds: list[int], scratch: Path) -> Iterator[None]:
    """Elsewhere, picking would read all of bronze for each chunk. So it is copied once, to a folder for each."""
    number = f"case {' '.join(f'when purchase_id < {end} then {at}' for at, end in enumerate(bounds))} else {len(bounds)} end"
    dealt = {
        **{feed: f"select *, {number} as chunk from {feed}" for feed in ("purchase", "purchase_extra_info")},
        "product_item": f"from product_item join (select distinct prod_item_id, {number} as chunk from purchase) using (prod_item_id)",
    }
    for feed, rows in dealt.items():
        lake.sql.execute(
            f"copy (select columns(lambda name: name not in {_UNUSED}) from ({rows})) to {literal(scratch / feed)} "
            "(format parquet, dictionary_size_limit 400, write_bloom_filter false, partition_by (chunk))"
        )
    for at in range(len(bounds) + 1):
        for feed in FEEDS:
            files = list((scratch / feed).glob(f"chunk={at}/*"))
            lake.view(feed, f"from {read_parquet(files)}" if files else bronze.events(lake, feed, []))
        yield
        for feed in FEEDS:
            shutil.rmtree(scratch / feed / f"chunk={at}", ignore_errors=True)
