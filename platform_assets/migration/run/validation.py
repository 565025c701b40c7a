"""The way in: starts a validation or resumes one, under the run's lock, and stores its outcome."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.migration.config.families import FAMILIES, STAGES
from platform_assets.migration.config.loading import name_of
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.reports import report_files
from platform_assets.migration.run import decision_tokens, gates, recheck, sign_off
from platform_assets.migration.run.attempts import Attempt, StageResults
from platform_assets.migration.run.checkpoints import Checkpoints, note_carried_over
from platform_assets.migration.run.go_live import why_not_live
from platform_assets.migration.run.planning import plan
from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.migration.run.record import Plan, Request, Run
from platform_assets.migration.run.rule_runner import raise_if_interrupt
from platform_assets.migration.run.run_store import RECORD, RunStore
from platform_assets.migration.run.setup import adviser_of, config_of, record_fields
from platform_assets.migration.run.stages import Checker
from platform_assets.migration.snapshot.reading.access import check_access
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
        if run_id and run_id == request.recheck:
            raise ConfigError(f"A recheck reads the record of {run_id}, so it needs another --run-id.")
        config = config_of(self.project, request)
        for warning in config.warnings:
            log.warning("%s", warning)
        adviser = adviser_of(self.project, config, request)
        planned = self._plan(config, request, adviser)
        tables = config.by_label
        check_access(config, [tables[name] for name in planned.tables])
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
            yield self._begun(config, Attempt(run=run), adviser), scratch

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

    @contextmanager
    def continuing(self, run_id: str, flags: Mapping[str, Any]) -> Iterator[tuple[Attempt, Path]]:
        """Like `starting`, for a run that was interrupted, or that ended with checks that could not run."""
        self.run_store.read(run_id)  # An id that no run has gets no lock.
        with self.lock(run_id) as scratch:
            run = self.run_store.read(run_id)
            sign_off.require_unfinished(run)
            report_files.refuse_newer(self.run_store, run)
            run.request = sign_off.resumed_request(run, flags, self.project.root)
            self.run_store.share(run_id)
            attempt = self._resumed(run, Attempt.retrying if run.errors else Attempt.at)
            if run.state == "running":
                attempt.run.dagster_run_id = self.dagster_run_id
                self.run_store.save(attempt.run)
            attempt.finished = Checkpoints(self.run_store, attempt.run).load(attempt.due(self.config_for(attempt.run)))
            if attempt.finished:
                log.info("Going on from %s.", counted(len(attempt.finished), "finished table"))
            yield attempt, scratch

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
        # The console writes on this machine, even if the record is in a shared lake.
        authenticated = decision_tokens.is_authenticated(RunStore(self.project).folder(run.run_id), verdict, by, reason)
        sign_off.add_decision(run, verdict, by, reason, authenticated)
        if verdict == "rejected":  # A rejection needs no database and no config.
            run.state, run.dagster_run_id = "rejected", self.dagster_run_id
            return Attempt(run=run)
        return self._resumed(run, partial(Attempt.at, reread=run.plan.tables if run.state == "paused" else ()))

    def _resumed(self, run: Run, keeping_results: Callable[[Run], Attempt]) -> Attempt:
        """Every check runs again under a new config, after a later run, or if this release has a family more."""
        config, previous = config_of(self.project, run.request), self._previous_runs(run)
        adviser = adviser_of(self.project, config, run.request)
        sign_off.update_fingerprints(run, config)
        known_families = {*run.plan.families, *run.plan.left_out, *run.plan.switched_off}
        lacks_a_family = not run.request.recheck and not known_families >= set(FAMILIES)
        is_outdated = config.fingerprint != run.config_fingerprint or lacks_a_family
        is_overtaken = previous.is_overtaken(run)
        if is_outdated or is_overtaken:
            if run.state == "running" or run.errors:
                why = "The config or its checks have changed" if is_outdated else "A later run exists"
                log.info("%s, so every table is checked again.", why)
            self.run_store.remove_unreferenced_files(run)
            planned = self._plan(config, run.request, adviser)
            attempt = Attempt.from_scratch(run.model_copy(update={"plan": planned, **record_fields(config)}))
        else:
            attempt = keeping_results(run)
        tables = config.by_label
        check_access(config, [tables[name] for name in attempt.run.plan.tables])
        previous.set_overtaken(run, is_overtaken and run.state != "running")  # One that never ended has no results.
        return self._begun(config, attempt, adviser)

    def _plan(self, config: Config, request: Request, adviser: Adviser) -> Plan:
        planned = plan(config, request, adviser)
        return recheck.narrowed(planned, config, self.run_store.read(request.recheck)) if request.recheck else planned

    def _previous_runs(self, run: Run) -> PreviousRuns:
        return PreviousRuns.of(self.project, run.request.config)

    def _begun(self, config: Config, attempt: Attempt, adviser: Adviser) -> Attempt:
        run, previous = attempt.run, self._previous_runs(attempt.run)
        previous.begin(run.run_id)
        run.llm_notes = [*run.llm_notes, *adviser.notes]
        attempt.earlier_rows = previous.earlier_rows(config, run)
        return attempt

    def config_for(self, run: Run) -> Config:
        config = config_of(self.project, run.request)
        if config.fingerprint != run.config_fingerprint:
            raise ConfigError(
                f"{self.project.root / run.request.config} is not the config that {run.run_id} began with. "
                "Run it again, with the same file and variables on every machine."
            )
        return config

    def finish(self, attempt: Attempt, scratch: Path) -> Run:
        """Runs the checks in this process. The record changes only at the end, so an interrupted resume can be repeated."""
        if attempt.run.state != "rejected":
            config = self.config_for(attempt.run)
            self.apply_gates(config, attempt, self.check(config, attempt, scratch))
        return self.record(attempt.run)

    def check(
        self, config: Config, attempt: Attempt, scratch: Path, is_assigned: Callable[[str], bool] = lambda table: True
    ) -> dict[str, list[StageResults]]:
        """What each stage finds in each table. A table's files and its checkpoint are stored as soon as it ends."""
        run, found = attempt.run, {}
        due = {
            name: schedule
            for name, schedule in attempt.due(config).items()
            if is_assigned(name) and name not in attempt.finished
        }
        memory_mb = self.project.settings.migration.memory_mb
        keys = recheck.earlier_differences(self.run_store, run)
        checker = Checker(config, attempt, scratch, scratch / "kept", memory_mb, keys, partial(_log_stage, run))
        try:
            with closing(checker.check(due)) as tables:
                for table in tables:
                    self.run_store.add_table_files(run.run_id, checker.output)
                    if not run.request.no_checkpoint:
                        Checkpoints(self.run_store, run).save(table, due[table.name])
                    found[table.name] = table.stages
        except RuntimeError as error:
            raise_if_interrupt(error)
            raise
        return found

    def apply_gates(self, config: Config, attempt: Attempt, found: Mapping[str, Sequence[StageResults]]) -> Run:
        run = attempt.run
        adviser = adviser_of(self.project, config, run.request)
        gates.lead_through(run, attempt.due(config), {**found, **attempt.finished}, adviser)
        note_carried_over(run)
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
        previous.set_overtaken(run, False)
        self.run_store.remove_unreferenced_files(run)
        if not run.request.skip_reports:
            report_files.write(self.run_store, run)
        previous.set_unreported(run, False)
        return run


def _log_stage(run: Run, stage: int) -> None:
    """The console reads a run's progress from these lines."""
    planned = [family for family in STAGES[stage - 1] if family in run.plan.families]
    if planned:
        log.info("Stage %d: %s.", stage, ", ".join(planned))
