"""Makes history's files again from bronze and the journal. It can only come to the figures that were published."""

from collections.abc import Callable, Collection

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.gmv import history, journal
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.past import Past


def mend(lake: Lake, read_log: Callable[[], FeedLog]) -> list[int]:
    """Gives history and the journal each what only the other has, and returns the versions restored. The caller has the turn."""
    written, noted = history.stored_versions(lake), journal.versions(lake)
    for version in sorted(written - noted):
        journal.write(lake, *history.read(lake, version))
    history.mark_reached(lake, max(written, default=0))
    return _restore(lake, read_log(), noted - written) if noted - written else []


def prove(lake: Lake, log: FeedLog) -> list[int]:
    """Works out every version again, and returns those whose file had to be restored."""
    restored = mend(lake, lambda: log)
    return restored + _restore(lake, log, journal.versions(lake) - {*restored})


def _restore(lake: Lake, log: FeedLog, versions: Collection[int]) -> list[int]:
    if not (entries := journal.read(lake, versions)):
        return []
    past, restored = Past(lake, log, {day for entry in entries for day in entry.days}), []
    for entry in entries:
        if journal.digest(days := past.figures(entry, entry.days)) != entry.sha256:
            raise CouldNotRun(
                f"Bronze does not give the figures of version {entry.version} again, so that was left as it is. "
                "Restore bronze and the load log from a backup of the same time."
            )
        try:
            is_whole = history.read(lake, entry.version)[1] == days
        except NewerFormat:
            raise
        except CouldNotRun:
            is_whole = False
        if not is_whole:
            history.write(lake, journal.Version(**entry.model_dump()), days)
            restored.append(entry.version)
    return restored
