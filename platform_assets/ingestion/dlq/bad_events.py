"""A bad event is no longer needed once a good event of its key ranks at least as high."""

import json
from decimal import Decimal

import polars as pl

from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.sources.hidden_columns import UNCHANGED
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import order_columns, row_identity
from platform_assets.warehouse.schema import Column, Table

Rank = tuple[tuple[bool, Decimal | str], ...]


def outranked_keys(source: Source, open_keys: list[str], events: pl.LazyFrame) -> list[str]:
    """Returns those of the DLQ's keys that these good events make obsolete."""
    identity = row_identity(source)
    by_name = {column.name: column for column in identity.columns}
    order = [by_name[name] for name in order_columns(source)]
    if UNCHANGED in events.collect_schema():  # Such an event may need a value that only the bad one has.
        events = events.filter(pl.col(UNCHANGED).is_null())

    def grain_and_rank(key: str) -> tuple[str, Rank]:
        parts = json.loads(key)
        grain = json.dumps({name: parts.get(name) for name in source.grain}, ensure_ascii=False, separators=(",", ":"))
        return grain, tuple(_comparable(parts.get(column.name), column) for column in order)

    waiting = {key: grain_and_rank(key) for key in open_keys}
    grain_text = key_text(Table(identity.name, identity.columns, tuple(source.grain)))
    related = events.filter(grain_text.is_in([grain for grain, _ in waiting.values()])).select(key_text(identity))
    highest: dict[str, Rank] = {}
    for grain, rank in map(grain_and_rank, related.collect(engine="streaming")[KEY]):
        highest[grain] = max(rank, highest.get(grain, rank))
    return [key for key, (grain, rank) in waiting.items() if grain in highest and highest[grain] >= rank]


def _comparable(text: str | None, column: Column) -> tuple[bool, Decimal | str]:
    """NULL ranks lowest. A key's dates and times have a fixed width, so they compare as text."""
    if text is None:
        return False, ""
    return True, Decimal(text) if column.kind in ("integer", "decimal", "float") else text
