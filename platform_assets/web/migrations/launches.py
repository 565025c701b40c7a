"""Starts `validate` as a process of its own, which outlives the server, and logs its output.

The log is locked before the process inherits it. The system frees that lock when the process ends, however it
ends, so any later server can tell whether it is still running.
"""

import fcntl
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from platform_assets.core.project import Project
from platform_assets.migration.run import decision_tokens
from platform_assets.migration.run.run_store import RunStore
from platform_assets.storage.atomic import replacing
from platform_assets.storage.locks import local_lock
from platform_assets.web import commands
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.safe_paths import file_in

MAX_CONCURRENT_RUNS = 2
_LOG, _RECORD = "launch.log", "launch.json"
_LOG_BYTES = 16 * 1024


class Launch(BaseModel):
    """The latest process that a server started for a run."""

    config: str
    at: datetime
    started_by: str | None = None
    decision: int | None = None  # How many decisions the run will have once this one is recorded.


def _is_locked(log: Path) -> bool:
    with log.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False


class Launches:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.root = RunStore(project).folder("any").parent  # On this machine, as its processes are.

    @contextmanager
    def admitting(self) -> Iterator[None]:
        """Lets one request at a time check and launch a run, so two cannot both take the last slot or decide."""
        with local_lock(self._project.work, "dashboard"):
            if self.count() >= MAX_CONCURRENT_RUNS:
                raise Refusal(429, f"{MAX_CONCURRENT_RUNS} runs are in progress already. Try again when one has ended.")
            yield

    def launch(self, run_id: str, config: str, flags: Mapping[str, object], decision: int | None = None) -> None:
        """Give `decision` only for one that came with an approver's key, since it is recorded as authenticated."""
        # Joined by `=`, a value that starts with a dash is still a value.
        given = [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items() if value]
        command = [*commands.PROGRAM, f"--project={self._project.root}", "validate"]
        folder = self.root / run_id
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _LOG).unlink(missing_ok=True)
        environment = dict(os.environ)
        if decision:
            verdict, by, reason = (str(flags[name]) for name in ("approve", "approved-by", "approval-reason"))
            environment |= decision_tokens.issue(folder, verdict, by, reason)
        started_by = str(flags.get("started-by", "")) or None
        record = Launch(config=config, at=datetime.now(UTC), started_by=started_by, decision=decision)
        with (folder / _LOG).open("xb") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            with replacing(folder / _RECORD) as temp_file:
                temp_file.write_text(record.model_dump_json())
            process = subprocess.Popen(
                [*command, f"--run-id={run_id}", *given],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()

    def count(self) -> int:
        return sum(self.is_alive(run_id) for run_id in self.ids())

    def ids(self) -> list[str]:
        return [path.parent.name for path in self.root.glob(f"*/{_RECORD}")]

    def is_alive(self, run_id: str) -> bool:
        try:
            log = file_in(self.root, run_id, _LOG)
            return log is not None and _is_locked(log)
        except FileNotFoundError:  # The next launch is replacing it.
            return True

    def read(self, run_id: str) -> Launch | None:
        try:
            path = file_in(self.root, run_id, _RECORD)
            return Launch.model_validate_json(path.read_bytes()) if path else None
        except ValidationError:
            return None

    def log(self, run_id: str) -> str:
        """Returns the end of the run's log, which is where the cause of a failure is."""
        path = file_in(self.root, run_id, _LOG)
        if not path:
            return ""
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            return file.read(_LOG_BYTES).decode(errors="replace").strip()
