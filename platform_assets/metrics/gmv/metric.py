"""GMV as a `Metric`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from datetime import date
from functools import cache

import duckdb

from platform_assets.core.config.settings import GmvSettings
from platform_assets.core.queries import query
from platform_assets.metrics.days import Calendar
from platform_assets.metrics.figures import GMV_LAYOUT
from platform_assets.metrics.gmv import bronze, build, checks, monitors, rules
from platform_assets.metrics.gmv.engines import open_engine
from platform_assets.metrics.gmv.engines.duckdb import DuckDBEngine
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.manifest import manifest_of
from platform_assets.metrics.gmv.proved_silver import open_silver
from platform_assets.metrics.gmv.replay import PurchaseReplay
from platform_assets.metrics.gmv.silver import PurchaseSilver, stored_rows
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec, Replay, Silver, SilverBuild
from platform_assets.metrics.monitors.observation import Evidence, Observation
from platform_assets.metrics.naming import GMV


@cache
def silver_columns() -> dict[str, str]:
    with duckdb.connect() as connection:
        connection.execute(f"create view rules as {rules.as_row(GmvSettings(), {})}")
        for feed in FEEDS:
            connection.execute(f"create view {feed} as {bronze.no_events(feed)}")
        described = connection.execute(f"describe {query(rules.SILVER)}").fetchall()
    return {name: sql_type for name, sql_type, *_ in described}


def gmv_spec(settings: GmvSettings) -> MetricSpec:
    return MetricSpec(
        naming=GMV,
        settings=settings,
        calendar=Calendar(GMV, settings.start_date, "UTC"),
        layout=GMV_LAYOUT,
        rules=rules.current(settings),
        sources=FEEDS,
        inputs=FEEDS,
        silver_columns=silver_columns(),
        silver_marker="purchase_load_id",
        key=("purchase_id",),
        entry_columns=("purchase_id",),
        amount_labels={"gmv": "amount"},
        silver_checks=checks.ON_SILVER,
        tie=checks.TIES_TO_SILVER,
        monitors=monitors.MONITORS,
    )


class Gmv(Metric):
    def build_silver(self, full_refresh: bool = False) -> SilverBuild:
        return build.build(self.lake, self.read_log, full_refresh)

    def silver_version(self) -> int:
        return manifest_of(self.lake).version

    def why_silver_is_behind(self, log: LoadLog) -> str | None:
        return build.why_behind(self.lake, manifest_of(self.lake), log)

    @contextmanager
    def open_silver(self, log: LoadLog, on_engine: bool = False, from_scratch: bool = False) -> Iterator[Silver]:
        with open_engine(self.lake) if on_engine else nullcontext(DuckDBEngine(self.lake)) as engine:
            manifest = manifest_of(self.lake)
            if from_scratch:
                yield PurchaseSilver(self.lake, engine, manifest, log)
            else:
                yield open_silver(self.lake, engine, manifest, log)

    def silver_rows(self) -> str:
        return stored_rows(self.lake, manifest_of(self.lake))

    def replays(self, log: LoadLog, days: Collection[date]) -> Iterator[Replay]:
        yield PurchaseReplay(self.lake, log, days)
        yield PurchaseReplay(self.lake, log, None)

    def observe(self, evidence: Evidence) -> Iterator[Observation]:
        return monitors.observe(self.lake, evidence)
