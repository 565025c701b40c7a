"""A person's approval or rejection of a run: when it is taken, what it covers, and when it lapses."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.migration.config.loading import name_of
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.run.record import Decision, Request, Run

Verdict = Literal["approved", "rejected"]


def require_open(run: Run) -> None:
    if run.awaits_decision:
        return
    if run.state == "running":
        raise ConfigError(
            f"The run {run.run_id} has not finished, so there is nothing to decide on. "
            "If it was interrupted, resume it with no decision."
        )
    if run.state == "rejected":
        why = "was rejected"
    elif run.state == "paused" or run.unresolved("HIGH"):
        why = "was started with --no-checkpoint"
    else:
        why = "has no HIGH finding to decide on"
    raise ConfigError(f"The run {run.run_id} {why}, so it cannot be resumed. Start a new one.")


def require_unfinished(run: Run) -> None:
    """Without a decision, a run goes on only if it was interrupted, or ended with checks that could not run."""
    if run.request.no_checkpoint:
        raise ConfigError(
            f"The run {run.run_id} was started with --no-checkpoint, so it cannot be resumed. Start a new one."
        )
    if run.state == "running" or (run.state == "finished" and run.errors):
        return
    if run.awaits_decision:
        raise ConfigError(f"The run {run.run_id} waits for a decision. Give --approve and --approved-by too.")
    raise ConfigError(f"The run {run.run_id} has ended, and has nothing left to check. Start a new one.")


def require_repeat(run: Run, verdict: Verdict, by: str, reason: str) -> None:
    """Once a run has moved on, only its last decision may be given again. That is not recorded twice."""
    last = [(each.decision, each.approved_by, each.reason) for each in run.decisions[-1:]]
    if last != [(verdict, by, reason)]:
        raise ConfigError(
            f"{run.run_id} was decided or started again meanwhile, so this decision is not recorded. "
            "Read its report again."
        )


def resumed_request(run: Run, flags: Mapping[str, Any], root: Path) -> Request:
    """The run's request with the decision's flags, which must be about the same findings and the same config."""
    changes = dict(flags)
    if changes.pop("findings_digest", run.digest) != run.digest:
        raise ConfigError(f"The findings of {run.run_id} are no longer those that were shown. Read its report again.")
    changes["config"] = name_of(Path(changes.get("config", run.request.config)), root)
    original = root / run.request.config
    if root / changes["config"] != original and original.exists():
        raise ConfigError(f"The run {run.run_id} is of the config {original}. Resume it with that one.")
    return run.request.model_copy(update={"ci": False, **changes})


def add_decision(run: Run, verdict: Verdict, by: str, reason: str, authenticated: bool) -> None:
    """It covers the findings that are unresolved now, under the config as it is now."""
    decision = Decision(
        decision=verdict,
        approved_by=by,
        reason=reason,
        authenticated=authenticated,
        timestamp=datetime.now(UTC),
        config_fingerprint=run.config_fingerprint,
        findings={finding.fingerprint: finding.severity for finding in run.unresolved()},
    )
    run.decisions.append(decision)


def update_fingerprints(run: Run, config: Config) -> None:
    """A fingerprint of this same config in an older form must not look like a change of config."""
    records: list[Run | Decision] = [run, *run.decisions]
    for record in records:
        if config.has_fingerprint(record.config_fingerprint):
            record.config_fingerprint = config.fingerprint


def lapse_approvals(run: Run) -> None:
    """An approval is for one config and for the findings as they were shown. It lapses if either has changed."""
    found = {finding.fingerprint for finding in run.findings}
    for decision in run.decisions:
        if decision.decision == "approved" and not decision.lapsed:
            if decision.config_fingerprint != run.config_fingerprint:
                decision.lapsed = "the config has changed since"
            elif any(severity == "HIGH" and shown not in found for shown, severity in decision.findings.items()):
                decision.lapsed = "the data behind its findings has changed since"


def require_tables_read(run: Run) -> None:
    """A full disk or a lost connection would make an approval lapse, and leave no finding to approve again."""
    if not run.decisions:
        return
    for result in run.errors:
        if result.error_kind in ("unreadable_table", "disk_full"):
            raise CouldNotRun(f"{result.error}. The decision is not recorded. Fix that, and give it again.")
