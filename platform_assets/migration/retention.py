"""Deletes old validations with their differences and reports, but none that a go-live or a sign-off rests on."""

from collections.abc import Collection
from datetime import datetime

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.retention import Pruned
from platform_assets.migration.reports import report_files
from platform_assets.migration.run.previous_runs import latest_run_ids
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RunStore
from platform_assets.migration.run.validation import Validation


def prune_runs(project: Project, run_store: RunStore, before: datetime, dry_run: bool) -> Pruned:
    """A run's age is that of the last write to its record."""
    pruned, configs_seen, rechecked = Pruned(), set[str](), set[str | None]()
    for run_id, (modified_ns, _) in run_store.versions().items():
        is_old = modified_ns / 1e9 < before.timestamp()
        try:
            run = run_store.read(run_id)
        except CouldNotRun:
            if is_old:
                pruned.keep("cannot be read")
            continue
        # The state store may have been lost, so the newest record of each config counts as its latest too.
        is_newest = run.request.config not in configs_seen
        configs_seen.add(run.request.config)
        if not is_old:
            rechecked.add(run.request.recheck)
            continue
        with Validation(project, run_store).lock(run_id):
            reason = _why_kept(run, {run_id} if is_newest else latest_run_ids(project), rechecked)
            if reason:
                rechecked.add(run.request.recheck)
                pruned.keep(reason)
            elif run_store.read(run_id) == run:  # Or else it has just been resumed.
                pruned.removed += 1
                if not dry_run:
                    report_files.remove(run_store, run)
                    run_store.remove(run_id)
    return pruned


def _why_kept(run: Run, latest: Collection[str], rechecked: Collection[str | None]) -> str | None:
    if run.run_id in latest:
        return "are the latest of their config"
    if run.run_id in rechecked:  # A recheck reads this run's differences, as it runs and when it is resumed.
        return "have a recheck that is kept"
    if run.decisions:
        return "have a sign-off"
    return "have their reports in a folder of yours" if run.request.report_dir else None
