"""Runs the jobs in this process, on the project's Dagster instance, so that a command's runs show in the UI."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import dagster as dg

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs import build, results
from platform_assets.defs.dead_runs import end_dead_runs
from platform_assets.defs.ingest import discard, specs
from platform_assets.defs.ingest.assets import FINISHED_LOAD, JOB, STEP
from platform_assets.defs.instance import open_instance
from platform_assets.defs.pull import assets as pulling
from platform_assets.defs.runs import LOCATION
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.ingestion.load.pull.outcome import PullOutcome
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import run_locks
from platform_assets.services.dlq.discard import Discarded
from platform_assets.services.folders import Paths
from platform_assets.services.load_first import FinishedLoad
from platform_assets.services.sources import sources_of

if TYPE_CHECKING:
    from platform_assets.metrics.gold.rebuild import Rebuilt
    from platform_assets.metrics.gold.restating import Approval
    from platform_assets.metrics.metric import SilverBuild
    from platform_assets.migration.run.record import Run
    from platform_assets.services.metrics.monitor import Monitored
    from platform_assets.services.metrics.publish import GoldBuild
    from platform_assets.services.metrics.serve import Served
    from platform_assets.services.retention import Pruning

T = TypeVar("T")


class Stopped(KeyboardInterrupt):
    """Dagster caught SIGINT or SIGTERM during a run."""

    def __init__(self, dagster_run_id: str) -> None:
        self.dagster_run_id = dagster_run_id
        self.validation: str | None = None  # The id of the validation that had begun.


def _was_stopped(run: dg.ExecuteInProcessResult) -> bool:
    errors = [event.step_failure_data.error for event in run.get_step_failure_events()]
    errors += [event.job_failure_data.error for event in run.all_events if event.is_job_failure]
    return any(
        error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt") for error in errors
    )


@dataclass(frozen=True)
class Launcher:
    """Imports and builds only the definitions that a job needs, when it is first run."""

    project: Project
    instance: dg.DagsterInstance
    sources: list[Source]
    _metrics: dict[str, dg.Definitions] = field(default_factory=dict)

    @cached_property
    def _files(self) -> dg.Definitions:
        """Without GMV, whose monitors Dagster would add to any run that selects a feed."""
        return build.runnable(self.project, build.ingest_definitions(self.project, self.sources))

    def _metric(self, name: str) -> dg.Definitions:
        from platform_assets.defs.metrics.definitions import metric_definitions
        from platform_assets.services.metrics.catalog import spec_of

        if name not in self._metrics:
            self._metrics[name] = dg.Definitions.merge(self._files, metric_definitions(spec_of(self.project, name)))
        return self._metrics[name]

    def ingest(
        self,
        sources: Sequence[Source],
        files: Sequence[str] = (),
        force: bool = False,
        paths: Paths | None = None,
        by: str | None = None,
        if_unchanged: str | None = None,
        finished: FinishedLoad | None = None,
    ) -> Outcome:
        """With `finished`, the run loads nothing, and records that load under its id."""
        config = {
            "files": list(files),
            "force": force,
            "by": by,
            "if_unchanged": if_unchanged,
            "wait_until_quiet": False,
            **(asdict(paths) if paths else {}),
        }
        lock, before = finished.lock if finished else None, FINISHED_LOAD.set(finished)
        try:
            return self._run(self._files, JOB, Outcome, {STEP: config}, selection=specs.keys_of(sources), lock=lock)
        finally:
            FINISHED_LOAD.reset(before)

    def pull(self, sources: Sequence[Source], full: bool = False) -> PullOutcome:
        config = {pulling.STEP: {"full": full}}
        return self._run(self._files, pulling.JOB, PullOutcome, config, selection=specs.keys_of(sources))

    def undo(self, load_id: int, by: str | None = None, reason: str = "", if_unchanged: str | None = None) -> Load:
        config = {"load_id": load_id, "by": by, "reason": reason, "if_unchanged": if_unchanged}
        return self._run(self._files, "undo_load", Load, {"take_back": config})

    def discard(self, config: Mapping[str, Any]) -> Discarded:
        return self._run(self._files, discard.JOB, Discarded, {discard.STEP: dict(config)})

    def build_silver(self, name: str = "gmv") -> "SilverBuild":
        from platform_assets.defs.metrics.names import Names
        from platform_assets.metrics.metric import SilverBuild

        return self._run(self._metric(name), Names(name).silver_job, SilverBuild)

    def build_gold(self, through: date, approval: "Approval | None" = None, name: str = "gmv") -> "GoldBuild":
        from platform_assets.defs.metrics import gold
        from platform_assets.defs.metrics.names import Names, step_of
        from platform_assets.services.metrics.catalog import open_metric
        from platform_assets.services.metrics.publish import GoldBuild

        names = Names(name)
        with open_metric(self.project, name) as metric:
            # With nothing due the run still takes place: it reports a hold, or proves the published days again.
            days = gold.days_due(metric, self.instance, through) or [through]
        config = {}
        if approval:
            config = {"approve": approval.change_id, "approved_by": approval.by, "approval_reason": approval.reason}
        configs = {step_of(names.gold): config}
        return self._run(self._metric(name), names.gold_job, GoldBuild, configs, tags=gold.range_tags(days))

    def serve(self, repair: bool = False, name: str = "gmv") -> "Served":
        from platform_assets.defs.metrics.names import Names, step_of
        from platform_assets.services.metrics.serve import Served

        names = Names(name)
        return self._run(self._metric(name), names.serving_job, Served, {step_of(names.serving): {"repair": repair}})

    def monitor(self, name: str = "gmv") -> "Monitored":
        from platform_assets.defs.metrics.names import Names
        from platform_assets.services.metrics.monitor import Monitored

        return self._run(self._metric(name), Names(name).monitor_job, Monitored)

    def rebuild(self, name: str = "gmv") -> "Rebuilt":
        from platform_assets.defs.metrics.names import Names
        from platform_assets.metrics.gold.rebuild import Rebuilt

        return self._run(self._metric(name), Names(name).rebuild_job, Rebuilt)

    def prune(self, dry_run: bool = False) -> "Pruning":
        from platform_assets.defs.retention import job as retention
        from platform_assets.services.retention import Pruning

        definitions = build.runnable(self.project, retention.retention_definitions())
        return self._run(definitions, retention.JOB, Pruning, {retention.STEP: {"dry_run": dry_run}})

    def validate(self, config: Path, flags: Mapping[str, Any]) -> "Run":
        """The file may lie anywhere, and an error in a source does not stand in its way."""
        from platform_assets.defs.migration.assets import migration_definitions
        from platform_assets.defs.migration.events import Begun, Validated
        from platform_assets.defs.migration.specs import migration_at
        from platform_assets.services.migration.validate import open_run_store

        migration = migration_at(self.project, config)
        definitions = build.runnable(self.project, migration_definitions(migration))
        try:
            validated = self._run(definitions, migration.job, Validated, {migration.step: dict(flags)})
        except Stopped as stopped:
            begun = results.read(self.instance, stopped.dagster_run_id, Begun)
            stopped.validation = begun.run_id if begun else None
            raise
        return open_run_store(self.project).read(validated.run_id)

    def _run(
        self,
        definitions: dg.Definitions,
        job: str,
        kind: type[T],
        configs: Mapping[str, Any] | None = None,
        tags: Mapping[str, str] | None = None,
        selection: Sequence[dg.AssetKey] | None = None,
        lock: run_locks.RunLock | None = None,
    ) -> T:
        """`configs` has each step's config, and `kind` is the type of the result that one of them reports."""
        ops = {step: {"config": config} for step, config in (configs or {}).items()}
        lock = lock or run_locks.hold(self.project, str(uuid.uuid4()))
        try:
            run = definitions.resolve_job_def(job).execute_in_process(
                run_config={"ops": ops, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                instance=self.instance,
                tags={**LOCATION, **(tags or {})},
                asset_selection=selection,
                raise_on_error=False,
                run_id=lock.run_id,
            )
            lock.remove()
        finally:
            lock.release()
        # An ingest that has committed its files reports them, even if the step then failed.
        result = results.read(self.instance, run.run_id, kind)
        if result is not None:
            return result
        if _was_stopped(run):
            raise Stopped(run.run_id)
        cause = "it was stopped"
        for event in run.get_step_failure_events()[:1]:
            failure = event.step_failure_data
            if failure.user_failure_data:
                raise CouldNotRun(failure.user_failure_data.description)
            if failure.error:
                cause = (failure.error.cause or failure.error).message.strip()
        raise CouldNotRun(f"Run {run.run_id} of {job} failed: {cause}\nThe Dagster UI has its log.")


@contextmanager
def open_launcher(
    project: Project, config: Path | None = None, sources: list[Source] | None = None
) -> Iterator[Launcher]:
    """With a migration's `config`, it can run just that. `sources` are all of the project's, if already read."""
    if sources is None:
        sources = [] if config else sources_of(project)
    with open_instance(project) as instance:
        end_dead_runs(project, instance)
        yield Launcher(project, instance, sources)
