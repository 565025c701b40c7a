"""GMV as it was: computed again from bronze, with the loads and the rules of that time."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from platform_assets.core.queries import literal, query
from platform_assets.metrics.figures import GMV_LAYOUT, Figures, by_day
from platform_assets.metrics.gmv import bronze, rules
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.past_events import PastEvents
from platform_assets.metrics.history import provenance
from platform_assets.metrics.history.lines import AMOUNT, DIMENSION, ENTRY
from platform_assets.metrics.history.provenance import Rules, Version
from platform_assets.metrics.history.replay import require_loads
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

_LINE_COLUMNS = ["date", "reason", f"{ENTRY}purchase_id", f"{DIMENSION}subsidiary", f"{AMOUNT}gmv", "file", "line"]


def as_of(lake: Lake, log: LoadLog, timestamp: datetime) -> list[tuple[date, str, Decimal]]:
    """From the events that had arrived by then, in every feed, under today's rules."""
    rules.register(lake)
    for feed in FEEDS:
        events = bronze.events(lake, feed, log.bronze_paths)
        lake.view(feed, f"select * from ({events}) where transaction_datetime <= {literal(timestamp)}")
    lake.view("purchase_clean", query(rules.SILVER))
    return lake.sql.execute(f"select date, subsidiary, gmv from ({query(rules.FIGURES)}\n) order by all").fetchall()


class PurchaseReplay:
    """It replaces the views of silver.

    With `days` it reads only the purchases that can matter to those, and no items. That is enough for the
    rules that we ship. With None it reads all of bronze, which suits any edit to `sql/`.
    """

    def __init__(self, lake: Lake, log: LoadLog, days: Collection[date] | None) -> None:
        self._lake, self._log, self._is_narrow = lake, log, days is not None
        self._first_format_rules: dict[int, Rules] = {}
        self._events = PastEvents(lake, log, days)
        names = pa.array([load.file for load in log.by_id.values()], pa.string())
        lake.sql.register("past_files", pa.table({"load_id": pa.array(log.by_id, pa.int64()), "file": names}))

    def _register_loads(self, name: str, loads: Collection[int]) -> str:
        """Makes a table of these ids, and returns a test for their events."""
        self._lake.sql.register(name, pa.table({"id": pa.array(loads, pa.int64())}))
        return f"_load_id in (select id from {name})"

    def _rules_of(self, version: Version) -> Rules:
        """A version in format 1 may have been made after an edit to `sql/`, which its hash then shows."""
        stored = rules.of_version(version)
        if version.definition or self._is_narrow or not isinstance(version, provenance.Record):
            return stored
        if version.version not in self._first_format_rules:
            if provenance.digest(self._figures(version, stored, version.days)) != version.sha256:
                stored = replace(stored, definition=rules.current(self._lake.project.settings.gmv).definition)
            self._first_format_rules[version.version] = stored
        return self._first_format_rules[version.version]

    def _register_silver(self, version: Version | None, chosen: Rules, purchases: str = "true") -> None:
        """None is the time before any load."""
        if version:
            require_loads(self._log, version)
        rules.register(self._lake, chosen.settings)
        loaded = self._register_loads("past_loads", version.load_ids if version else ())
        for feed in FEEDS:
            wanted = loaded if feed == "product_item" else f"{loaded} and {purchases}"
            self._lake.view(feed, f"select * from past_{feed} where {wanted}")
        self._lake.view("purchase_clean", chosen.definition[rules.SILVER])

    def _purchases(self, table: str, version: Version | None, chosen: Rules, purchases: str = "true") -> None:
        self._register_silver(version, chosen, purchases)
        self._lake.sql.execute("create or replace table past_silver as from purchase_clean")
        self._lake.view("purchase_clean", "from past_silver")
        self._lake.view("counted_purchases", chosen.definition[rules.COUNTED])
        self._lake.sql.execute(f"create or replace table {table} as {query('gold/purchase_states')}")

    def _may_differ(self, was: Version | None, now: Version) -> str:
        """A test that leaves out purchases which are sure to be the same in both versions."""
        if not (was and self._is_narrow and was.rules == now.rules):
            return "true"
        came_or_went = self._register_loads("came_or_went", was.load_ids ^ now.load_ids)
        ids = (f"select purchase_id from past_{feed} where {came_or_went}" for feed in FEEDS if feed != "product_item")
        return f"purchase_id in ({' union all '.join(ids)})"

    def _figures(self, version: Version, chosen: Rules, days: Collection[date]) -> dict[date, Figures]:
        self._register_silver(version, chosen)
        figures = f"from ({chosen.definition[rules.FIGURES]}\n) where date in (select unnest(?::date[]))"
        found = by_day(GMV_LAYOUT, self._lake.sql.sql(figures, params=[list(days)]).to_arrow_table())
        return {day: found.get(day, GMV_LAYOUT.empty) for day in days}

    def figures(self, version: Version, days: Collection[date]) -> dict[date, Figures]:
        self._events.narrow_to_days(days)
        return self._figures(version, self._rules_of(version), days)

    def movements(self, was: Version | None, now: Version, days: Collection[date]) -> pa.Table:
        self._events.narrow_to_change(was, now, days)
        old_rules, new_rules, may_differ = self._rules_of(was or now), self._rules_of(now), self._may_differ(was, now)
        self._purchases("old_silver", was, old_rules, may_differ)
        self._purchases("new_silver", now, new_rules, may_differ)
        old_loads = was.load_ids if was else set()
        self._register_loads("came", now.load_ids - old_loads)
        self._register_loads("went", old_loads - now.load_ids)
        moved = self._lake.sql.sql(query("gold/movements"), params={"days": list(days)}).to_arrow_table()
        return moved.rename_columns([*_LINE_COLUMNS, "load_id"])

    def overruled(self, version: Version, day: date) -> list[dict[str, Any]]:
        self._events.narrow_to_days([day])
        self._purchases("new_silver", version, self._rules_of(version))
        found = self._lake.sql.sql(query("gold/overruled_events"), params={"day": day})
        return list(found.to_arrow_table().to_pylist())
