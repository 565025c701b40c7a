"""The way in: starts a validation or resumes one with a decision, under the run's lock, and stores its outcome."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.migration.config.loading import name_of
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.reports import report_files
from platform_assets.migration.run import gates, sign_off
from platform_assets.migration.run.attempts import Attempt
from platform_assets.migration.run.go_live import why_not_live
from platform_assets.migration.run.planning import plan
from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.migration.run.record import Request, Run
from platform_assets.migration.run.run_store import RECORD, RunStore
from platform_assets.migration.run.setup import adviser_of, config_of, record_fields
from platform_assets.migration.run.stages import Checker
from platform_assets.migration.snapshot.access import check_access
from platform_assets.storage.locks import distributed_lock, is_locked

__all__ = ["Validation", "config_of", "why_not_live"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validation:
    project: Project
    run_store: RunStore
    dagster_run_id: str | None = None

    def lock(self, run_id: str) -> AbstractContextManager[Path]:
        return distributed_lock(self.project, f"migration-{self.run_store.folder(run_id).name}")

    def own_run(self, run_id: str, config: str | Path) -> Run | None:
        """The stored run, if this Dagster run wrote it. That happens when a step restarts after its worker died."""
        with suppress(ConfigError, CouldNotRun):
            if self.dagster_run_id and self.run_store.file(run_id, RECORD).exists():
                run, name = self.run_store.read(run_id), name_of(Path(config), self.project.root)
                return run if (run.dagster_run_id, run.request.config) == (self.dagster_run_id, name) else None
        return None

    @contextmanager
    def starting(self, request: Request, run_id: str | None = None) -> Iterator[tuple[Attempt, Path]]:
        """Opens a new run and holds its lock. Yields the attempt and a scratch folder."""
        request = request.model_copy(update={"config": name_of(Path(request.config), self.project.root)})
        config = config_of(self.project, request)
        for warning in config.warnings:
            log.warning("%s", warning)
        adviser = adviser_of(self.project, config, request)
        planned = plan(config, request, adviser)
        check_access(config, [config.by_label[name] for name in planned.tables])
        for owner, temp_file in self.run_store.temp_files():
            if not is_locked(self.project, f"migration-{owner}"):
                temp_file.unlink(missing_ok=True)
        run_id = run_id or self.run_store.new_id()
        with self.lock(run_id) as scratch:
            archived = None if self.own_run(run_id, request.config) else self.run_store.archive(run_id)
            if archived:
                log.warning("There was a run %s already. Its record is now in %s.", run_id, archived)
            run = Run(
                run_id=run_id, request=request, plan=planned, started_at=datetime.now(UTC), **record_fields(config)
            )
            run.dagster_run_id = self.dagster_run_id
            self.run_store.save(run)
            yield self._attempt(config, run, adviser), scratch

    @contextmanager
    def resuming(
        self, run_id: str, verdict: sign_off.Verdict, by: str, reason: str, flags: Mapping[str, Any]
    ) -> Iterator[tuple[Attempt, Path]]:
        """Like `starting`, for a run that awaits a decision. `flags` override those that it was started with."""
        by, reason = by.strip(), reason.strip()
        if not by:
            raise ConfigError("A decision is recorded with who made it. Give --approved-by, or approved_by in Dagster.")
        seen = self.run_store.read(run_id)
        was_unreported = self._previous_runs(seen).is_unreported(seen)
        with self.lock(run_id) as scratch:
            run = self.run_store.read(run_id)
            # The last decision may have led to new findings, which whoever gives this one has not been shown.
            if was_unreported or (len(run.decisions), run.digest) != (len(seen.decisions), seen.digest):
                yield self._after_repeated_decision(run, verdict, by, reason), scratch
            else:
                yield self._after_new_decision(run, verdict, by, reason, flags), scratch

    def _after_repeated_decision(self, run: Run, verdict: sign_off.Verdict, by: str, reason: str) -> Attempt:
        if self._previous_runs(run).is_unreported(run):
            self.record(run)
        sign_off.require_repeat(run, verdict, by, reason)
        run.dagster_run_id = self.dagster_run_id
        return Attempt(run=run)

    def _after_new_decision(
        self, run: Run, verdict: sign_off.Verdict, by: str, reason: str, flags: Mapping[str, Any]
    ) -> Attempt:
        sign_off.require_open(run)
        report_files.refuse_newer(self.run_store, run)
        run.request = sign_off.resumed_request(run, flags, self.project.root)
        self.run_store.share(run.run_id)
        sign_off.add_decision(run, verdict, by, reason)
        if verdict == "rejected":  # A rejection needs no database and no config.
            run.state, run.dagster_run_id = "rejected", self.dagster_run_id
            return Attempt(run=run)
        config = config_of(self.project, run.request)
        adviser = adviser_of(self.project, config, run.request)
        sign_off.update_fingerprints(run, config)
        # Every check runs again under a new config, or if a later run may have seen what this one's stages did not.
        if config.fingerprint != run.config_fingerprint or self._previous_runs(run).latest() != run.run_id:
            planned = plan(config, run.request, adviser)
            run = run.model_copy(update={"plan": planned, "results": [], "tables": {}, **record_fields(config)})
        check_access(config, [config.by_label[name] for name in run.plan.tables])
        return self._attempt(config, run, adviser)

    def _previous_runs(self, run: Run) -> PreviousRuns:
        return PreviousRuns.of(self.project, run.request.config)

    def _attempt(self, config: Config, run: Run, adviser: Adviser) -> Attempt:
        previous = self._previous_runs(run)
        previous.begin(run.run_id)
        run.llm_notes = [*run.llm_notes, *adviser.notes]
        return Attempt.at(run, previous.earlier_rows(config, run))

    def config_for(self, run: Run) -> Config:
        config = config_of(self.project, run.request)
        if config.fingerprint != run.config_fingerprint:
            raise ConfigError(
                f"{self.project.root / run.request.config} is not the config that {run.run_id} began with. "
                "Run it again, with the same file and variables on every machine."
            )
        return config

    def checker(self, config: Config, attempt: Attempt, scratch: Path) -> Checker:
        memory_mb = self.project.settings.migration.memory_mb
        return Checker(config, attempt.run, scratch, scratch / "kept", memory_mb, attempt.earlier_rows)

    def finish(self, attempt: Attempt, scratch: Path) -> Run:
        """Runs the checks in this process. The record changes only at the end, so an interrupted resume can be repeated."""
        run = attempt.run
        if run.state != "rejected":
            config = self.config_for(run)
            checker = self.checker(config, attempt, scratch)
            self.run_stages(config, attempt, lambda stage: checker.check(attempt.wanted(stage)))
            self.run_store.add_table_files(run.run_id, checker.output)
        return self.record(run)

    def run_stages(self, config: Config, attempt: Attempt, check: Callable[[int], None]) -> Run:
        """`check` adds a stage's results to the run."""
        run = attempt.run
        adviser = adviser_of(self.project, config, run.request)
        gates.lead_through(run, check, adviser)
        sign_off.require_tables_read(run)
        self._previous_runs(run).remember_sizes(config, run)
        run.explanation = adviser.explanation(run)
        run.llm_notes = list(dict.fromkeys([*run.llm_notes, *adviser.notes]))
        run.duration_ms += max(0, round((datetime.now(UTC) - attempt.began).total_seconds() * 1000))
        run.dagster_run_id = self.dagster_run_id
        return run

    def record(self, run: Run) -> Run:
        """Stores the run, and writes its reports."""
        previous = self._previous_runs(run)
        previous.set_unreported(run, True)
        self.run_store.save(run)
        self.run_store.remove_unreferenced_files(run)
        if not run.request.skip_reports:
            report_files.write(self.run_store, run)
        previous.set_unreported(run, False)
        return run
