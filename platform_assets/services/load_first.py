"""Loads a few small files before Dagster is imported, which takes longer than they do. Their run is recorded afterwards."""

import logging
import signal
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from platform_assets.core.project import Project
from platform_assets.ingestion.load.outcome import Outcome, source_lock
from platform_assets.services import broker, run_locks
from platform_assets.services.ingest import Queue, load_files
from platform_assets.storage.locks import is_locked

MAX_FILES, MAX_BYTES = 10, 2**20

# A trace must span the load, and a cluster's settings are checked before it.
_NEED_THE_RUN = ("OPEN_TELEMETRY_TRACE_ENDPOINT", "OPEN_TELEMETRY_LOG_ENDPOINT", broker.VARIABLE)


@dataclass
class FinishedLoad:
    """All that the run would have seen, had it loaded the files itself."""

    lock: run_locks.RunLock
    queue: Queue
    outcome: Outcome = field(default_factory=Outcome)
    error: BaseException | None = None
    log: list[tuple[int, str]] = field(default_factory=list)


def is_quick(project: Project, queue: Queue) -> bool:
    """A load that may take a while should show in the UI as running."""
    arrivals = [each for source in queue.sources for each in queue.files.get(source.table_name, [])]
    return (
        len(arrivals) <= MAX_FILES
        and sum(each.file.size for each in arrivals) <= MAX_BYTES
        and not any("://" in each.location for each in arrivals)
        and not any(map(project.variables.is_set, _NEED_THE_RUN))
        and not any(is_locked(project, source_lock(source.table_name)) for source in queue.sources)
    )


def load_first(project: Project, queue: Queue, force: bool, by: str | None, if_unchanged: str | None) -> FinishedLoad:
    """An error is returned, for the run to fail with. If this process dies, the lock's record tells the next one."""
    lock = run_locks.hold(project, str(uuid.uuid4()), [source.table_name for source in queue.sources])
    finished = FinishedLoad(lock, queue)
    try:
        with _as_in_a_run(finished.log):
            finished.outcome = load_files(project, queue, lock.run_id, force, by, if_unchanged)
    except (Exception, KeyboardInterrupt) as error:
        finished.error = error
    return finished


@contextmanager
def _as_in_a_run(messages: list[tuple[int, str]]) -> Iterator[None]:
    """Collects the log, and takes SIGTERM for Ctrl-C."""

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append((record.levelno, record.getMessage()))

    logger, collector = logging.getLogger("platform_assets"), Collector(logging.INFO)
    logger.addHandler(collector)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
        logger.removeHandler(collector)
