"""Silver and gold as they were: worked out again from bronze, with the loads and the rules of that time."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import literal, query
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.history import Figures, figures_in
from platform_assets.gmv.journal import Version
from platform_assets.gmv.lake import Lake


def as_of(lake: Lake, log: FeedLog, moment: datetime) -> list[tuple[date, str, Decimal]]:
    """From the events that had arrived by then, in every feed, under today's rules."""
    lake.use_rules()
    for feed in FEEDS:
        lake.view(
            feed,
            f"select * from ({lake.events(feed, log.bronze_paths)}) where transaction_datetime <= {literal(moment)}",
        )
    lake.view("purchase_clean", query("silver/purchase_clean"))
    return lake.sql.execute(f"select date, subsidiary, gmv from ({query('gold/daily_gmv')}) order by all").fetchall()


@dataclass
class Past:
    """Holds every event of the purchases that were ever released on some days. It replaces the views of silver."""

    lake: Lake
    log: FeedLog
    days: Collection[date]

    def __post_init__(self) -> None:
        lake, self._loads = self.lake, {load.load_id: load for load in (*self.log.standing, *self.log.undone)}
        paths = [load.bronze_path for load in self._loads.values()]
        purchases, extras = (
            lake.events(feed, paths, every_column=True) for feed in ("purchase", "purchase_extra_info")
        )
        lake.sql.execute("create or replace table past_days as select unnest(?::date[]) as date", [sorted(self.days)])
        released = f"select purchase_id from ({purchases}) where release_date in (select date from past_days)"
        lake.sql.execute(
            f"create or replace table past_purchase as from ({purchases}) where purchase_id in ({released})"
        )
        lake.sql.execute(
            f"create or replace table past_extra as from ({extras}) semi join past_purchase using (purchase_id)"
        )
        lake.view("product_item", lake.events("product_item", []))  # No figure depends on it.
        lake.sql.execute("create or replace table past_files (load_id bigint, file varchar)")
        lake.sql.execute(
            "insert into past_files select unnest(?), unnest(?)",
            [list(self._loads), [e.file for e in self._loads.values()]],
        )

    def silver(self, version: Version | None, name: str) -> None:
        """Makes the table `name`, with whether each purchase counted. None is the time before any load."""
        loads = version.load_ids if version else set()
        if version and (unknown := loads - self._loads.keys()):
            raise CouldNotRun(
                f"Version {version.version} was made from load {min(unknown)}, which the load log does not know. Restore the warehouse."
            )
        self.lake.use_rules(changes=json.loads(version.rules) if version else {})
        for feed, table in (("purchase", "past_purchase"), ("purchase_extra_info", "past_extra")):
            self.lake.view(feed, f"select * from {table} where list_contains({sorted(loads)}::bigint[], _load_id)")
        self.lake.view("purchase_clean", query("silver/purchase_clean"))
        counted = f"select purchase_id from ({query('gold/counted_purchases')})"
        self.lake.sql.execute(
            f"create or replace table {name} as select *, purchase_id in ({counted}) as counted from purchase_clean"
        )

    def figures(self, version: Version, days: Collection[date]) -> dict[date, Figures]:
        self.silver(version, "then_silver")
        self.lake.view("purchase_clean", "from then_silver")
        found = figures_in(
            self.lake.sql.execute(f"select date, subsidiary, gmv from ({query('gold/daily_gmv')})").fetchall()
        )
        return {day: found.get(day, {}) for day in days}
