"""Silver and gold as they were: worked out again from bronze, with the loads and the rules of that time."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import literal, query
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.history import Figures, figures_in
from platform_assets.gmv.journal import Version
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.spans import Spans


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
        spans = Spans(lake)

        def keep(name: str, feed: str, column: str, values: str) -> None:
            events = spans.events_with(feed, paths, column, values, every_column=True)
            lake.sql.execute(f"create or replace table {name} as {events}")

        lake.sql.execute("create or replace table past_days as select unnest(?::date[]) as date", [sorted(self.days)])
        keep("past_released", "purchase", "release_date", "select date from past_days")
        keep("past_purchase", "purchase", "purchase_id", "select purchase_id from past_released")
        keep("past_extra", "purchase_extra_info", "purchase_id", "select purchase_id from past_released")
        lake.view("product_item", lake.events("product_item", []))  # No figure depends on it.
        names = pa.array([load.file for load in self._loads.values()], pa.string())
        lake.sql.register("past_files", pa.table({"load_id": pa.array(self._loads, pa.int64()), "file": names}))

    def offer_loads(self, name: str, loads: Collection[int]) -> str:
        """Makes a table of these ids, and returns a test for their events."""
        self.lake.sql.register(name, pa.table({"id": pa.array(loads, pa.int64())}))
        return f"_load_id in (select id from {name})"

    def _changed(self, one: Version | None, other: Version | None) -> str:
        """A test for the purchases that can differ between two versions."""
        if not one or not other or one.rules != other.rules:
            return "true"
        came_or_went = self.offer_loads("came_or_went", one.load_ids ^ other.load_ids)
        ids = (f"select purchase_id from {table} where {came_or_went}" for table in ("past_purchase", "past_extra"))
        return f"purchase_id in ({' union all '.join(ids)})"

    def silver(self, version: Version | None, name: str, beside: Version | None = None) -> None:
        """Makes the table `name`, with whether each purchase counted. None is the time before any load.

        It leaves out the purchases that are sure to be the same in the version `beside`.
        """
        loads = version.load_ids if version else set()
        if version and (unknown := loads - self._loads.keys()):
            raise CouldNotRun(
                f"Version {version.version} was made from load {min(unknown)}, which the load log does not know. Restore the warehouse."
            )
        self.lake.use_rules(changes=json.loads(version.rules) if version else {})
        wanted = f"{self.offer_loads('past_loads', loads)} and {self._changed(version, beside)}"
        for feed, table in (("purchase", "past_purchase"), ("purchase_extra_info", "past_extra")):
            self.lake.view(feed, f"select * from {table} where {wanted}")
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
