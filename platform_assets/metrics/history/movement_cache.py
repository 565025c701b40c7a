"""The movements that led to each published version of a day, kept from the replay that showed that they add up.

A version never changes, so a day that was restated a hundred times need not be replayed a hundred times.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pyarrow as pa

from platform_assets.core.queries import query
from platform_assets.metrics import caches
from platform_assets.metrics.figures import Figures, runs_of
from platform_assets.metrics.history import provenance
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

FORMAT = 1
MOST_LINES = 200_000  # Of one step. A change of rules can move every entry, which is not worth the disk.


@dataclass(frozen=True)
class CachedStep:
    """Some days that one version had published, and that `now` restated."""

    lake: Lake
    log: LoadLog
    before: Mapping[date, PublishedDay]
    now: Version
    after: Mapping[date, Figures]

    @cached_property
    def _shared_key(self) -> str:
        was, loads = next(iter(self.before.values())).made, self.log.by_id
        made = [(each.version, each.published_at, each.loads, each.rules) for each in (was, self.now)]
        files = [
            (load.file, load.bronze_path) for load in map(loads.get, sorted(was.load_ids ^ self.now.load_ids)) if load
        ]
        return ascii((FORMAT, made, files, query("gold/movements"), query("gold/purchase_states")))

    def _name_and_key(self, day: date) -> tuple[str, object]:
        figures = [provenance.digest({day: each}) for each in (self.before[day].figures, self.after[day])]
        return f"movements/{day}.{self.now.version}", (self._shared_key, figures)

    def read(self) -> pa.Table | None:
        """None unless every day is there."""
        tables = []
        for day in self.before:
            content = caches.read(self.lake, *self._name_and_key(day))
            if content is None:
                return None
            tables.append(caches.to_table(content))
        return pa.concat_tables(tables) if all(each.schema == tables[0].schema for each in tables) else None

    def write(self, lines: pa.Table) -> None:
        """`lines` are ordered by day, and add up."""
        if len(lines) <= MOST_LINES:
            for day, rows in runs_of(lines, "date"):
                caches.write(self.lake, *self._name_and_key(day), caches.to_bytes(rows))
