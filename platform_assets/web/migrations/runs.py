"""The migration runs that one server shows, and the two things that it can do: start one, and pass on a decision."""

from pathlib import Path

from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.services.migration.validate import open_run_store
from platform_assets.web.migrations.launches import Launches
from platform_assets.web.migrations.run_index import RunIndex
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.safe_paths import file_in


class MigrationRuns:
    def __init__(self, project: Project, report_dir: Path | None, config_dir: Path | None) -> None:
        self.report_dir = report_dir.absolute() if report_dir else None
        self.run_store = open_run_store(project)
        self.config_dir = (config_dir or project.migrations).absolute()
        self.launches = Launches(project)
        self.run_index = RunIndex(project, self.run_store, self.launches, self.report_dir or project.reports)

    def configs(self) -> list[str]:
        names = [path.name for path in self.config_dir.glob("[!.]*") if path.suffix.lower() in (".yml", ".yaml")]
        return sorted(name for name in names if file_in(self.config_dir, name))

    def start(self, config: str, instruction: str, force: bool) -> str:
        known = self.configs()
        if config not in known:
            raise Refusal(404, f"There is no such config. The config folder has {listed(known) or 'none'}.")
        flags = {"config": self.config_dir / config, "report-dir": self.report_dir}
        with self.launches.admitting():
            run_id = self.run_store.new_id()
            self.launches.launch(run_id, config, {**flags, "instruction": instruction, "force": force})
        return run_id

    def decide(self, run_id: str, decision: str, by: str, reason: str, digest: str | None) -> None:
        with self.launches.admitting():
            view = self.run_index.get(run_id)
            if view.document["state"] == "running":
                raise Refusal(409, "This run is in progress. Wait for it to end, then reload.")
            run = view.run
            if not run or not run.awaits_decision:
                raise Refusal(409, "This run is not waiting for a decision. Reload to see its state.")
            if digest is not None and digest != run.digest:
                raise Refusal(409, "The findings have changed since you loaded them. Reload, and read them again.")
            flags = {
                "resume": True,
                "approve": decision,
                "approved-by": by,
                "approval-reason": reason,
                "findings-digest": run.digest,
            }
            self.launches.launch(run_id, view.document["config"], flags, len(run.decisions) + 1)
