"""Makes a run's own process hold the run's lock, by which `dead_runs` knows that it is alive."""

import dagster as dg

from platform_assets.core.project import Project
from platform_assets.services import run_locks

# Under any other executor, a step's process ends before its run does.
IN_PROCESS_EXECUTORS = ("in_process", "execute_in_process_executor")

_held: list[run_locks.RunLock] = []


def hold_until_exit(project: Project, instance: dg.DagsterInstance, run_id: str) -> None:
    """No code of ours runs after a run's last event. So the lock is kept until the process ends or starts another run."""
    is_resumable = instance.run_monitoring_max_resume_run_attempts > 0  # Such a run outlives its process.
    if instance.is_ephemeral or is_resumable or run_locks.has_record(project, run_id):
        return
    for lock in list(_held):
        run = instance.get_run_by_id(lock.run_id)
        if run and run.is_finished:
            _held.remove(lock)
            lock.remove()
    _held.append(run_locks.hold(project, run_id))
