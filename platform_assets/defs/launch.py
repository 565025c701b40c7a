"""Runs the jobs in this process, on the project's Dagster instance, so that a command's runs show in the UI."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import dagster as dg

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs import build
from platform_assets.defs.ingest import sensor, specs
from platform_assets.defs.ingest.assets import STEP
from platform_assets.defs.instance import open_instance
from platform_assets.defs.metrics import gold
from platform_assets.defs.metrics.names import Names, step_of
from platform_assets.defs.migration.specs import migration_at
from platform_assets.defs.steps import Outcomes
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.gold.publish import Held, Publication
from platform_assets.metrics.gold.rebuild import Rebuilt
from platform_assets.metrics.gold.restating import Approval
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.metric import SilverBuild
from platform_assets.metrics.monitors.observation import Observation
from platform_assets.migration.run.record import Run
from platform_assets.services.folders import Paths
from platform_assets.services.metrics.opening import open_metric, spec_of
from platform_assets.services.metrics.serve import Served
from platform_assets.services.sources import sources_of

T = TypeVar("T")

# The UI lists a run under its job only if the run names the code location, as workspace.yaml does.
_LOCATION = {".dagster/repository": "__repository__@platform_assets"}


@dataclass(frozen=True)
class Launcher:
    """Builds only the definitions that a job needs, when it is first run."""

    project: Project
    instance: dg.DagsterInstance
    sources: list[Source]
    outcomes: Outcomes = field(default_factory=Outcomes)
    _metrics: dict[str, dg.Definitions] = field(default_factory=dict)

    @cached_property
    def definitions(self) -> dg.Definitions:
        return build.build_definitions(self.project, self.outcomes)

    @cached_property
    def _files(self) -> dg.Definitions:
        """Without GMV, whose monitors Dagster would add to any run that selects a feed."""
        return build.ingest_definitions(self.project, self.sources, self.outcomes)

    def _metric(self, name: str) -> dg.Definitions:
        if name not in self._metrics:
            spec = spec_of(self.project, name)
            self._metrics[name] = build.one_metric_definitions(self.project, self.sources, spec, self.outcomes)
        return self._metrics[name]

    def ingest(
        self, sources: Sequence[Source], files: Sequence[str] = (), force: bool = False, paths: Paths | None = None
    ) -> Outcome:
        config = {"files": list(files), "force": force, **(asdict(paths) if paths else {})}
        return self._run(
            self._files, sensor.JOB, (Outcome,), {STEP: {"config": config}}, selection=specs.keys_of(sources)
        )

    def undo(self, load_id: int) -> Load:
        return self._run(self._files, "undo_load", (Load,), {"take_back": {"config": {"load_id": load_id}}})

    def build_silver(self, name: str = "gmv") -> SilverBuild:
        return self._run(self._metric(name), Names(name).silver_job, (SilverBuild,))

    def build_gold(self, through: date, approval: Approval | None = None, name: str = "gmv") -> Publication | Held:
        names = Names(name)
        with open_metric(self.project, name) as metric:
            # With nothing due the run still takes place: it reports a hold, or proves the published days again.
            days = gold.days_due(metric, self.instance, through) or [through]
        config = {}
        if approval:
            config = {"approve": approval.change_id, "approved_by": approval.by, "approval_reason": approval.reason}
        kinds: tuple[type[Publication | Held], ...] = (Publication, Held)
        ops = {step_of(names.gold): {"config": config}}
        return self._run(self._metric(name), names.gold_job, kinds, ops, tags=gold.range_tags(days))

    def serve(self, repair: bool = False, name: str = "gmv") -> Served:
        ops = {step_of(Names(name).serving): {"config": {"repair": repair}}}
        return self._run(self._metric(name), Names(name).serving_job, (Served,), ops)

    def monitor(self, name: str = "gmv") -> list[Observation]:
        return self._run(self._metric(name), Names(name).monitor_job, (list,))

    def rebuild(self, name: str = "gmv") -> Rebuilt:
        return self._run(self._metric(name), Names(name).rebuild_job, (Rebuilt,))

    def validate(self, config: Path, flags: Mapping[str, Any]) -> Run:
        migration = migration_at(self.project, config)
        definitions = build.migration_definitions(self.project, migration, self.outcomes)
        return self._run(definitions, migration.job, (Run,), {migration.step: {"config": dict(flags)}})

    def last_published_day(self, name: str = "gmv") -> date | None:
        with open_metric(self.project, name) as metric:
            days = read_history(metric.lake).published
            return max(*days, metric.spec.calendar.start_date) if days else None

    def _run(
        self,
        definitions: dg.Definitions,
        job: str,
        kinds: tuple[type[T], ...],
        ops: Mapping[str, Any] | None = None,
        tags: Mapping[str, str] | None = None,
        selection: Sequence[dg.AssetKey] | None = None,
    ) -> T:
        self.outcomes.found.clear()
        result = definitions.resolve_job_def(job).execute_in_process(
            run_config={"ops": ops or {}, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=self.instance,
            tags={**_LOCATION, **(tags or {})},
            asset_selection=selection,
            raise_on_error=False,
        )
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        for found in self.outcomes.found:
            # An ingest that has committed its files reports them, even if telling Dagster then failed.
            if isinstance(found, kinds):
                return found
            if isinstance(found, Exception):
                raise found
        cause = next(((error.cause or error).message.strip() for error in errors if error), "it was stopped")
        raise CouldNotRun(f"Run {result.run_id} of {job} failed: {cause}\nThe Dagster UI has its log.")


@contextmanager
def open_launcher(
    project: Project, config: Path | None = None, sources: list[Source] | None = None
) -> Iterator[Launcher]:
    """With a migration's `config`, it can run just that. `sources` are all of the project's, if already read."""
    if sources is None:
        sources = [] if config else sources_of(project)
    with open_instance(project) as instance:
        yield Launcher(project, instance, sources)
