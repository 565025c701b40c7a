"""Reads published GMV. It needs neither Dagster nor the warehouse."""

from contextlib import nullcontext
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import query
from platform_assets.gmv import history
from platform_assets.gmv.lake import Lake, plain_errors

# A version gets its time a moment before its file can be seen.
_SETTLED_AFTER = timedelta(minutes=10)


def attach(lake: Lake, name: str = "daily_gmv", until: datetime | None = None) -> int:
    """Offers SQL gold under that name, and `gold_history`. Returns the latest version."""
    latest = history.attach(lake, until)
    lake.view(name, "select date, subsidiary, gmv from published where subsidiary is not null")
    return latest


def daily_gmv(lake: Lake, published_at: datetime | None = None) -> list[tuple[date, str, Decimal]]:
    now = datetime.now(UTC).replace(tzinfo=None)
    if published_at and published_at > now:
        raise ConfigError(
            f"{published_at} UTC has not come yet, so what readers see then can still change. Give an earlier time."
        )
    with lake.turn() if published_at and now - published_at < _SETTLED_AFTER else nullcontext(), plain_errors():
        attach(lake, until=published_at)
        return lake.sql.execute(query("gold/analyst_query")).fetchall()
