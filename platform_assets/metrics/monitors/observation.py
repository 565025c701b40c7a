"""A monitor, what it is given to look at, and what it saw."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from platform_assets.metrics.history.versions import History
from platform_assets.metrics.loads import LoadLog


@dataclass(frozen=True)
class Monitor:
    name: str
    description: str
    source: str | None = None  # It is a check on that source's bronze, or else on gold.


class Verdict(NamedTuple):
    passed: bool
    message: str


@dataclass(frozen=True)
class Observation:
    monitor: str
    source: str | None
    passed: bool
    message: str


@dataclass(frozen=True)
class DeadLetters:
    """The open rows of the DLQ."""

    counts: Mapping[str, int]  # By source.
    cells: Callable[[str, str], list[str | None]]  # Of a source's field, as the files had them.


@dataclass(frozen=True)
class Evidence:
    now: datetime  # UTC
    day: date  # The last that gold is due for. A file with a later day's rows may still be on its way.
    log: LoadLog
    history: History
    dead_letters: DeadLetters
    entries: Mapping[date, int] | None  # How many silver has on each day, unless it is behind.
