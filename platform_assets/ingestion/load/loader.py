"""Loads files: each source's in order, and different sources side by side."""

import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun, is_transient
from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import archive, duplicates, recovery, transaction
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

SIDE_BY_SIDE = 4
# Reading a file this large takes long enough that others should have the warehouse meanwhile.
LARGE_FILE = 2**20

ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.5


def _patiently(what: str) -> Retrying:
    """A fault of the data is an outcome and no exception, so it is never tried again."""

    def tell(state: RetryCallState) -> None:
        cause = state.outcome and state.outcome.exception()
        log.warning("%s: %s. Trying again in %g s.", what, str(cause).rstrip("."), state.upcoming_sleep)

    return Retrying(
        retry=retry_if_exception(is_transient),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_BACKOFF_SECONDS),
        before_sleep=tell,
        reraise=True,
    )


@dataclass
class Loader:
    stores: Stores
    run_id: str | None = None
    force: bool = False
    _stopping: threading.Event = field(default_factory=threading.Event)
    _slow: threading.Event = field(default_factory=threading.Event)  # Some source has had to wait, or to read for long.

    def load(self, sources: Sequence[Source], batches: Mapping[str, Sequence[Arrival]]) -> Outcome:
        outcome = Outcome()
        names = {*batches, *recovery.interrupted(self.stores)}
        if not (busy := [source for source in sources if source.table_name in names]):
            return outcome
        _patiently("The load log")(transaction.prepare, self.stores)
        pool, load_all = ThreadPoolExecutor(SIDE_BY_SIDE), telemetry.in_current_span(self._load_all)
        try:
            loading = [pool.submit(load_all, each, batches.get(each.table_name, []), outcome) for each in busy]
            wait(loading, return_when=FIRST_EXCEPTION)
        finally:  # A signal does not wait for a file, which a silent server could hold for ever.
            self._stopping.set()
            pool.shutdown(wait=False)
        wait(loading)
        self.stores.warehouse.release()
        for each in loading:
            each.result()
        outcome.loads.sort(key=lambda load: load.load_id)
        return outcome

    def _load_all(self, source: Source, arrivals: Sequence[Arrival], outcome: Outcome) -> None:
        def report(load: Load | None) -> None:
            if load:
                outcome.loads.append(load)

        waiting = list(reversed(arrivals))
        try:
            # Waiting for a turn with the warehouse in hand could block the run that has that turn.
            name = source_lock(source.table_name)
            with (
                distributed_lock(self.stores.project, name, self._step_aside) as own,
                looking_ahead(source, own) as ahead,
            ):
                report(_patiently(source.table_name)(recovery.recover, self.stores, source.table_name, own))
                while waiting and not self._stopping.is_set():
                    arrival, following = waiting[-1], waiting[-2] if len(waiting) > 1 else None
                    for attempt in _patiently(arrival.name):
                        with attempt, telemetry.span("file", file=arrival.name, source=source.table_name) as span:
                            # An attempt that failed may have committed first.
                            again = attempt.retry_state.attempt_number > 1
                            done = recovery.recover(self.stores, source.table_name, ahead.scratch) if again else None
                            report(span.describe(done or self._load(source, arrival, following, ahead)))
                    waiting.pop()
                    ahead.advance()
        except (CouldNotRun, OSError) as error:
            # Later files of this source wait too, or they would commit out of order.
            later = f", as {'does' if len(waiting) == 2 else 'do'} {counted(len(waiting) - 1, 'later file')}"
            stays = f"{waiting[-1].name} stays where it is{later * (len(waiting) > 1)}. " if waiting else ""
            outcome.errors.append(f"{stays}{error}")
        finally:
            # Opening it again costs more than a small file, so the next source gets it unless that may be long in coming.
            if self._slow.is_set():
                self.stores.warehouse.release()

    def _step_aside(self) -> None:
        self._slow.set()
        self.stores.warehouse.release()

    def _read(self, source: Source, arrival: Arrival, ahead: Lookahead) -> tuple[str, Staged | None]:
        """The file's digest, and its rows unless it is known to be a duplicate."""
        if read := ahead.take():
            return read
        if large := arrival.file.size > LARGE_FILE:
            self._step_aside()
        digest = (file := arrival.fetch(ahead.scratch)).sha256()
        if large and not self.force:  # The commit looks for a duplicate too. This only spares the reading.
            with self.stores.warehouse.writing() as session:
                known = duplicates.original_of(session, source, digest)
            self._step_aside()
            if known and not duplicates.has_lost_bronze(self.stores.lake, known):
                return digest, None
        return digest, stage(source, file, digest, ahead.scratch)

    def _load(self, source: Source, arrival: Arrival, following: Arrival | None, ahead: Lookahead) -> Load | None:
        if not arrival.now():
            return None  # Another run has taken it.
        started = load_log.now()
        with telemetry.span("read and validate") as span:
            digest, staged = self._read(source, arrival, ahead)
            span.describe(staged)
        if following and following.file.size <= LARGE_FILE:
            ahead.start(following)
        if arrival.now() != arrival.file:
            raise Changed
        if staged and staged.seconds > PROGRESS_SECONDS:
            log.info("%s: %s read. Committing.", arrival.name, counted(staged.rows_read, "row"))
        load = Load(
            source.table_name, arrival.name, "loaded", content_sha256=digest, run_id=self.run_id, started_at=started
        )
        load = transaction.commit(self.stores, source, arrival, load, staged, self.force)
        return archive.finish(self.stores, load, arrival.location, arrival.version, ahead.scratch)
