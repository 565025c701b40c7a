"""Starts a validation, or resumes one with a decision, and leads it through the stages and their gates."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.migration import gates, report
from platform_assets.migration.access import check_access
from platform_assets.migration.config import STAGES, Config, load
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.history import History
from platform_assets.migration.ledger import Ledger
from platform_assets.migration.llm.client import Model
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.planning import plan
from platform_assets.migration.repair.dialects import DIALECTS
from platform_assets.migration.runs import Decision, Request, Run
from platform_assets.migration.stages import Checker
from platform_assets.storage.locks import shared_turn

log = logging.getLogger(__name__)

# Later rules rest on these, so they hold only for the reading that they were made on.
_PRESENCE = ("table_present", "columns_present")


def _variables(project: Project, request: Request) -> Mapping[str, str]:
    return Project.open(project.root, request.env).variables if request.env else project.variables


def config_of(project: Project, request: Request) -> Config:
    return load(Path(request.config), _variables(project, request), request.target_schema)


@dataclass(frozen=True)
class Validation:
    project: Project
    dagster_run_id: str | None = None

    def start(self, request: Request, run_id: str | None = None) -> Run:
        config, ledger = config_of(self.project, request), Ledger(self.project)
        planned = plan(config, request, adviser := self._adviser(config, request))
        check_access(config, [config.by_label[name] for name in planned.tables])
        run_id = ledger.folder(run_id).name if run_id else ledger.new_id()
        with shared_turn(self.project, f"migration-{run_id}") as scratch:
            if kept := ledger.set_aside(run_id):
                log.warning("There was a run %s already. Its record is now in %s.", run_id, kept)
            run = Run(run_id=run_id, request=request, plan=planned, started_at=datetime.now(UTC), **_about(config))
            ledger.save(run)
            return self._go_on(config, run, scratch, adviser)

    def resume(
        self, run_id: str, verdict: Literal["approved", "rejected"], by: str, reason: str, flags: Mapping[str, Any]
    ) -> Run:
        """`flags` take the place of those that the run was started with."""
        if not by.strip():
            raise ConfigError("A decision is recorded with who made it. Give --approved-by, or approved_by in Dagster.")
        ledger = Ledger(self.project)
        with shared_turn(self.project, f"migration-{ledger.folder(run_id).name}") as scratch:
            run = ledger.read(run_id)
            self._require_open(run)
            if (flags := dict(flags)).pop("findings_digest", run.digest) != run.digest:
                raise ConfigError(
                    f"The findings of {run_id} are no longer those that were shown. Read its report again."
                )
            if flags.get("config", run.request.config) != run.request.config and Path(run.request.config).exists():
                raise ConfigError(f"The run {run_id} is of the config {run.request.config}. Resume it with that one.")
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
                return self._record(run)
            config = config_of(self.project, run.request)
            adviser = self._adviser(config, run.request)
            # A later run may have seen what this one's finished stages did not.
            if config.fingerprint != run.config_fingerprint or self._history(run).latest() != run_id:
                run = run.model_copy(
                    update={"plan": plan(config, run.request, adviser), "results": [], "tables": {}, **_about(config)}
                )
            check_access(config, [config.by_label[name] for name in run.plan.tables])
            return self._go_on(config, run, scratch, adviser)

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

    def _history(self, run: Run) -> History:
        return History(open_state(self.project), run.request.config)

    def _go_on(self, config: Config, run: Run, scratch: Path, adviser: Adviser) -> Run:
        """The record on disk changes only at the end, so a resume that is cut short can be given again."""
        began, history, kept = time.monotonic(), self._history(run), Ledger(self.project).folder(run.run_id)
        history.begin(run.run_id)
        checker = Checker(
            config, run, scratch, kept, self.project.settings.migration.memory_mb, history.earlier_rows(run)
        )
        # What blocked the run is checked again on today's data. The rest of its finished stages stands.
        again: dict[str, set[str]] = {}
        for result in run.results:
            if result.error or any(finding.severity == "HIGH" for finding in result.findings):
                again.setdefault(result.table, set()).add(result.family)
        for name in again.keys() - {*run.unreconciled}:  # A table that is read again is compared again.
            again[name].add("reconciliation")
        reread = run.plan.tables if run.state == "paused" else again
        run.results = [
            result
            for result in run.results
            if result.family not in again.get(result.table, ())
            and not (result.table in reread and result.rule in _PRESENCE)
        ]
        checker.check(again)
        gates.lapse(run)
        run.gates, run.state = [], "finished"
        for number, families in enumerate(STAGES, 1):
            if planned := [family for family in families if family in run.plan.families]:
                log.info("Stage %d: %s.", number, ", ".join(planned))
            checker.check(dict.fromkeys(run.plan.tables, families))
            if number in gates.GATED_STAGES:
                run.gates.append(gates.assess(run, number, adviser))
                if run.gates[-1].decision == "blocked":
                    run.state = "paused"
                    break
        history.remember_sizes(run)
        run.explanation = adviser.explanation(run)
        run.llm_notes = list(dict.fromkeys([*run.llm_notes, *adviser.notes]))
        run.duration_ms += round((time.monotonic() - began) * 1000)
        run.dagster_run_id = self.dagster_run_id
        return self._record(run)

    def _record(self, run: Run) -> Run:
        (ledger := Ledger(self.project)).save(run)
        named = {name for table in run.tables.values() for name in (table.file, table.repair)}
        for path in ledger.folder(run.run_id).iterdir():
            if path.name.endswith((".parquet", ".repair.json")) and path.name not in named:
                path.unlink()
        if not run.request.skip_reports:
            report.write(run, report.path_of(self.project, run), ledger.folder(run.run_id))
        return run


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


def why_not_live(project: Project, config: Path) -> tuple[Run | None, str | None]:
    """The latest run of a config, and why go-live must wait. It is read from what is stored, not from Dagster's run."""
    if not (run_id := History(open_state(project), str(config)).latest()):
        return None, "No run has checked this migration yet."
    run = Ledger(project).read(run_id)
    if reason := run.not_cleared:
        return run, f"The latest run, {run_id}, does not clear go-live: {reason}."
    if config_of(project, run.request).fingerprint != run.config_fingerprint:
        return run, f"The config has changed since {run_id} cleared go-live. Run it again."
    return run, None
