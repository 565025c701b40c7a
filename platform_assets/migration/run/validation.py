"""Starts a validation, or resumes one with a decision, and leads it through the stages and their gates."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.migration.config.families import STAGES
from platform_assets.migration.config.loading import load, name_of
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.llm.client import Model
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.repair.dialects import DIALECTS
from platform_assets.migration.reports import report_files
from platform_assets.migration.run import gates
from platform_assets.migration.run.attempts import Attempt
from platform_assets.migration.run.planning import plan
from platform_assets.migration.run.previous_runs import History
from platform_assets.migration.run.record import Decision, Request, Run
from platform_assets.migration.run.run_store import RECORD, RunStore
from platform_assets.migration.run.stages import Checker
from platform_assets.migration.snapshot.access import check_access
from platform_assets.storage.full_disk import is_full
from platform_assets.storage.locks import distributed_lock, is_locked

log = logging.getLogger(__name__)


def _variables(project: Project, request: Request) -> Mapping[str, str]:
    return Project.open(project.root, request.env).variables if request.env else project.variables


def config_of(project: Project, request: Request) -> Config:
    return load(project.root / request.config, _variables(project, request), request.target_schema, project.root)


@dataclass(frozen=True)
class Validation:
    project: Project
    run_store: RunStore
    dagster_run_id: str | None = None

    def lock(self, run_id: str) -> AbstractContextManager[Path]:
        return distributed_lock(self.project, f"migration-{self.run_store.folder(run_id).name}")

    def own_run(self, run_id: str, config: str | Path) -> Run | None:
        """The record, if this Dagster run wrote it: a step starts again when its worker dies."""
        with suppress(ConfigError, CouldNotRun):
            if self.dagster_run_id and self.run_store.file(run_id, RECORD).exists():
                run, name = self.run_store.read(run_id), name_of(Path(config), self.project.root)
                return run if (run.dagster_run_id, run.request.config) == (self.dagster_run_id, name) else None
        return None

    @contextmanager
    def starting(self, request: Request, run_id: str | None = None) -> Iterator[tuple[Attempt, Path]]:
        """Holds the run's turn, and gives its scratch folder too."""
        request = request.model_copy(update={"config": name_of(Path(request.config), self.project.root)})
        config = config_of(self.project, request)
        for warning in config.warnings:
            log.warning("%s", warning)
        planned = plan(config, request, adviser := self._adviser(config, request))
        check_access(config, map(config.by_label.__getitem__, planned.tables))
        for owner, draft in self.run_store.drafts():
            if not is_locked(self.project, f"migration-{owner}"):
                draft.unlink(missing_ok=True)
        with self.lock(run_id := run_id or self.run_store.new_id()) as scratch:
            if not self.own_run(run_id, request.config) and (kept := self.run_store.set_aside(run_id)):
                log.warning("There was a run %s already. Its record is now in %s.", run_id, kept)
            run = Run(run_id=run_id, request=request, plan=planned, started_at=datetime.now(UTC), **_about(config))
            run.dagster_run_id = self.dagster_run_id
            self.run_store.save(run)
            yield self._attempt(config, run, adviser), scratch

    @contextmanager
    def resuming(
        self, run_id: str, verdict: Literal["approved", "rejected"], by: str, reason: str, flags: Mapping[str, Any]
    ) -> Iterator[tuple[Attempt, Path]]:
        """`flags` take the place of those that the run was started with."""
        if not by.strip():
            raise ConfigError("A decision is recorded with who made it. Give --approved-by, or approved_by in Dagster.")
        known = self.run_store.read(run_id)
        unreported = _history(self.project, known.request.config).is_unreported(known)
        with self.lock(run_id) as scratch:
            run, root = self.run_store.read(run_id), self.project.root
            # The last decision may have led to new findings, which whoever gives this one has not been shown.
            if unreported or (len(run.decisions), run.digest) != (len(known.decisions), known.digest):
                yield self._repeated(run, (verdict, by.strip(), reason.strip())), scratch
                return
            self._require_open(run)
            report_files.refuse_newer(self.run_store, run)
            if (flags := dict(flags)).pop("findings_digest", run.digest) != run.digest:
                raise ConfigError(
                    f"The findings of {run_id} are no longer those that were shown. Read its report again."
                )
            flags["config"] = name_of(Path(flags.get("config", run.request.config)), root)
            if root / flags["config"] != (own := root / run.request.config) and own.exists():
                raise ConfigError(f"The run {run_id} is of the config {own}. Resume it with that one.")
            self.run_store.share(run_id)
            shown = {finding.fingerprint: finding.severity for finding in run.standing()}
            run.decisions.append(
                Decision(
                    decision=verdict,
                    approved_by=by.strip(),
                    reason=reason.strip(),
                    timestamp=datetime.now(UTC),
                    config_fingerprint=run.config_fingerprint,
                    findings=shown,
                )
            )
            run.request = run.request.model_copy(update={"ci": False, **flags})
            if verdict == "rejected":  # That needs no database, and no config.
                run.state, run.dagster_run_id = "rejected", self.dagster_run_id
                yield Attempt(run=run), scratch
                return
            config = config_of(self.project, run.request)
            adviser = self._adviser(config, run.request)
            signatures: list[Run | Decision] = [run, *run.decisions]
            for signed in signatures:
                if config.has_fingerprint(signed.config_fingerprint):
                    signed.config_fingerprint = config.fingerprint
            # A later run may have seen what this one's finished stages did not.
            if (
                config.fingerprint != run.config_fingerprint
                or _history(self.project, run.request.config).latest() != run_id
            ):
                run = run.model_copy(
                    update={"plan": plan(config, run.request, adviser), "results": [], "tables": {}, **_about(config)}
                )
            check_access(config, map(config.by_label.__getitem__, run.plan.tables))
            yield self._attempt(config, run, adviser), scratch

    def _repeated(self, run: Run, decision: tuple[str, str, str]) -> Attempt:
        """The last decision, given again, is not recorded twice. Any other is refused."""
        if _history(self.project, run.request.config).is_unreported(run):
            self.record(run)
        if [(each.decision, each.approved_by, each.reason) for each in run.decisions[-1:]] != [decision]:
            raise ConfigError(
                f"{run.run_id} was decided or started again meanwhile, so this decision is not recorded. "
                "Read its report again."
            )
        run.dagster_run_id = self.dagster_run_id
        return Attempt(run=run)

    def _require_open(self, run: Run) -> None:
        if not run.awaits_decision:
            why = {
                "running": "was cut short",
                "rejected": "was rejected",
                "paused": "was started with --no-checkpoint",
                "finished": "was started with --no-checkpoint"
                if run.standing("HIGH")
                else "has no HIGH finding to decide on",
            }
            raise ConfigError(f"The run {run.run_id} {why[run.state]}, so it cannot be resumed. Start a new one.")

    def _adviser(self, config: Config, request: Request) -> Adviser:
        return Adviser(Model(config.llm, _variables(self.project, request)) if config.llm else None)

    def _attempt(self, config: Config, run: Run, adviser: Adviser) -> Attempt:
        (history := _history(self.project, run.request.config)).begin(run.run_id)
        run.llm_notes = [*run.llm_notes, *adviser.notes]
        return Attempt.at(run, history.earlier_rows(config, run))

    def config_for(self, run: Run) -> Config:
        if (config := config_of(self.project, run.request)).fingerprint != run.config_fingerprint:
            raise ConfigError(
                f"{self.project.root / run.request.config} is not the config that {run.run_id} began with. "
                "Run it again, with the same file and variables on every machine."
            )
        return config

    def checker(self, config: Config, attempt: Attempt, scratch: Path) -> Checker:
        memory_mb = self.project.settings.migration.memory_mb
        return Checker(config, attempt.run, scratch, scratch / "kept", memory_mb, attempt.earlier_rows)

    def finish(self, attempt: Attempt, scratch: Path) -> Run:
        """In this process. The stored record changes only at the end, so a resume that is cut short can be given again."""
        if (run := attempt.run).state != "rejected":
            checker = self.checker(config := self.config_for(run), attempt, scratch)
            self.through_gates(config, attempt, lambda stage: checker.check(attempt.wanted(stage)))
            self.run_store.keep(run.run_id, checker.kept)
        return self.record(run)

    def through_gates(self, config: Config, attempt: Attempt, check: Callable[[int], None]) -> Run:
        """`check` adds a stage's results to the run."""
        run, adviser = attempt.run, self._adviser(config, attempt.run.request)
        check(0)
        gates.lapse(run)
        run.gates, run.state = [], "finished"
        for number, families in enumerate(STAGES, 1):
            if planned := [family for family in families if family in run.plan.families]:
                log.info("Stage %d: %s.", number, ", ".join(planned))
            check(number)
            if number in gates.GATED_STAGES:
                run.gates.append(gates.assess(run, number, adviser))
                if run.gates[-1].decision == "blocked":
                    run.state = "paused"
                    break
        _require_read(run)
        _history(self.project, run.request.config).remember_sizes(config, run)
        run.explanation = adviser.explanation(run)
        run.llm_notes = list(dict.fromkeys([*run.llm_notes, *adviser.notes]))
        run.duration_ms += max(0, round((datetime.now(UTC) - attempt.began).total_seconds() * 1000))
        run.dagster_run_id = self.dagster_run_id
        return run

    def record(self, run: Run) -> Run:
        (history := _history(self.project, run.request.config)).note_unreported(run, True)
        self.run_store.save(run)
        self.run_store.drop_unnamed(run)
        if not run.request.skip_reports:
            report_files.write(self.run_store, run)
        history.note_unreported(run, False)
        return run


