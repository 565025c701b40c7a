"""What limits the reading of a table: a rate, and the keys of an earlier run's differences."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from platform_assets.core.errors import CouldNotRun


class Pace:
    """Holds all of a run's reads from each side to one rate. A slow reader makes the server wait too."""

    def __init__(self, rows_per_second: int | None = None) -> None:
        self.rows_per_second = rows_per_second
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._paid_until: dict[str, float] = defaultdict(float)

    def stop(self) -> None:
        """Ends the reads of every thread at their next batch."""
        self._stopped.set()

    def wait(self, seconds: float) -> None:
        if self._stopped.wait(max(seconds, 0)):
            raise CouldNotRun("the run was stopped")

    def applied(self, side: str, batches: Iterable[Sequence[pl.Series]]) -> Iterator[Sequence[pl.Series]]:
        began = time.monotonic()
        for batch in batches:
            self.wait(self._delay(side, len(batch[0]), began))
            began = time.monotonic()
            yield batch

    def _delay(self, side: str, rows: int, began: float) -> float:
        if not self.rows_per_second:
            return 0
        with self._lock:
            self._paid_until[side] = max(self._paid_until[side], began) + rows / self.rows_per_second
            return self._paid_until[side] - time.monotonic()


@dataclass(frozen=True)
class ReadLimits:
    pace: Pace = field(default_factory=Pace)
    keys: Path | None = None  # A file of differences. Only the rows with its keys are compared.
