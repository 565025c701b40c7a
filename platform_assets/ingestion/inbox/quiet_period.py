"""Decides, look after look at the inbox, which files are ready for a run."""

from pydantic import BaseModel

from platform_assets.ingestion.inbox.incoming import Arrival

FILES_PER_SOURCE = 2500


class Watch(BaseModel):
    """The memory between two looks. Losing it only restarts the waits."""

    seen: dict[str, tuple[str, float]] = {}  # Name: its stamp, and since when.

    def stable_files(
        self, batches: dict[str, list[Arrival]], quiet_seconds: float, now: float
    ) -> dict[str, list[Arrival]]:
        """The files whose size and time have stood still, by our clock and not the writer's."""
        before, self.seen = self.seen, {}
        ready: dict[str, list[Arrival]] = {}
        for source, arrivals in batches.items():
            in_order = True
            for arrival in arrivals[:FILES_PER_SOURCE]:
                stamp, since = before.get(arrival.name, ("", now))
                since = since if stamp == arrival.version else now
                self.seen[arrival.name] = (arrival.version, since)
                # A file waits for older ones of its source, so that they commit in order.
                if in_order := in_order and now - since >= quiet_seconds:
                    ready.setdefault(source, []).append(arrival)
        return ready
