"""Loads a feed's next files as a group: reads them side by side, commits them together, and archives each."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from platform_assets import telemetry
from platform_assets.ingestion.inbox import open_files
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load.commit import archive, group, transaction
from platform_assets.ingestion.load.commit.group import Member
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.prefetch import Lookahead

# How long the warehouse connection stays open for files that are being read ahead.
IDLE_SECONDS = 0.5


@dataclass(frozen=True)
class GroupLoader:
    stores: Stores
    source: Source
    ahead: Lookahead
    new_load: Callable[[Source, Arrival, str], Load]
    is_stopping: Callable[[], bool]

    def load(self, waiting: Sequence[Arrival]) -> Iterator[Load]:
        """Yields the loads of the first files, or nothing if the first must load by itself."""
        # Twice a group, so that reading goes on during the commit.
        arrivals = list(takewhile(lambda each: group.takes_file(self.source, each), waiting[: 2 * group.MAX_FILES]))
        if len(arrivals) < 2:
            return
        for arrival in arrivals:
            self.ahead.start(arrival)
        read = list(self._read(arrivals[: group.MAX_FILES]))
        members = list(takewhile(lambda member: _is_unchanged(member.arrival), read))
        if len(members) < 2 or self.is_stopping():
            return
        with telemetry.span("group", source=self.source.table_name) as span:
            try:
                loads = group.commit(self.stores, self.source, members)
            except Exception:
                for member in members:  # Its rows may have been moved to the lake.
                    self.ahead.take(member.arrival)
                raise
            span.set(files=len(loads))
            if loads:
                self.stores.warehouse.release()  # Archiving and reading the next group do not need it.
                yield from self._archive(loads, members)

    def _read(self, arrivals: Sequence[Arrival]) -> Iterator[Member]:
        deadline: float | None = time.monotonic() + IDLE_SECONDS
        for arrival in arrivals:
            if deadline and not self.ahead.is_ready_within(arrival, deadline - time.monotonic()):
                self.stores.warehouse.release()
                deadline = None
            result = None if self.is_stopping() else self.ahead.peek(arrival)
            if not result or not group.takes_rows(self.source, result[1]):
                return
            digest, staged = result
            yield Member(arrival, self.new_load(self.source, arrival, digest), staged)

    def _archive(self, loads: Sequence[Load], members: Sequence[Member]) -> Iterator[Load]:
        committed = [
            (load, transaction.intent_of(load, member.arrival), member.staged.scratch)
            for load, member in zip(loads, members, strict=False)
        ]
        archived = archive.finish_all(self.stores, committed)
        for load in loads:
            with telemetry.span("file", file=load.source_filename, source=load.source) as span:
                finished = span.describe(next(archived))
            yield finished


def _is_unchanged(arrival: Arrival) -> bool:
    return not open_files.is_being_written(arrival) and arrival.stat() == arrival.file
