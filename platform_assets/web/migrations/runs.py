"""The migration runs that one server shows, and the two things that it can do: start one, and pass on a decision."""

from collections.abc import Sequence
from pathlib import Path

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.migration.config.loading import load
from platform_assets.migration.llm.keywords import refuse_misspelt_tables
from platform_assets.services.migration.validate import open_run_store
from platform_assets.web.migrations.go_live import digest_of, go_live_of, later_runs
from platform_assets.web.migrations.launches import Launches
from platform_assets.web.migrations.responses import GoLive, Standing
from platform_assets.web.migrations.run_index import RunIndex
from platform_assets.web.migrations.run_views import ListedRun, RunView
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.safe_paths import file_in


class MigrationRuns:
    def __init__(self, project: Project, report_dir: Path | None, config_dir: Path | None) -> None:
        self._project = project
        self.report_dir = report_dir.absolute() if report_dir else None
        self.run_store = open_run_store(project)
        self.config_dir = (config_dir or project.migrations).absolute()
        self.launches = Launches(project)
        self.run_index = RunIndex(
            project, self.run_store, self.launches, self.report_dir or project.reports, self.config_dir.resolve()
        )

    def configs(self) -> list[str]:
        names = [path.name for path in self.config_dir.glob("[!.]*") if path.suffix.lower() in (".yml", ".yaml")]
        return sorted(name for name in names if file_in(self.config_dir, name))

    def go_live(self, runs: Sequence[ListedRun]) -> dict[str, GoLive]:
        """By config: each that can be started here, and each that has a run."""
        offered = {self.run_index.config_name((self.config_dir / name).resolve()) for name in self.configs()}
        names = sorted(offered | {run.config for run in runs if run.config})
        return {name: go_live_of(self._project.root, self.run_store, name) for name in names}

    def current(self, go_live: dict[str, GoLive]) -> list[GoLive]:
        """Leaves out the configs whose files are gone."""
        return [each for name, each in go_live.items() if (self._project.root / name).is_file()]

    def standing(self, view: RunView) -> Standing:
        later = later_runs(view.listed, self.run_index.runs())
        go_live = go_live_of(self._project.root, self.run_store, view.config) if view.config else None
        return Standing(go_live=go_live, later_runs=later, later_runs_digest=digest_of(later))

    def start(self, config: str, instruction: str, force: bool, by: str) -> str:
        known = self.configs()
        if config not in known:
            raise Refusal(404, f"There is no such config. The config folder has {listed(known) or 'none'}.")
        if instruction:
            self._check_instruction(config, instruction)
        flags = {"config": self.config_dir / config, "report-dir": self.report_dir, "started-by": by}
        with self.launches.admitting():
            run_id = self.run_store.new_id()
            self.launches.launch(run_id, config, {**flags, "instruction": instruction, "force": force})
        return run_id

    def _check_instruction(self, config: str, instruction: str) -> None:
        """The run would refuse it too, but by then the form is gone."""
        try:
            loaded = load(self.config_dir / config, self._project.variables, project=self._project.root)
        except CouldNotRun:
            return  # The run reports this in its log.
        try:
            if not loaded.llm:
                refuse_misspelt_tables(instruction, list(loaded.by_label))
        except ConfigError as error:
            raise Refusal(422, str(error)) from None

    def decide(
        self, run_id: str, decision: str, by: str, reason: str, digest: str | None, later_runs_digest: str | None
    ) -> None:
        with self.launches.admitting():
            view = self.run_index.get(run_id)
            if view.document["state"] == "running":
                raise Refusal(409, "This run is in progress. Wait for it to end, then reload.")
            run = view.run
            if not run or not run.awaits_decision:
                raise Refusal(409, "This run is not waiting for a decision. Reload to see its state.")
            if digest is not None and digest != run.digest:
                raise Refusal(409, "The findings have changed since you loaded them. Reload, and read them again.")
            if later_runs_digest not in (None, digest_of(later_runs(view.listed, self.run_index.runs()))):
                raise Refusal(409, "Another run of this config has begun or ended since. Reload, and read about it.")
            flags = {
                "resume": True,
                "approve": decision,
                "approved-by": by,
                "approval-reason": reason,
                "findings-digest": run.digest,
            }
            self.launches.launch(run_id, view.document["config"], flags, len(run.decisions) + 1)
