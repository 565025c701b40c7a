"""What earlier runs of a config leave for later ones. If it is lost, go-live waits for a new run and baselines start again."""

from dataclasses import dataclass

from platform_assets.core.state import StateStore
from platform_assets.migration.runs import Run

KEPT_SIZES = 5
_LATEST, _SIZES = "latest migration run", "migration table sizes"


@dataclass(frozen=True)
class History:
    state: StateStore
    config: str

    def latest(self) -> str | None:
        run_id: str | None = self.state.read(_LATEST).get(self.config, {}).get("run_id")
        return run_id

    def begin(self, run_id: str) -> None:
        """From here on no earlier run clears go-live, even if this one never ends."""
        self.state.write(_LATEST, self.config, {"run_id": run_id})

    def _sizes(self, run: Run) -> tuple[str, dict[str, dict[str, int]]]:
        key = f"{self.config} {run.source} {run.target}"
        return key, self.state.read(_SIZES).get(key, {})

    def earlier_rows(self, run: Run) -> dict[str, list[int]]:
        started = run.started_at.isoformat()
        return {table: [n for at, n in sizes.items() if at != started] for table, sizes in self._sizes(run)[1].items()}

    def remember_sizes(self, run: Run) -> None:
        """A size counts only if both sides agreed on it, so that a half-loaded target is no baseline."""
        key, known = self._sizes(run)
        for name, table in run.tables.items():
            if table.target_rows and table.target_rows == table.source_rows:
                sizes = known.get(name, {}) | {run.started_at.isoformat(): table.target_rows}
                known[name] = dict(sorted(sizes.items())[-KEPT_SIZES:])
        self.state.write(_SIZES, key, known)
