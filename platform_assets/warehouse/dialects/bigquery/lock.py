"""One writer at a time, by a lease in a table of one row.

BigQuery cannot detect that a client has died, so the lease runs out. Whoever has lost it cannot commit: a commit
changes the same row, and BigQuery lets only one transaction at a time change a table.
"""

import logging
import time
from contextlib import suppress

from platform_assets.core.errors import Dropped
from platform_assets.warehouse.dialects.bigquery.jobs import ERRORS, LOCK_LOST, Jobs, Statement, rows_of

log = logging.getLogger(__name__)

TABLE = "file_load_lock"
LEASE_MINUTES = 10
RENEW_SECONDS = 60
POLL_SECONDS = 5

_HOLD = (
    f"update {TABLE} set holder = ?, expires_at = timestamp_add(current_timestamp(), interval {LEASE_MINUTES} minute) "
    "where holder = ?"
)
_FREE = "(holder = '' or expires_at < current_timestamp())"


class Lock:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._holder, self._renewed = jobs, jobs.session(), 0.0
        self._release: Statement = (f"update {TABLE} set holder = '' where holder = ?", [self._holder])

    def acquire(self) -> None:
        if not self._jobs.fields(TABLE):  # The table comes with its row, so two loaders cannot each add one.
            create = f"create table if not exists {TABLE} as select '' as holder, current_timestamp() as expires_at"
            self._jobs.run((create, ()))
        while True:
            ((holder, free),) = rows_of(self._jobs.run((f"select holder, {_FREE} from {TABLE}", ())))
            if free and self._jobs.run((f"{_HOLD} and {_FREE}", [self._holder, holder])).num_dml_affected_rows:
                break
            log.info("Waiting for another loader to finish writing to the warehouse.")
            time.sleep(POLL_SECONDS)
        self._renewed = time.monotonic()
        if holder:  # The previous holder crashed, and its stages are still in its session.
            with suppress(*ERRORS):
                self._jobs.run(("call BQ.ABORT_SESSION(?)", [holder]))

    def renew(self, now: bool = False) -> None:
        if now or time.monotonic() - self._renewed > RENEW_SECONDS:
            if not self._jobs.run((_HOLD, [self._holder] * 2)).num_dml_affected_rows:
                raise Dropped(f"Nothing was written to BigQuery, because {LOCK_LOST}. Try again.")
            self._renewed = time.monotonic()

    def release_on_commit(self) -> list[Statement]:
        """Statements that fail a transaction unless the lease is still ours, and free the lease when it commits."""
        return [self._release, (f"assert @@row_count = 1 as '{LOCK_LOST}'", ())]

    def release(self) -> None:
        with suppress(*ERRORS):  # The lease runs out anyway.
            self._jobs.run(self._release)
