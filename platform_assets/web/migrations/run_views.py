"""A run as the console shows it: whole on its own page, and in brief in a list."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from platform_assets.migration.run.record import COULD_NOT_RUN, Decision, Run
from platform_assets.web.migrations.responses import RunSummary

_NO_VERDICT = {
    "running": "The checks are running.",
    "not_started": "The run could not start. Its log says why.",
    "interrupted": "The run was cut short, so it has no verdict. Go on with `validate --resume`, or start a new one.",
}
_SUMMARY = tuple(RunSummary.model_fields)
# What makes a JSON file a report. Those of earlier releases lack two keys of the summary.
REPORT_KEYS = {*_SUMMARY, "agents"} - {"tables_compared", "started_by"}


@dataclass(frozen=True)
class ListedRun:
    summary: dict[str, Any]
    config: str | None
    started_at: str  # In ISO form, and finer than the summary's timestamp.
    tables_planned: int
    rejection: Decision | None

    @property
    def run_id(self) -> str:
        return str(self.summary["run_id"])


@dataclass(frozen=True)
class RunView:
    document: dict[str, Any]
    config: str | None = None  # Its path in the project. None for a report that was copied from elsewhere.
    run: Run | None = None  # None if there is nothing to browse or resume.
    lost_decision: bool = False  # The latest decision was sent, but its process ended without recording it.
    started_at: datetime | None = None  # For a run with no verdict.

    @property
    def has_verdict(self) -> bool:
        return self.document["state"] not in _NO_VERDICT

    @property
    def summary(self) -> dict[str, Any]:
        return {name: self.document.get(name) for name in _SUMMARY}

    @property
    def listed(self) -> ListedRun:
        run = self.run
        started_at = run.started_at if run else self.started_at
        return ListedRun(
            summary=self.summary,
            config=self.config,
            started_at=started_at.isoformat() if started_at else str(self.document["timestamp"]),
            tables_planned=len(self.document.get("execution_plan", {}).get("tables", ())),
            rejection=run.decisions[-1] if run and run.state == "rejected" and run.decisions else None,
        )


def without_verdict(run_id: str, state: str, config: str, started_at: datetime, started_by: str | None) -> RunView:
    known = {
        "run_id": run_id,
        "config": Path(config).name,
        "timestamp": started_at.isoformat(timespec="seconds"),
        "started_by": started_by,
        "state": state,
        "verdict": _NO_VERDICT[state],
        "go_live_blocked": True,
        "awaits_decision": False,
    }
    ended = {"overall_status": "FAIL", "exit_code": COULD_NOT_RUN} if state != "running" else {}
    return RunView(dict.fromkeys(_SUMMARY) | known | ended, config, started_at=started_at)
