"""Decides, from one poll of the inbox to the next, which files are ready for a run."""

from pydantic import BaseModel

from platform_assets.ingestion.inbox.incoming import Arrival

FILES_PER_SOURCE = 2500


class Watch(BaseModel):
    """The state between two polls. Losing it only restarts the waits."""

    seen: dict[str, tuple[str, float]] = {}  # For each name: its version, and when that was first seen.

    def stable_files(
        self, batches: dict[str, list[Arrival]], quiet_seconds: float, now: float
    ) -> dict[str, list[Arrival]]:
        """Returns the files whose size and time have been stable, by our clock and not the writer's."""
        before, self.seen = self.seen, {}
        ready: dict[str, list[Arrival]] = {}
        for source, arrivals in batches.items():
            in_order = True
            for arrival in arrivals[:FILES_PER_SOURCE]:
                version, since = before.get(arrival.name, ("", now))
                since = since if version == arrival.version else now
                self.seen[arrival.name] = (arrival.version, since)
                # A file waits for older ones of its source, so that they commit in order.
                in_order = in_order and now - since >= quiet_seconds
                if in_order:
                    ready.setdefault(source, []).append(arrival)
        return ready
