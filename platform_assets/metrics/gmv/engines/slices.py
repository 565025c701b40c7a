"""Splits a full build on DuckDB into ranges of purchase ids, each of which fits in memory. Spilling takes twice the time."""

import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.spans import Spans
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

SLICE_EVENTS = 700_000  # Of the purchase feed.
_SAMPLED_PER_SLICE = 2000
_UNUSED = "('purchase_partition', 'prod_item_partition', 'transaction_date')"


def slices(lake: Lake, spans: Spans, log: LoadLog, scratch: Path) -> Iterator[None]:
    for feed in FEEDS:
        lake.view(feed, bronze.events(lake, feed, log.bronze_paths))
    count = -(-sum(load.rows for load in log.active if load.source == "purchase") // SLICE_EVENTS)
    bounds, is_scattered = _survey(lake, count) if count > 1 else ([], False)
    if not bounds:
        yield
    elif is_scattered:
        yield from _dealt_out(lake, bounds, scratch)
    else:
        yield from _picked(lake, spans, log, bounds)


def _survey(lake: Lake, count: int) -> tuple[list[int], bool]:
    """Purchase ids that split the events evenly, and whether rows that lie side by side belong to different slices."""
    ((bounds, mixed),) = lake.sql.execute(
        f"""with sampled as materialized (
            select purchase_id, (_load_id, _line // 4096) as page,
                ntile({count}) over (order by purchase_id) as slice, ntile({count}) over (order by prod_item_id) as item_slice
            from purchase where hash(purchase_id) % {max(1, SLICE_EVENTS // _SAMPLED_PER_SLICE)} = 0
        )
        select
            (select list(distinct first) from (select min(purchase_id) as first from sampled where slice > 1 group by slice)),
            (select avg(found) from (select count(distinct (slice, item_slice)) as found from sampled group by page))"""
    ).fetchall()
    return sorted(bounds or ()), (mixed or 0) > 2


def _picked(lake: Lake, spans: Spans, log: LoadLog, bounds: list[int]) -> Iterator[None]:
    """Where ids rise with time, each slice lies in a small part of bronze."""
    for low, end in pairwise([-(2**63), *bounds, 2**63]):
        for feed in ("purchase", "purchase_extra_info"):
            lake.view(feed, spans.events_between(feed, log.bronze_paths, "purchase_id", low, end - 1))
        items = "select prod_item_id from purchase"
        lake.view("product_item", spans.events_with("product_item", log.bronze_paths, "prod_item_id", items))
        yield


def _dealt_out(lake: Lake, bounds: list[int], scratch: Path) -> Iterator[None]:
    """Elsewhere, picking would read all of bronze for each slice. So it is copied once, to a folder for each."""
    number = f"case {' '.join(f'when purchase_id < {end} then {at}' for at, end in enumerate(bounds))} else {len(bounds)} end"
    dealt = {
        **{feed: f"select *, {number} as slice from {feed}" for feed in ("purchase", "purchase_extra_info")},
        "product_item": f"from product_item join (select distinct prod_item_id, {number} as slice from purchase) using (prod_item_id)",
    }
    for feed, rows in dealt.items():
        lake.sql.execute(
            f"copy (select columns(lambda name: name not in {_UNUSED}) from ({rows})) to {literal(scratch / feed)} "
            "(format parquet, dictionary_size_limit 400, write_bloom_filter false, partition_by (slice))"
        )
    for at in range(len(bounds) + 1):
        for feed in FEEDS:
            files = list((scratch / feed).glob(f"slice={at}/*"))
            lake.view(feed, f"from {read_parquet(files)}" if files else bronze.events(lake, feed, []))
        yield
        for feed in FEEDS:
            shutil.rmtree(scratch / feed / f"slice={at}", ignore_errors=True)
