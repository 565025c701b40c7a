"""Decides, from one poll of the inbox to the next, which files are ready for a run."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.late_writes import unique_name
from platform_assets.ingestion.inbox.open_files import is_being_written
from platform_assets.ingestion.load.load_log import Load

FILES_PER_SOURCE = 2500


class Watch(BaseModel):
    """The state between two polls. Losing it only restarts the waits."""

    seen: dict[str, tuple[str, float]] = {}  # For each name: its version, and when that was first seen.

    def stable_files(
        self, batches: Mapping[str, Sequence[Arrival]], quiet_seconds: float, now: float
    ) -> dict[str, list[Arrival]]:
        """Returns the closed files whose size and time have been stable, by our clock and not the writer's."""
        before, self.seen = self.seen, {}
        ready: dict[str, list[Arrival]] = {}
        for source, arrivals in batches.items():
            in_order = True
            for arrival in arrivals[:FILES_PER_SOURCE]:
                version, since = before.get(unique_name(arrival), ("", now))
                since = since if version == arrival.version else now
                self.seen[unique_name(arrival)] = (arrival.version, since)
                # A file waits for older ones of its source, so that they commit in order.
                in_order = in_order and now - since >= quiet_seconds and not is_being_written(arrival)
                if in_order:
                    ready.setdefault(source, []).append(arrival)
        return ready


def as_waiting(source: str, arrivals: Sequence[Arrival], cause: str) -> list[Load]:
    """Reports a file that is still being written, which is the first of `arrivals`, and the later ones behind it."""
    first, *later = arrivals
    message = f"{first.name} {cause}, so it was not read. It waits for a later run"
    if later:
        message += f", with {counted(len(later), 'later file')} of {source}"
    return [Load(source, first.name, "waiting", f"{message}."), *(Load(source, each.name, "waiting") for each in later)]
