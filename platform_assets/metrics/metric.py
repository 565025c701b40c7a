"""What publishing, history, monitors and serving ask of a metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from platform_assets.core.config.settings import PublishingSettings
from platform_assets.metrics.checks import Check, CheckResult
from platform_assets.metrics.days import Calendar
from platform_assets.metrics.figures import Figures, Layout
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.provenance import Rules, Version
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.monitors.observation import Evidence, Monitor, Observation
from platform_assets.metrics.naming import Naming


@dataclass(frozen=True)
class MetricSpec:
    """All that is known of a metric without reading the lake. Its Dagster definitions are made from this."""

    naming: Naming
    settings: PublishingSettings
    calendar: Calendar
    layout: Layout
    rules: Rules
    sources: tuple[str, ...]  # Whose loads it rests on, those behind `purchase_clean` included.
    inputs: tuple[str, ...]  # What its silver reads directly: sources, or `purchase_clean`.
    silver_columns: Mapping[str, str]  # With their DuckDB types.
    silver_marker: str  # One of those columns, by which a served copy of silver is known to be ours.
    key: tuple[str, ...]  # Of an entry, if it has one.
    entry_columns: tuple[str, ...]  # What an explanation shows of an entry, besides dimensions and measures.
    amount_labels: Mapping[str, str]  # What an explanation calls a measure, if not by its name.
    silver_checks: tuple[Check, ...]
    tie: Check
    monitors: tuple[Monitor, ...]  # Its own, beside those that every metric has.


@dataclass(frozen=True)
class SilverBuild:
    version: int
    entries: int
    computed: int  # Entries that this build had to compute again.
    checks: list[CheckResult]
    overruled: CheckResult | None = None  # Entries whose last event to arrive did not win, where events are ranked.


class Silver(Protocol):
    """Silver that is up to date. The caller holds the lock."""

    def check(self, blocking_only: bool) -> list[CheckResult]: ...

    def figures(self) -> tuple[dict[date, Figures], dict[date, int]]:
        """What it gives for each day that has entries, and how many those are."""

    def tie(self, days: Collection[date], gold: str) -> CheckResult:
        """Compares the rows of the table expression `gold` with silver, on these days."""

    def largest(self, days: Collection[date], limit: int) -> dict[date, list[Line]]: ...

    def equals_bronze(self, scratch: Path) -> bool:
        """Computes all of it again. Nothing else may be asked after this."""


class Replay(Protocol):
    """Computes some days again from bronze, with the loads and the rules of any version."""

    def figures(self, version: Version, days: Collection[date]) -> dict[date, Figures]: ...

    def movements(self, was: Version | None, now: Version, days: Collection[date]) -> pa.Table:
        """What each entry adds to or takes from these days between two versions, in the columns of `history.lines`."""

    def overruled(self, version: Version, day: date) -> list[dict[str, Any]]:
        """Events that arrived later than the winning one, and lost."""


@dataclass(frozen=True)
class Metric(ABC):
    spec: MetricSpec
    lake: Lake
    read_log: Callable[[], LoadLog]  # Of `spec.sources`.

    @abstractmethod
    def build_silver(self, full_refresh: bool = False) -> SilverBuild:
        """Takes the lock, and brings silver up to date."""

    @abstractmethod
    def silver_version(self) -> int:
        """It rises with each build that changes silver, from 0."""

    @abstractmethod
    def why_silver_is_behind(self, log: LoadLog) -> str | None: ...

    def recorded_checks(self) -> list[CheckResult]:
        """The results that the last build stored, if it stores any. They cost no read of silver."""
        return []

    @abstractmethod
    def open_silver(
        self, log: LoadLog, on_engine: bool = False, from_scratch: bool = False
    ) -> AbstractContextManager[Silver]:
        """Without `on_engine`, it is read by DuckDB whatever the settings say. `from_scratch` uses no cached proof."""

    @abstractmethod
    def silver_rows(self) -> str:
        """A query for silver as it was last built, on the lake's connection."""

    @abstractmethod
    def replays(self, log: LoadLog, days: Collection[date]) -> Iterator[Replay]:
        """Each is tried only if the one before does not give the published figures. The first may take shortcuts."""

    def is_quick_to_explain(self, log: LoadLog, earlier: Collection[Version]) -> bool:
        """Whether a publication should explain what has moved since these versions, or leave that to `explain`."""
        return True

    @abstractmethod
    def observe(self, evidence: Evidence) -> Iterator[Observation]:
        """Runs the monitors of `spec.monitors`."""
