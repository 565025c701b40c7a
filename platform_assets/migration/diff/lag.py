"""Tells lag from loss under `live_sync`. A difference is in flight only if one of these reasons holds for its key."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from platform_assets.core.queries import literal
from platform_assets.migration.config.thresholds import Thresholds
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.pairing import Pairing
from platform_assets.migration.snapshot.table_snapshot import SIDES, Snapshot

RECENT = "changed recently in the source"
NEWEST = "past the target's highest key"
CAUGHT_UP = "equal when read again"
MOVED_ON = "changed when read again"
_ORDERED_AS = {"number": "try_cast({} as decimal(38, 9))", "text": "{}", "date": "{}", "timestamp": "{}"}


class ComparedTable(Protocol):
    """What this module needs of a `Comparison`."""

    snapshot: Snapshot

    @property
    def pairing(self) -> Pairing: ...

    @property
    def limits(self) -> Thresholds: ...

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]: ...

    def parts_of(self) -> str: ...

    def target_keys(self) -> str: ...

    def rows_now(self, side: str, readings: Sequence[ColumnReading], wanted: str) -> str: ...


def as_timestamp(slot: str) -> str:
    """SQL for a snapshot's value as a timestamp in UTC, or NULL if it is none."""
    return f"""try_cast(trim({slot}, '"') as timestamptz)::timestamp"""


def explain(table: ComparedTable) -> None:
    """Fills the table `lagging_keys` from the view `found`. A duplicated key is never lag."""
    table.query("create or replace table lagging_keys (key_parts varchar, lag varchar)")
    table.query(
        """create or replace view unexplained_keys as
        select distinct key_parts from found anti join lagging_keys using (key_parts) where kind <> 'duplicate'"""
    )
    if table.pairing.timestamp:
        _mark_recent(table, table.pairing.timestamp.slot)
    else:
        _mark_newest(table)
    deadline = table.snapshot.taken_at + timedelta(seconds=float(table.limits.lag_recheck_seconds))
    _look_again(table)
    remaining = (deadline - datetime.now(UTC)).total_seconds()
    if remaining > 0 and _has_unexplained(table):
        table.snapshot.limits.pace.wait(remaining)
        _look_again(table)


def _has_unexplained(table: ComparedTable) -> bool:
    return bool(table.query("from unexplained_keys limit 1"))


def _mark(table: ComparedTable, reason: str, rows: str, *parameters: object) -> None:
    keys = f"select {table.parts_of()} from {rows}"
    table.query(
        f"insert into lagging_keys select key_parts, {literal(reason)} from unexplained_keys where key_parts in ({keys})",
        *parameters,
    )


def _mark_recent(table: ComparedTable, slot: str) -> None:
    """A time far in the future shows a wrong clock or zone, and says nothing about when the row changed."""
    allowed = timedelta(minutes=float(table.limits.cdc_lag_max_minutes))
    now = table.snapshot.taken_at.replace(tzinfo=None)
    _mark(table, RECENT, f"source_suspects where {as_timestamp(slot)} between ? and ?", now - allowed, now + allowed)


def _mark_newest(table: ComparedTable) -> None:
    key = table.pairing.key
    if not key or not all(pair.form in _ORDERED_AS for pair in key):
        return
    if not table.query("from found where kind = 'missing' limit 1"):
        return
    place = "row(" + ", ".join(_ORDERED_AS[pair.form].format(pair.slot) for pair in key) + ")"
    is_whole = " and ".join(f"{_ORDERED_AS[pair.form].format(pair.slot)} is not null" for pair in key)
    highest = f"select max({place}) from {table.target_keys()} where {is_whole}"
    _mark(table, NEWEST, f"source_suspects where {is_whole} and {place} > ({highest})")


def _look_again(table: ComparedTable) -> None:
    if not _has_unexplained(table):
        return
    slots = [pair.slot for pair in table.pairing.pairs]
    values = [f"v{at}" for at in range(len(slots))]

    def states(key: str, columns: list[str], rows: str) -> str:
        digest = f"md5_number_lower(to_json([{', '.join(columns)}])::varchar)"
        return f"(select {key} as key_parts, (count(*), sum({digest})) as state from {rows} group by 1)"

    joins = []
    for side in SIDES:
        now = table.rows_now(side, table.pairing.readings(side), "unexplained_keys")
        joins.append(f"left join {states(table.parts_of(), slots, f'{side}_suspects')} {side}_then using (key_parts)")
        joins.append(f"left join {states('key_parts', values, now)} {side}_now using (key_parts)")
    table.query(
        f"""insert into lagging_keys from (
            select key_parts, case
                when source_now.state is not distinct from target_now.state then {literal(CAUGHT_UP)}
                when source_now.state is distinct from source_then.state
                    or target_now.state is distinct from target_then.state then {literal(MOVED_ON)}
            end as lag
            from unexplained_keys {" ".join(joins)}
        ) where lag is not null"""
    )
