"""Decides, look after look at the inbox, which files are ready for a run."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Self

from platform_assets.ingestion.inbox import Arrival

FILES_PER_SOURCE = 1000
FIRST_RETRY_SECONDS = 30
LONGEST_RETRY_SECONDS = 15 * 60


@dataclass
class Watch:
    """The memory between two looks. Losing it only restarts the waits."""

    seen: dict[str, tuple[str, float]] = field(default_factory=dict)  # Name: its stamp, and since when.
    last_work: str = ""
    attempts: int = 0
    retry_at: float = 0

    @classmethod
    def loads(cls, text: str | None) -> Self:
        return cls(**json.loads(text)) if text else cls()

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    def quiet(self, batches: dict[str, list[Arrival]], quiet_seconds: float, now: float) -> dict[str, list[Arrival]]:
        """The files whose size and time have stood still, by our clock and not the writer's."""
        before, self.seen = self.seen, {}
        ready: dict[str, list[Arrival]] = {}
        for source, arrivals in batches.items():
            in_order = True
            for arrival in arrivals[:FILES_PER_SOURCE]:
                stamp, since = before.get(arrival.name, ("", now))
                since = since if stamp == arrival.stamp else now
                self.seen[arrival.name] = (arrival.stamp, since)
                # A file waits for older ones of its source, so that they commit in order.
                if in_order := in_order and now - since >= quiet_seconds:
                    ready.setdefault(source, []).append(arrival)
        return ready

    def attempt(self, work: object, now: float) -> str | None:
        """A key for a run that does this work. None while the same work, already tried, waits for its next try."""
        digest = hashlib.sha256(repr(work).encode()).hexdigest()[:16]
        if digest != self.last_work:
            self.last_work, self.attempts = digest, 0
        elif now < self.retry_at:
            return None
        self.retry_at = now + min(FIRST_RETRY_SECONDS * 2 ** min(self.attempts, 10), LONGEST_RETRY_SECONDS)
        self.attempts += 1
        # Dagster never launches one key twice, and the same files may come again on another day.
        return f"{digest}-try-{self.attempts}-at-{now:.0f}"
