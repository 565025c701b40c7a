"""The events that a replay of GMV reads, as the views `past_<feed>`."""

from collections.abc import Collection
from datetime import date

from platform_assets.metrics.gmv import bronze, touched_events
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.minmax_index import MinMaxIndex
from platform_assets.metrics.gmv.touched_events import FEEDS_OF_A_PURCHASE
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import require_loads
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog


class PastEvents:
    """With None for `days`, the views have all of bronze. Otherwise they are empty until they are narrowed."""

    def __init__(self, lake: Lake, log: LoadLog, days: Collection[date] | None) -> None:
        self._lake, self._log, self._is_narrow = lake, log, days is not None
        self._paths = [load.bronze_path for load in log.by_id.values()]
        self._index, self._days_left, self._days_read = MinMaxIndex(lake), {*(days or ())}, set[date]()
        self._has_read = False
        for feed in FEEDS:
            lake.view(f"past_{feed}", bronze.events(lake, feed, [] if self._is_narrow else self._paths))

    def narrow_to_days(self, days: Collection[date]) -> None:
        """It reads for every day that is still to be asked about, so that it need read only once."""
        if not self._is_narrow or (self._has_read and self._days_read >= {*days}):
            return
        self._days_read, self._has_read = self._days_left | {*days}, True
        days_table = "create or replace table past_days as select unnest(?::date[]) as date"
        self._lake.sql.execute(days_table, [sorted(self._days_read)])
        released = self._index.events_with("purchase", self._paths, "release_date", "select date from past_days")
        self._narrow_to(f"select purchase_id from ({released})")

    def _narrow_to(self, ids: str) -> None:
        self._lake.sql.execute(f"create or replace table past_ids as {ids}")
        for feed in FEEDS_OF_A_PURCHASE:
            events = self._index.events_with(feed, self._paths, "purchase_id", "select purchase_id from past_ids")
            self._lake.sql.execute(f"create or replace table narrowed_{feed} as {events}")
            self._lake.view(f"past_{feed}", f"from narrowed_{feed}")

    def narrow_to_change(self, was: Version | None, now: Version, days: Collection[date]) -> None:
        """To the purchases of the loads in between, if those are likely to be fewer than the purchases of these days."""
        if not (was and self._is_narrow and was.rules == now.rules) or self._has_read:
            self.narrow_to_days(days)
            return
        lake, loads = self._lake, self._log.by_id
        for version in (was, now):
            require_loads(self._log, version)
        changed = {loads[id_].bronze_path: loads[id_].rows for id_ in was.load_ids ^ now.load_ids}
        either = [loads[id_] for id_ in was.load_ids | now.load_ids]
        touched = {feed: touched_events.read(lake, feed, changed, either) for feed in FEEDS_OF_A_PURCHASE}
        all_days = (now.published_at.date() - lake.project.settings.gmv.start_date).days
        if all(events is not None for events in touched.values()):
            for feed, events in touched.items():
                lake.sql.register(f"touched_{feed}", events)
                lake.view(f"past_{feed}", f"from touched_{feed}")
        elif sum(changed.values()) * all_days < sum(load.rows for load in either) * len(days):
            selects = (bronze.events(lake, feed, list(changed)) for feed in FEEDS_OF_A_PURCHASE)
            self._narrow_to(" union ".join(f"select purchase_id from ({each})" for each in selects))
        else:
            self.narrow_to_days(days)
            return
        self._days_left -= {*days}
        self._has_read = True
