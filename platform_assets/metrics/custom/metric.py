"""A user's query as a `Metric`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from platform_assets.core.queries import identifier, read_parquet
from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.custom import inputs, monitors
from platform_assets.metrics.custom.build import Builder
from platform_assets.metrics.custom.definition import MetricFile
from platform_assets.metrics.custom.inputs import SourceTables
from platform_assets.metrics.custom.manifest import read_manifest, why_behind
from platform_assets.metrics.custom.replay import EntryReplay
from platform_assets.metrics.custom.rules import EntryRules
from platform_assets.metrics.custom.silver import EntrySilver
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, Replay, Silver, SilverBuild
from platform_assets.metrics.monitors.observation import Evidence, Observation

# A publication explains its restatements only while that means reading no more rows than this, in all its replays.
REPLAYED_ROWS = 4_000_000


@dataclass(frozen=True)
class CustomMetric(Metric):
    file: MetricFile
    tables: SourceTables
    gmv: Metric | None  # If the query reads its silver.

    @cached_property
    def _builder(self) -> Builder:
        rules = EntryRules.model_validate(self.spec.rules.definition)
        return Builder(self.spec, rules, self.lake, self.tables, self.gmv, lambda text: self.file.error(text, "query"))

    def build_silver(self, full_refresh: bool = False) -> SilverBuild:
        return self._builder.build(full_refresh)

    def silver_version(self) -> int:
        return read_manifest(self.lake).version

    def why_silver_is_behind(self, log: LoadLog) -> str | None:
        return why_behind(self.lake, self.spec, read_manifest(self.lake), log)

    def recorded_checks(self) -> list[CheckResult]:
        return read_manifest(self.lake).checks

    @contextmanager
    def open_silver(self, log: LoadLog, on_engine: bool = False, from_scratch: bool = False) -> Iterator[Silver]:
        yield EntrySilver(self._builder, read_manifest(self.lake), log)

    def silver_rows(self) -> str:
        manifest = read_manifest(self.lake)
        if manifest.version:
            return f"select * from {read_parquet([manifest.path(self.lake)])}"
        columns = (f"null::{sql_type} as {identifier(name)}" for name, sql_type in self.spec.silver_columns.items())
        return f"select {', '.join(columns)} where false"

    def replays(self, log: LoadLog, days: Collection[date]) -> Iterator[Replay]:
        for traced in (True, False):
            with inputs.query_session(self.lake) as session:
                yield EntryReplay(self.lake, session, self.tables, traced)

    def is_quick_to_explain(self, log: LoadLog, earlier: Collection[Version]) -> bool:
        return sum(load.rows for load in log.active) * (len(earlier) + 1) <= REPLAYED_ROWS

    def observe(self, evidence: Evidence) -> Iterator[Observation]:
        return monitors.observe(self.spec, evidence)
