"""Whether a sensor should wait for a run that is already doing its work."""

from datetime import UTC, datetime, timedelta

import dagster as dg

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
# A killed run stays "started" in Dagster. Past this age only a lock shows that a run is alive, and
# a second run would do no harm: it waits for that lock and then finds nothing left to do.
_BELIEVED_FOR = timedelta(minutes=2)


def is_running(instance: dg.DagsterInstance, *jobs: str) -> bool:
    recent = dg.RunsFilter(statuses=_UNFINISHED, updated_after=datetime.now(UTC) - _BELIEVED_FOR)
    return any(run.job_name in jobs for run in instance.get_runs(recent))
