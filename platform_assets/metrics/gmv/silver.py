"""Reads GMV's silver: its checks, the figures that it gives, and their tie."""

from collections.abc import Collection
from datetime import date
from pathlib import Path

import pyarrow as pa

from platform_assets.core.queries import query, read_parquet
from platform_assets.metrics.checks import Check, CheckResult
from platform_assets.metrics.figures import GMV_LAYOUT, Figures, by_day
from platform_assets.metrics.gmv import bronze, checks, rules
from platform_assets.metrics.gmv.engines.duckdb import DuckDBEngine
from platform_assets.metrics.gmv.engines.engine import Engine
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.manifest import Manifest, folder
from platform_assets.metrics.history.lines import COUNTED, Line
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog


def from_events(lake: Lake, rules_row: str, silver_query: str, bronze_paths: list[str]) -> str:
    """One query that computes silver from these bronze files, and needs no view."""
    feeds = ", ".join(f"{feed} as ({bronze.events(lake, feed, bronze_paths)})" for feed in FEEDS)
    return f"with rules as ({rules_row}), {feeds} select * from ({silver_query}\n)"


def stored_rows(lake: Lake, manifest: Manifest) -> str:
    if manifest.files:
        return f"select * from {read_parquet(manifest.paths(folder(lake)))}"
    return from_events(lake, rules.as_row(lake.project.settings.gmv, {}), query(rules.SILVER), [])


class PurchaseSilver:
    """Gives the engine the views that `sql/checks` read: `purchase_clean`, and gold's view of it as `figures`."""

    def __init__(self, lake: Lake, engine: Engine, manifest: Manifest, log: LoadLog) -> None:
        self._lake, self._engine, self._manifest, self._log = lake, engine, manifest, log
        rules.register(lake, events_loaded=sum(load.rows for load in log.active if load.source == "purchase"))
        engine.share("rules", "subsidiaries")
        self._explainable: CheckResult | None = None
        self._register()

    def _register(self) -> None:
        engine = self._engine
        if self._manifest.files:
            engine.files("purchase_clean", self._manifest.paths(folder(self._lake)))
        else:
            for feed in FEEDS:
                engine.events(feed, feed, [])
            engine.view("purchase_clean", query(rules.SILVER))
        engine.cache("figures", query(rules.FIGURES))

    def _rows_on(self, days: Collection[date]) -> str:
        """A query for at least the purchases that count on these days."""
        return stored_rows(self._lake, self._manifest)

    def count(self) -> int:
        return int(self._engine.rows("select count(*) as found from purchase_clean")[0]["found"])

    def run(self, check: Check) -> CheckResult:
        return checks.run(self._engine, check)

    def check(self, blocking_only: bool) -> list[CheckResult]:
        engine = self._engine
        with_deletes = [load.bronze_path for load in self._log.active if load.deletes]
        engine.events("events_with_a_delete", "purchase", with_deletes)
        if with_deletes:
            engine.cache("deletes", "select distinct purchase_id from events_with_a_delete where _deleted")
            engine.events_with("events_with_a_delete", "purchase", self._log.bronze_paths, "purchase_id", "deletes")
        return [self.run(check) for check in checks.ON_SILVER if check.blocking or not blocking_only]

    def figures(self) -> tuple[dict[date, Figures], dict[date, int]]:
        # A figure that is too large to store holds gold, through the check `day_totals_fit`.
        rows = self._engine.rows("select * from figures where gmv <= 9999999999999999.99")
        purchases: dict[date, int] = {}
        for row in rows:
            purchases[row["date"]] = purchases.get(row["date"], 0) + row["purchases"]
        return by_day(GMV_LAYOUT, pa.Table.from_pylist(rows, GMV_LAYOUT.schema)), purchases

    def tie(self, days: Collection[date], gold: str) -> CheckResult:
        sql, engine = self._lake.sql, self._engine
        sql.execute(f"drop table if exists daily_gmv; {query('gold/ddl')}; insert into daily_gmv select * from {gold}")
        sql.execute("create or replace table tied_days as select unnest(?::date[]) as date", [list(days)])
        engine.share("daily_gmv", "tied_days")
        tie = self.run(checks.TIES_TO_SILVER)
        if tie.passed and not self._explainable:
            engine.view("counted_purchases", query(rules.COUNTED))
            self._explainable = checks.run(engine, checks.TIES_TO_PURCHASES, "ties_to_purchases")
        return self._explainable if self._explainable and not self._explainable.passed else tie

    def largest(self, days: Collection[date], limit: int) -> dict[date, list[Line]]:
        self._lake.view("purchase_clean", self._rows_on(days))
        shown = "(purchase_id, subsidiary, amount, purchase_load_id, purchase_line)"
        found = self._lake.sql.execute(
            f"select date, max_by({shown}, (amount, -purchase_id), {limit}) from ({query(rules.COUNTED)}\n) "
            "where date in (select unnest(?::date[])) group by date",
            [list(days)],
        )
        loads = self._log.by_id
        return {
            day: [
                Line(COUNTED, {"purchase_id": id_}, {"subsidiary": subsidiary}, {"gmv": amount}, loads[load].file, line)
                for id_, subsidiary, amount, load, line in top
            ]
            for day, top in found.fetchall()
        }

    def equals_bronze(self, scratch: Path) -> bool:
        def hashed(rows: str) -> int:
            summed = f"select coalesce(sum(hash(each::varchar)), 0) from ({rows}\n) as each"
            return int(self._lake.sql.execute(summed).fetchall()[0][0])

        stored = hashed(stored_rows(self._lake, self._manifest))
        return stored == sum(hashed(query(rules.SILVER)) for _ in DuckDBEngine(self._lake).chunks(self._log, scratch))
