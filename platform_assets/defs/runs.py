"""When a sensor should start a run: not beside one that is doing the same work, and ever less often if it fails."""

import hashlib
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from platform_assets.core.retries import backoff_seconds

LONGEST_RETRY_SECONDS = 15 * 60
LOCATION_NAME = "platform_assets"
# The UI lists a run under its job only if the run names the code location, as workspace.yaml does.
LOCATION = {".dagster/repository": f"__repository__@{LOCATION_NAME}"}

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
# A run that died on another machine stays "started". Past this age only a lock shows that a run is alive, and
# a second run would do no harm: it waits for that lock and then finds nothing left to do.
_BELIEVED_FOR = timedelta(minutes=2)


def is_running(instance: dg.DagsterInstance, *jobs: str, assets: Collection[dg.AssetKey] = ()) -> bool:
    """Whether a run of these jobs, or of any of these assets, is under way.

    A backfill and the UI's Materialize run under the name `__ASSET_JOB`, so only their selection tells what they do.
    """

    def does_the_work(run: dg.DagsterRun) -> bool:
        if run.job_name.startswith("__ASSET_JOB") and run.asset_selection is None and not run.asset_check_selection:
            return bool(assets)  # It has selected everything.
        return run.job_name in jobs or not {*assets}.isdisjoint(run.asset_selection or ())

    recent = dg.RunsFilter(statuses=_UNFINISHED, updated_after=datetime.now(UTC) - _BELIEVED_FOR)
    return any(map(does_the_work, instance.get_runs(recent)))


def digest_of(state: object) -> str:
    """Short enough for a cursor."""
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


class Attempts(BaseModel):
    """Part of a sensor's cursor."""

    work: str = ""
    made: int = 0
    retry_at: float = 0
    key: str = ""

    def next_key(self, work: object, now: float, instance: dg.DagsterInstance | None = None) -> str | None:
        """A key for a run that does this work. None while the same work, already tried, waits for its next try."""
        digest = digest_of(work)
        if digest != self.work:
            self.work, self.made = digest, 0
        elif now < self.retry_at and not (instance and self._first_try_died(instance)):
            return None
        self.retry_at = now + backoff_seconds(self.made, LONGEST_RETRY_SECONDS)
        self.made += 1
        # Dagster never launches one key twice, and the same files may come again on another day.
        self.key = f"{digest}-try-{self.made}-at-{now:.0f}"
        return self.key

    def _first_try_died(self, instance: dg.DagsterInstance) -> bool:
        """Later tries wait as usual, since it may be the work itself that kills them."""
        died = dg.RunsFilter(tags={"dagster/run_key": self.key, "dagster/failure_reason": "UNEXPECTED_TERMINATION"})
        return self.made == 1 and bool(instance.get_run_ids(died, limit=1))
