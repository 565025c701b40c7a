"""Runs the jobs in this process, on the project's Dagster instance, so that a command's runs show in the UI."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import dagster as dg
import duckdb

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs import build
from platform_assets.defs.catalog import sources_of
from platform_assets.defs.folders import Paths, lake_files
from platform_assets.defs.gmv import gold, monitors, serving, silver
from platform_assets.defs.gmv.rebuild import Rebuilt
from platform_assets.defs.gmv.served_copy import Proved
from platform_assets.defs.ingest import sensor, specs
from platform_assets.defs.ingest.assets import STEP
from platform_assets.defs.instance import open_instance
from platform_assets.defs.migration.specs import migration_at
from platform_assets.defs.steps import Outcomes
from platform_assets.gmv import history
from platform_assets.gmv.gold import Held, Publication
from platform_assets.gmv.lake import Lake, plain_errors
from platform_assets.gmv.monitors import Reading
from platform_assets.gmv.restating import Approval
from platform_assets.gmv.silver import Built
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.outcome import Outcome
from platform_assets.ingestion.sources import Source
from platform_assets.migration.runs import Run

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

    @cached_property
    def definitions(self) -> dg.Definitions:
        return build.build_definitions(self.project, self.outcomes)

    @cached_property
    def _files(self) -> dg.Definitions:
        """Without GMV, whose monitors Dagster would add to any run that selects a feed."""
        return build.ingest_definitions(self.project, self.sources, self.outcomes)

    @cached_property
    def _gmv(self) -> dg.Definitions:
        return build.gmv_definitions(self.project, self.sources, self.outcomes)

    def ingest(
        self, sources: Sequence[Source], files: Sequence[str] = (), force: bool = False, paths: Paths | None = None
    ) -> Outcome:
        config = {"files": list(files), "force": force, **(asdict(paths) if paths else {})}
        return self._run(
            self._files, sensor.JOB, (Outcome,), {STEP: {"config": config}}, selection=specs.keys_of(sources)
        )

    def undo(self, load_id: int) -> Load:
        return self._run(self._files, "undo_load", (Load,), {"take_back": {"config": {"load_id": load_id}}})

    def build_silver(self) -> Built:
        return self._run(self._gmv, silver.JOB, (Built,))

    def build_gold(self, through: date, approval: Approval | None = None) -> Publication | Held:
        with duckdb.connect() as connection:
            days = gold.days_due(Lake(self.project, connection, lake_files(self.project)), self.instance, through)
        # With nothing due the run still takes place: it reports a hold, or proves the published days again.
        kinds: tuple[type[Publication | Held], ...] = (Publication, Held)
        signed = (
            {"approve": approval.change_id, "approved_by": approval.by, "approval_reason": approval.reason}
            if approval
            else {}
        )
        return self._run(
            self._gmv, gold.JOB, kinds, {gold.STEP: {"config": signed}}, tags=gold.range_tags(days or [through])
        )

    def serve(self, repair: bool = False) -> Proved:
        return self._run(self._gmv, serving.JOB, (Proved,), {"serving__daily_gmv": {"config": {"repair": repair}}})

    def monitor(self) -> list[Reading]:
        return self._run(self._gmv, monitors.JOB, (list,))

    def rebuild(self) -> Rebuilt:
        return self._run(self._gmv, "rebuild_gmv", (Rebuilt,))

    def validate(self, config: Path, flags: Mapping[str, Any]) -> Run:
        migration = migration_at(self.project, config)
        definitions = build.migration_definitions(self.project, migration, self.outcomes)
        return self._run(definitions, migration.job, (Run,), {migration.step: {"config": dict(flags)}})

    def last_published_day(self) -> date | None:
        with duckdb.connect() as connection, plain_errors():
            days = history.published_days(Lake(self.project, connection, lake_files(self.project)))
        return max(*days, self.project.settings.gmv.start_date) if days else None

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
