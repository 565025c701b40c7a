"""Which run decides go-live for a config, and how any other run stands beside it."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.migration.reports import report
from platform_assets.migration.run.go_live import why_not_live
from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.migration.run.run_store import RunStore
from platform_assets.web.migrations.responses import GoLive, LaterRun
from platform_assets.web.migrations.run_views import ListedRun

_STATES = {
    "running": ("busy", "Running"),
    "not_started": ("bad", "Could not start"),
    "interrupted": ("bad", "Cut short"),
    "paused": ("wait", "Paused for review"),
    "rejected": ("bad", "Rejected"),
}


def go_live_of(root: Path, run_store: RunStore, config: str) -> GoLive:
    """What cannot be read is not cleared. The project is opened anew, since its variables are part of a config."""
    run_id = None
    try:
        project = Project.open(root)
        run_id = PreviousRuns.of(project, config).latest()
        run, reason = why_not_live(project, run_store, root / config)
    except (CouldNotRun, OSError) as error:
        return GoLive(config=config, run_id=run_id, cleared=False, reason=f"Go-live cannot be confirmed. {error}")
    if reason or not run:
        return GoLive(config=config, run_id=run.run_id if run else None, cleared=False, reason=reason or "")
    return GoLive(config=config, run_id=run.run_id, cleared=True, reason=report.verdict(run))


def later_runs(run: ListedRun, runs: Sequence[ListedRun]) -> list[LaterRun]:
    def is_later(other: ListedRun) -> bool:
        last_event = other.rejection.timestamp.isoformat() if other.rejection else other.started_at
        return other.run_id != run.run_id and last_event > run.started_at

    return [
        LaterRun(
            **{name: other.summary[name] for name in ("run_id", "timestamp", "state", "go_live_blocked", "verdict")},
            rejected_by=other.rejection.approved_by if other.rejection else None,
            rejection_reason=other.rejection.reason if other.rejection else None,
        )
        for other in runs
        if run.config and other.config == run.config and is_later(other)
    ]


def digest_of(later: Sequence[LaterRun]) -> str:
    return hashlib.sha256(" ".join(f"{each.run_id}:{each.state}" for each in later).encode()).hexdigest()[:16]


def status_label(summary: Mapping[str, Any], go_live: GoLive | None) -> tuple[str, str]:
    """Returns the CSS class and the label of a run. Only the run that clears go-live today reads as cleared."""
    if summary["state"] in _STATES:
        return _STATES[summary["state"]]
    if summary["go_live_blocked"]:
        return "bad", "Not cleared"
    if not go_live:
        return "", "Passed elsewhere"
    if go_live.run_id not in (None, summary["run_id"]):
        return "", "Superseded"
    if not go_live.cleared:
        return "warn", "Out of date"
    return ("good", "Cleared") if summary["go_live_recommendation"] == "PROCEED" else ("warn", "Cleared with caution")
