"""The runs that the server can show: those in the run store, those that never got that far, and JSON reports."""

import json
import threading
from contextlib import suppress
from pathlib import Path

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.migration.config.loading import name_of
from platform_assets.migration.reports import report, report_files
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RECORD, NoSuchRun, RunStore
from platform_assets.storage.locks import is_locked
from platform_assets.web.migrations.launches import Launches
from platform_assets.web.migrations.run_views import REPORT_KEYS, ListedRun, RunView, without_verdict
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.safe_paths import file_in, run_file


class RunIndex:
    """Looks runs up by id, and lists their summaries."""

    def __init__(self, project: Project, run_store: RunStore, launches: Launches, reports: Path, configs: Path) -> None:
        self._project = project
        self._run_store = run_store
        self._launches = launches
        self._reports = reports
        self._configs = configs
        self._probing = threading.Lock()
        # The finished runs, each with the version of the record that it was made from.
        self._cached: dict[str, tuple[object, ListedRun]] = {}

    def config_name(self, path: str | Path) -> str:
        """The name by which go-live knows a config. Two files in different folders are different configs."""
        return name_of(Path(path), self._project.root)

    def get(self, run_id: str) -> RunView:
        with suppress(NoSuchRun):
            self._run_store.folder(run_id)  # Raises NoSuchRun for an id that no run could have.
            if found := self._recorded(run_id) or self._standalone_report(run_id):
                return found
        raise Refusal(404, "There is no run with that id. Pick one from the list of runs.")

    def _recorded(self, run_id: str) -> RunView | None:
        # In this order, a launch that is found to have ended has written all that it will.
        launch = self._launches.read(run_id)
        busy = self._is_busy(run_id, recorded=bool(self._record(run_id)))
        run = self._run_store.read(run_id) if self._record(run_id) else None
        if run and not busy and run.state != "running":
            lost = bool(launch and (launch.decision or 0) > len(run.decisions))
            return RunView(report.document(run), self.config_name(run.request.config), run, lost)
        if run:
            config, started_at, started_by = run.request.config, run.started_at, run.request.started_by
        elif launch:
            config, started_at, started_by = str(self._configs / launch.config), launch.at, launch.started_by
        else:
            return None
        if busy or (run and self._is_on_workers(run)):
            state = "running"
        elif run:
            state = "interrupted"
        else:
            state = "not_started"
        return without_verdict(run_id, state, self.config_name(config), started_at, started_by)

    def _record(self, run_id: str) -> Path | None:
        return run_file(self._run_store, run_id, RECORD)

    def _is_busy(self, run_id: str, recorded: bool) -> bool:
        """A run from the command line or from Dagster has no launch, but holds its lock."""
        if self._launches.is_alive(run_id):
            return True
        with self._probing:  # A probe takes the lock briefly, and another probe would mistake that for a run.
            return recorded and is_locked(self._project, f"migration-{run_id}")

    def _is_on_workers(self, run: Run) -> bool:
        """Queries Dagster, since a distributed run holds no lock between its steps."""
        if not run.dagster_run_id or not self._project.variables.is_set("CELERY_BROKER_URL"):
            return False
        from platform_assets.defs.instance import open_instance

        with open_instance(self._project) as instance:
            dagster_run = instance.get_run_by_id(run.dagster_run_id)
            return dagster_run is not None and not dagster_run.is_finished

    def _standalone_report(self, run_id: str) -> RunView | None:
        if path := file_in(self._reports, f"{run_id}.json"):
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                found = json.loads(path.read_bytes())
                if found["schema_version"] == report.SCHEMA_VERSION and found.keys() >= REPORT_KEYS:
                    compared = sum(table["differences"] is not None for table in found["tables"].values())
                    derived = {"run_id": run_id, "awaits_decision": False, "tables_compared": compared}
                    return RunView({"started_by": None} | found | derived)
        return None

    def runs(self) -> list[ListedRun]:
        """Lists the runs, latest first. A damaged record does not hide the others: its own page shows the error."""
        found, versions = [], self._run_store.versions()
        for run_id in {*versions, *self._launches.ids(), *(p.stem for p in self._reports.glob("*.json"))}:
            with suppress(Refusal, CouldNotRun, FileNotFoundError):
                found.append(self._listed(run_id, versions.get(run_id)))
        return sorted(found, key=lambda each: (each.started_at, each.run_id), reverse=True)

    def _listed(self, run_id: str, version: object) -> ListedRun:
        cached_version, listed = self._cached.get(run_id, (None, None))
        if not listed or not version or cached_version != version or self._is_busy(run_id, recorded=True):
            view = self.get(run_id)
            listed = view.listed
            if view.run:
                self._cached[run_id] = version, listed
        return listed

    def file(self, view: RunView, suffix: str) -> Path | None:
        """One of the files beside a run's JSON report."""
        if not view.has_verdict or (view.run and view.run.request.skip_reports):
            return None
        folder = report_files.fetched(self._run_store, view.run, suffix).parent if view.run else self._reports
        return file_in(folder, f"{view.document['run_id']}{suffix}")
