"""The runs that the server can show: those in the run store, those that never got that far, and lone JSON reports."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.migration.reports import report, report_files
from platform_assets.migration.run.record import COULD_NOT_RUN, Run
from platform_assets.migration.run.run_store import RECORD, NoSuchRun, RunStore
from platform_assets.storage.locks import is_locked
from platform_assets.web.launches import Launches
from platform_assets.web.refusals import Refusal, file_in, kept_file

_NO_VERDICT = {
    "running": "The checks are under way.",
    "not_started": "The run could not start. Its log says why.",
    "interrupted": "The run was cut short, so it has no verdict. Start a new one.",
}
_SUMMARY = (
    *("run_id", "timestamp", "config", "state", "overall_status", "go_live_blocked", "go_live_recommendation"),
    *("verdict", "exit_code", "awaits_decision", "findings", "errors", "differences", "duration_ms"),
)


@dataclass(frozen=True)
class Entry:
    document: dict[str, Any]
    run: Run | None = None  # None if there is nothing to browse or resume.
    lost_decision: bool = False  # The latest one was sent, and its process ended without recording it.

    @property
    def has_verdict(self) -> bool:
        return self.document["state"] not in _NO_VERDICT

    @property
    def summary(self) -> dict[str, Any]:
        return {name: self.document.get(name) for name in _SUMMARY}


def _without_verdict(state: str, **known: Any) -> dict[str, Any]:
    ended = {"overall_status": "FAIL", "exit_code": COULD_NOT_RUN} if state != "running" else {}
    said = {"state": state, "verdict": _NO_VERDICT[state], "go_live_blocked": True, "awaits_decision": False}
    return dict.fromkeys(_SUMMARY) | known | said | ended


class Shelf:
    def __init__(self, project: Project, run_store: RunStore, launches: Launches, reports: Path) -> None:
        self._project, self._launches, self._reports, self._ledger = project, launches, reports, run_store
        self._probing = threading.Lock()
        self._settled: dict[str, tuple[object, dict[str, Any]]] = {}

    def entry(self, run_id: str) -> Entry:
        with suppress(NoSuchRun):
            self._ledger.folder(run_id)
            if found := self._recorded(run_id) or self._lone_report(run_id):
                return found
        raise Refusal(404, "There is no run with that id. Pick one from the list of runs.")

    def _recorded(self, run_id: str) -> Entry | None:
        # In this order, a launch that is found to have ended has written all that it will.
        launch = self._launches.read(run_id)
        busy = self._is_busy(run_id, recorded=bool(self._record(run_id)))
        run = self._ledger.read(run_id) if self._record(run_id) else None
        if run and not busy and run.state != "running":
            lost = bool(launch and (launch.decision or 0) > len(run.decisions))
            return Entry(report.document(run), run, lost)
        if run:
            known = {name: report.summary(run)[name] for name in ("config", "timestamp")}
        elif launch:
            known = {"config": launch.config, "timestamp": launch.at.isoformat(timespec="seconds")}
        else:
            return None
        busy = busy or bool(run and self._is_on_workers(run))
        state = "running" if busy else "interrupted" if run else "not_started"
        return Entry(_without_verdict(state, run_id=run_id, **known))

    def _record(self, run_id: str) -> Path | None:
        return kept_file(self._ledger, run_id, RECORD)

    def _is_busy(self, run_id: str, recorded: bool) -> bool:
        """A run from the command line or from Dagster has no launch, but holds its turn."""
        if self._launches.is_alive(run_id):
            return True
        with self._probing:  # A probe takes the lock for a moment, which another probe would take for a run.
            return recorded and is_locked(self._project, f"migration-{run_id}")

    def _is_on_workers(self, run: Run) -> bool:
        """No one holds the turn of a run that is between its steps, so Dagster is asked."""
        if not run.dagster_run_id or not self._project.variables.is_set("CELERY_BROKER_URL"):
            return False
        from platform_assets.defs.instance import open_instance

        with open_instance(self._project) as instance:
            return bool((found := instance.get_run_by_id(run.dagster_run_id)) and not found.is_finished)

    def _lone_report(self, run_id: str) -> Entry | None:
        if path := file_in(self._reports, f"{run_id}.json"):
            with suppress(ValueError, KeyError, TypeError):
                found = json.loads(path.read_bytes())
                if found["schema_version"] == report.SCHEMA_VERSION and found.keys() >= {*_SUMMARY, "agents"}:
                    return Entry(found | {"run_id": run_id, "awaits_decision": False})
        return None

    def summaries(self) -> list[dict[str, Any]]:
        """The latest first. One damaged record does not hide the others: its own page says what is wrong."""
        found, stamps = [], self._ledger.versions()
        for run_id in {*stamps, *self._launches.ids(), *(p.stem for p in self._reports.glob("*.json"))}:
            with suppress(Refusal, CouldNotRun, FileNotFoundError):
                found.append(self._summary(run_id, stamps.get(run_id)))
        return sorted(found, key=lambda each: (str(each["timestamp"]), each["run_id"]), reverse=True)

    def _summary(self, run_id: str, written: object) -> dict[str, Any]:
        when, summary = self._settled.get(run_id, (None, {}))
        if not written or when != written or self._is_busy(run_id, recorded=True):
            summary = (entry := self.entry(run_id)).summary
            if entry.run:
                self._settled[run_id] = written, summary
        return summary

    def file(self, entry: Entry, suffix: str) -> Path | None:
        """One of the files beside a run's JSON report."""
        if not entry.has_verdict or (entry.run and entry.run.request.skip_reports):
            return None
        folder = report_files.fetched(self._ledger, entry.run, suffix).parent if entry.run else self._reports
        return file_in(folder, f"{entry.document['run_id']}{suffix}")
