"""What a publication shows beside each day's figure: its largest purchases, and what moved it."""

import logging
from collections.abc import Collection, Mapping
from datetime import date

import duckdb

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import query
from platform_assets.gmv.explaining import Line, movements
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.history import Figures, PublishedDay
from platform_assets.gmv.journal import Version
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.past import Past

SHOWN_PURCHASES = 10


def largest(lake: Lake, log: FeedLog, days: Collection[date]) -> dict[date, list[Line]]:
    files = {load.load_id: load.file for load in log.standing}
    found = lake.sql.execute(
        f"select date, max_by((purchase_id, subsidiary, amount, purchase_load_id, purchase_line), (amount, -purchase_id), {SHOWN_PURCHASES}) "
        f"from ({query('gold/counted_purchases')}) where date in (select unnest(?::date[])) group by date",
        [list(days)],
    )
    return {
        day: [Line("counted", id_, where, amount, files[load], line) for id_, where, amount, load, line in top]
        for day, top in found.fetchall()
    }


def moved(
    lake: Lake, log: FeedLog, before: Mapping[date, PublishedDay], version: Version, changed: Mapping[date, Figures]
) -> dict[date, list[Line]]:
    """It comes after the publication, which must stand even if the old figures can no longer be worked out."""
    if not (restated := {day: before[day] for day in changed if day in before}):
        return {}
    try:
        return movements(Past(lake, log, restated), restated, version, changed)
    except (CouldNotRun, duckdb.Error) as error:
        logging.getLogger(__name__).warning("The restatement is published, but not explained. %s", error)
        return {}
