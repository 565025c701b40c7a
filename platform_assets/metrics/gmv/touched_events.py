"""Every event of the purchases that silver's last build computed. Explaining that build then reads no bronze."""

from collections.abc import Collection

import pyarrow as pa

from platform_assets.metrics import caches
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import SourceLoad

FORMAT = 1
FEEDS_OF_A_PURCHASE = ("purchase", "purchase_extra_info")
_MOST_EVENTS = 500_000  # Of a feed, since they pass through memory.


def _key(changed: Collection[str], loads: Collection[SourceLoad]) -> object:
    return FORMAT, sorted(changed), sorted((load.bronze_path, load.rows) for load in loads)


def write(lake: Lake, changed: Collection[str], loads: Collection[SourceLoad]) -> None:
    """Each feed's view has the events in `loads` of at least the purchases in the bronze files `changed`."""
    key = _key(changed, loads)
    for feed in FEEDS_OF_A_PURCHASE:
        events = lake.sql.sql(f"from {feed} limit {_MOST_EVENTS + 1}").to_arrow_table()
        if len(events) <= _MOST_EVENTS:
            caches.write(lake, f"touched_{feed}", key, caches.to_bytes(events))


def read(lake: Lake, feed: str, changed: Collection[str], loads: Collection[SourceLoad]) -> pa.Table | None:
    content = caches.read(lake, f"touched_{feed}", _key(changed, loads))
    return None if content is None else caches.to_table(content)
