"""Loads files: each source's in order, and different sources in parallel."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun, is_transient
from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox import open_files, originals, sftp_originals, undeleted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.late_writes import ChangedFile
from platform_assets.ingestion.inbox.quiet_period import as_waiting
from platform_assets.ingestion.load import load_log, reloading
from platform_assets.ingestion.load.commit import archive, duplicates, recovery, transaction
from platform_assets.ingestion.load.grouping import IDLE_SECONDS, GroupLoader
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome, source_lock
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.prefetch import Lookahead, looking_ahead
from platform_assets.ingestion.staging.stage import PROGRESS_SECONDS, stage
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.locks import distributed_lock
from platform_assets.storage.stores.folder import Changed

log = logging.getLogger(__name__)

MAX_PARALLEL_SOURCES = 4
# Reading a file this large takes long enough that the warehouse connection should be released meanwhile.
LARGE_FILE = 2**20

ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.5


def _with_retries(what: str) -> Retrying:
    """Retries transient errors. Bad data is an outcome and not an exception, so it is never retried."""

    def log_retry(state: RetryCallState) -> None:
        cause = state.outcome and state.outcome.exception()
        log.warning("%s: %s. Trying again in %g s.", what, str(cause).rstrip("."), state.upcoming_sleep)

    return Retrying(
        retry=retry_if_exception(is_transient),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_BACKOFF_SECONDS),
        before_sleep=log_retry,
        reraise=True,
    )


def _left_waiting(waiting: Sequence[Arrival], error: Exception) -> str:
    """The first of `waiting` is the file that met the error."""
    if not waiting:
        return str(error)
    name, later = waiting[0].name, len(waiting) - 1
    if not later:
        return f"{name} stays where it is. {error}"
    verb = "does" if later == 1 else "do"
    return f"{name} stays where it is, as {verb} {counted(later, 'later file')}. {error}"


@dataclass
class Loader:
    stores: Stores
    run_id: str | None = None
    force: bool = False
    by: str | None = None
    # It is called with each source's name under its lock, and may raise.
    precondition: Callable[[str], None] | None = None
    _stopping: threading.Event = field(default_factory=threading.Event)
    # This is set once some source has had to wait for its lock, or to read a large file.
    _slow: threading.Event = field(default_factory=threading.Event)

    def load(self, sources: Sequence[Source], batches: Mapping[str, Sequence[Arrival]]) -> Outcome:
        outcome = Outcome()
        names = {*batches, *recovery.interrupted(self.stores)}
        busy = [source for source in sources if source.table_name in names]
        if not busy:
            return outcome
        _with_retries("The load log")(transaction.prepare, self.stores)
        pool = ThreadPoolExecutor(MAX_PARALLEL_SOURCES)
        load_all = telemetry.in_current_span(self._load_all)
        try:
            loading = [pool.submit(load_all, each, batches.get(each.table_name, []), outcome) for each in busy]
            wait(loading, return_when=FIRST_EXCEPTION)
        finally:  # After a signal, do not wait for a file, since an unresponsive server could block it for ever.
            self._stopping.set()
            pool.shutdown(wait=False)
        wait(loading)
        self.stores.warehouse.release()
        for each in loading:
            each.result()
        outcome.loads.sort(key=lambda load: load.load_id)
        return outcome

    def _load_all(self, source: Source, arrivals: Sequence[Arrival], outcome: Outcome) -> None:
        waiting = list(arrivals)
        try:
            # Release the warehouse connection before waiting for the source lock, to avoid a deadlock.
            name = source_lock(source.table_name)
            with (
                distributed_lock(self.stores.project, name, self._release_warehouse) as scratch,
                looking_ahead(source, scratch) as ahead,
            ):
                recovered = self._recover(source, scratch, outcome)
                arrivals = undeleted.others(self.stores.project, arrivals)  # Some may be recorded since the listing.
                undeleted.delete_if_allowed(self.stores.project, source.table_name, self.stores.folders.split)
                waiting = reloading.with_new_changes(self.stores, source.table_name, arrivals, recovered)
                self._check_precondition(source, waiting)
                originals.delete_expired(self.stores.state, source.table_name)
                sftp_originals.delete_expired(self.stores.state, self.stores.folders, source.table_name)
                while waiting and not self._stopping.is_set():
                    arrival = waiting[0]
                    if open_files.is_being_written(arrival):
                        if arrival.leave_in_place:  # It was asked for by name, and no later run will look for it.
                            raise CouldNotRun("It is open for writing. Load it once its writer has closed it.")
                        outcome.waiting.extend(as_waiting(source.table_name, waiting, "is open for writing"))
                        break
                    try:
                        for load in self._load_with_retries(source, waiting, ahead):
                            if load:
                                outcome.loads.append(load)
                            ahead.discard(waiting.pop(0))
                    except reloading.EditedFile as error:
                        outcome.errors.append(str(error))
                        ahead.discard(waiting.pop(0))
        except (CouldNotRun, OSError) as error:
            # Later files of this source wait too, or they would commit out of order.
            outcome.errors.append(_left_waiting(waiting, error))
        finally:
            # Reconnecting costs more than loading a small file, so the connection stays open for the next source,
            # unless that source may be slow to need it.
            if self._slow.is_set():
                self.stores.warehouse.release()

    def _check_precondition(self, source: Source, arrivals: Sequence[Arrival]) -> None:
        if not self.precondition:
            return
        changed = [each.name for each in arrivals if isinstance(each, ChangedFile)]
        if changed:
            raise CouldNotRun(f"{changed[0]} has changed in the archive, and the inbox's next run loads it first.")
        self.precondition(source.table_name)

    def _recover(self, source: Source, scratch: Path, outcome: Outcome) -> list[Load]:
        recovered = []
        for attempt in _with_retries(source.table_name):
            with attempt:
                for load in recovery.recovered_loads(self.stores, source.table_name, scratch):
                    recovered.append(load)
                    outcome.loads.append(load)
        return recovered

    def _load_with_retries(self, source: Source, waiting: Sequence[Arrival], ahead: Lookahead) -> Iterator[Load | None]:
        """Yields the outcome of the first file, and of any in its group. The caller takes each off `waiting`."""
        groups = GroupLoader(self.stores, source, ahead, self._new_load, self._stopping.is_set)
        reported: set[int] = set()
        for attempt in _with_retries(waiting[0].name):
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    loads = groups.load(waiting)
                else:  # An attempt that failed may have committed first.
                    loads = recovery.recovered_loads(self.stores, source.table_name, ahead.scratch(waiting[0]))
                for load in loads:
                    if load.load_id not in reported:
                        reported.add(load.load_id)
                        yield load
                if not reported and not self._stopping.is_set():
                    with telemetry.span("file", file=waiting[0].name, source=source.table_name) as span:
                        alone = span.describe(self._load(source, waiting, ahead))
                    yield alone

    def _new_load(self, source: Source, arrival: Arrival, digest: str) -> Load:
        load = Load(source.table_name, arrival.name, "loaded", content_sha256=digest, started_at=load_log.now())
        return replace(load, run_id=self.run_id, loaded_by=self.by)

    def _release_warehouse(self) -> None:
        self._slow.set()
        self.stores.warehouse.release()

    def _read(self, source: Source, arrival: Arrival, ahead: Lookahead) -> tuple[str, Staged | None]:
        """Returns the file's digest, and its rows unless it is known to be a duplicate."""
        if not ahead.is_ready_within(arrival, IDLE_SECONDS):
            self._release_warehouse()
        prefetched = ahead.take(arrival)
        if prefetched:
            return prefetched
        is_large = arrival.file.size > LARGE_FILE
        if is_large:
            self._release_warehouse()
        file = arrival.fetch(ahead.scratch(arrival))
        digest = file.sha256()
        if is_large and not self.force:  # The commit looks for a duplicate too. This only saves reading the file.
            with self.stores.warehouse.writing() as session:
                known = duplicates.original_of(session, source, digest)
            self._release_warehouse()
            if known and not duplicates.has_lost_bronze(self.stores.lake, known):
                return digest, None
        return digest, stage(source, file, digest, ahead.scratch(arrival))

    def _load(self, source: Source, waiting: Sequence[Arrival], ahead: Lookahead) -> Load | None:
        arrival = waiting[0]
        if not arrival.stat():
            return None  # Another run has taken it.
        started = load_log.now()
        note = None
        if isinstance(arrival, ChangedFile):
            if not reloading.is_pending(self.stores, arrival):
                return None
            with TemporaryDirectory(dir=ahead.scratch(arrival)) as scratch:
                note = reloading.take_back(self.stores, source, arrival, Path(scratch))
        with telemetry.span("read and validate") as span:
            digest, staged = self._read(source, arrival, ahead)
            span.describe(staged)
        if len(waiting) > 1:
            ahead.start(waiting[1])
        if arrival.stat() != arrival.file:
            raise Changed
        if staged and staged.seconds > PROGRESS_SECONDS:
            log.info("%s: %s read. Committing.", arrival.name, counted(staged.rows_read, "row"))
        load = replace(self._new_load(source, arrival, digest), started_at=started)
        force = self.force
        if isinstance(arrival, ChangedFile):  # Nobody asked for it, so it takes neither their name nor their `force`.
            load, force = replace(load, loaded_by=None), False
        load = transaction.commit(self.stores, source, arrival, load, staged, force, note)
        return archive.finish(self.stores, load, arrival, ahead.scratch(arrival))
