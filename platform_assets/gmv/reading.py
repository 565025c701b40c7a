"""Reads published GMV. It takes no lock, and needs neither Dagster nor the warehouse."""

from datetime import date
from decimal import Decimal

from platform_assets.core.queries import query
from platform_assets.gmv import history
from platform_assets.gmv.lake import Lake, plain_errors


def attach(lake: Lake) -> None:
    """Offers SQL `daily_gmv` and `gold_history`."""
    history.attach(lake)
    lake.view("daily_gmv", "select date, subsidiary, gmv from published where subsidiary is not null")


def daily_gmv(lake: Lake, first: date | None = None, last: date | None = None) -> list[tuple[date, str, Decimal]]:
    with plain_errors():
        attach(lake)
        rows = lake.sql.execute(query("gold/analyst_query")).fetchall()
    return [row for row in rows if (first or date.min) <= row[0] <= (last or date.max)]