def _require_read(run: Run) -> None:
    """A full disk or a lost connection would make an approval lapse, and leave no finding to approve again."""
    for result in run.errors if run.decisions else ():
        if is_full(result.error) or str(result.error).startswith(f"{result.table} could not be read"):
            raise CouldNotRun(f"{result.error}. The decision is not recorded. Mend that, and give it again.")


def _history(project: Project, config: str | Path) -> History:
    return History(open_state(project), name_of(Path(config), project.root), project.root)


def _about(config: Config) -> dict[str, Any]:
    target = connector_for(config.target.type)
    return {
        "dialect": target.dialect if issubclass(target, SQLConnector) and target.dialect in DIALECTS else None,
        "config_fingerprint": config.fingerprint,
        "migration_run_id": config.migration_run_id,
        "source": config.source.label,
        "target": config.target.label,
        "mode": config.validation_mode,
    }


def why_not_live(project: Project, run_store: RunStore, config: Path) -> tuple[Run | None, str | None]:
    """The latest run of a config, and why go-live must wait. It is read from what is stored, not from Dagster's run."""
    if not (run_id := _history(project, config).latest()):
        return None, "No run has checked this migration yet."
    run = run_store.read(run_id)
    if reason := run.not_cleared:
        return run, f"The latest run, {run_id}, does not clear go-live: {reason}."
    if not config_of(project, run.request.model_copy(update={"config": str(config)})).has_fingerprint(
        run.config_fingerprint
    ):
        return run, f"The config has changed since {run_id} cleared go-live. Run it again."
    return run, None
