"""Where runs are kept: `data/migrations/<run id>/`, with `run.json` and a file of differences for each table."""

import json
import re
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError, CouldNotRun, NewerFormat
from platform_assets.core.project import Project
from platform_assets.migration.runs import FORMAT, Run
from platform_assets.storage.atomic import replacing

_RUN_ID = re.compile(r"\w[\w.:+=-]{0,119}", re.ASCII)


class NoSuchRun(ConfigError):
    pass


class Ledger:
    def __init__(self, project: Project) -> None:
        self._root = project.data / "migrations"

    def folder(self, run_id: str) -> Path:
        if not _RUN_ID.fullmatch(run_id):
            raise NoSuchRun(
                "A run id is up to 120 letters, digits and . _ - : + =, and starts with a letter or a digit."
            )
        return self._root / run_id

    def new_id(self) -> str:
        """Taken as it is made, so two runs that start in one second get one each."""
        self._root.mkdir(parents=True, exist_ok=True)
        stem = f"run-{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}"
        for number in count(1):
            try:
                self.folder(run_id := f"{stem}{f'-{number}' * (number > 1)}").mkdir()
            except FileExistsError:
                continue
            return run_id
        raise AssertionError

    def set_aside(self, run_id: str) -> Path | None:
        """An id may be used again. The earlier run's record, with its sign-offs, is kept under a name that no id has."""
        if not (self.folder(run_id) / "run.json").exists():
            return None
        kept = next(path for n in count(1) if not (path := self._root / f"{run_id}~{n}").exists())
        return self.folder(run_id).rename(kept)

    def save(self, run: Run) -> None:
        with replacing(self.folder(run.run_id) / "run.json") as draft:
            draft.write_text(run.model_dump_json(indent=1), encoding="utf-8")

    def read(self, run_id: str) -> Run:
        if not (path := self.folder(run_id) / "run.json").exists():
            latest = ", ".join(self.ids()[:5]) or "none"
            raise NoSuchRun(f"There is no run {run_id} in {self._root}. The latest: {latest}.")
        try:
            if (stored := json.loads(path.read_bytes()))["format"] > FORMAT:
                raise NewerFormat(path, stored["format"], FORMAT)
            return Run.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError):
            raise CouldNotRun(f"{path} is damaged. Restore it from a backup, or remove its folder.") from None

    def ids(self) -> list[str]:
        """The last to be written first."""
        paths = sorted(self._root.glob("*/run.json"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        return [path.parent.name for path in paths if _RUN_ID.fullmatch(path.parent.name)]
