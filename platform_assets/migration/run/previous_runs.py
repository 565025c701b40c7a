"""What earlier runs of a config leave for later ones. If it is lost, go-live waits for a new run and baselines start again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platform_assets.core.project import Project
from platform_assets.core.state import StateStore, open_state
from platform_assets.migration.config.loading import name_of
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.run.record import Run

BASELINE_RUNS = 5
_LATEST, _SIZES = "latest migration run", "migration table sizes"
_UNREPORTED = "migration decisions not yet reported"
_OVERTAKEN = "migration runs with outdated results"


def latest_run_ids(project: Project) -> set[str]:
    """Of every config, the run that decides its go-live."""
    return {each["run_id"] for each in open_state(project).read(_LATEST).values()}


@dataclass(frozen=True)
class PreviousRuns:
    state: StateStore
    config: str  # Its name.
    project: Path  # An earlier release may have stored the config's absolute path.

    @classmethod
    def of(cls, project: Project, config: str | Path) -> Self:
        return cls(open_state(project), name_of(Path(config), project.root), project.root)

    def latest(self) -> str | None:
        known = self.state.read(_LATEST)
        run_id: str | None = (known.get(self.config) or known.get(str(self.project / self.config), {})).get("run_id")
        return run_id

    def begin(self, run_id: str) -> None:
        """From here on no earlier run clears go-live, even if this one never ends."""
        self.state.write(_LATEST, self.config, {"run_id": run_id})

    def is_overtaken(self, run: Run) -> bool:
        """Whether a later run may have seen what this one's stored results do not show."""
        return self.latest() != run.run_id or run.run_id in self.state.read(_OVERTAKEN)

    def set_overtaken(self, run: Run, overtaken: bool) -> None:
        """A resumed run becomes the latest as it begins. Its stored results stay outdated until it ends."""
        if overtaken or run.run_id in self.state.read(_OVERTAKEN):
            self.state.write(_OVERTAKEN, run.run_id, {"overtaken": True} if overtaken else None)

    def set_unreported(self, run: Run, unreported: bool) -> None:
        if run.decisions:
            self.state.write(_UNREPORTED, run.run_id, {"decisions": len(run.decisions)} if unreported else None)

    def is_unreported(self, run: Run) -> bool:
        """Whether its last decision is recorded, and its reports may still show what came before."""
        return self.state.read(_UNREPORTED).get(run.run_id) == {"decisions": len(run.decisions)}

    def _sizes(self, config: Config) -> tuple[str, dict[str, dict[str, int]]]:
        key, known = " ".join([self.config, *config.places]), self.state.read(_SIZES)
        by_path = f"{self.project / self.config} {config.source.label} {config.target.label}"
        return key, known.get(key) or known.get(by_path, {})

    def earlier_rows(self, config: Config, run: Run) -> dict[str, list[int]]:
        """By table, its row counts in other runs than this one."""
        started = run.started_at.isoformat()
        _, known = self._sizes(config)
        return {
            table: [n for at, n in sizes.items() if at != started]
            for table, sizes in known.items()
            if _is_read_whole(run, table)
        }

    def remember_sizes(self, config: Config, run: Run) -> None:
        """A size counts only if both sides agreed on it, so that a half-loaded target is no baseline."""
        key, known = self._sizes(config)
        for name, table in run.tables.items():
            if _is_read_whole(run, name) and table.target_rows and table.target_rows == table.source_rows:
                sizes = known.get(name, {}) | {run.started_at.isoformat(): table.target_rows}
                known[name] = dict(sorted(sizes.items())[-BASELINE_RUNS:])
        self.state.write(_SIZES, key, known)


def _is_read_whole(run: Run, table: str) -> bool:
    """The size of a part of a table is no baseline, and cannot be held against one."""
    return not run.request.recheck and table not in run.plan.filters
