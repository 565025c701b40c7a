"""Tells a run whose process has died from one that is alive: the process holds a lock, which ends with it.

A run's record is written once its lock is held, and both are files on the machine that it runs on. So a record whose
lock is free is proof of death, and a run on another machine is never taken for dead.
"""

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from platform_assets.core.project import Project
from platform_assets.core.state.store import VARIABLE

FORMAT = 1


@dataclass(frozen=True)
class RunLock:
    record: Path
    lock: FileLock
    sources: Sequence[str]  # Set for an ingest that loads before Dagster knows of it.

    @property
    def run_id(self) -> str:
        return self.record.stem

    def release(self) -> None:
        """Leaves the record, for another process to find."""
        self.lock.release()

    def remove(self) -> None:
        """For a run whose end Dagster has recorded."""
        self.record.unlink(missing_ok=True)
        self.release()
        self.record.with_suffix(".lock").unlink(missing_ok=True)


def _folder(project: Project) -> Path:
    """Machines may share the project folder through a file system that does not share its locks."""
    name = f"runs-{socket.gethostname()}" if project.variables.is_set(VARIABLE) else "runs"
    return project.work / name


def _record(project: Project, run_id: str) -> Path:
    return _folder(project) / f"{run_id}.json"


def _lock_of(record: Path) -> FileLock:
    return FileLock(record.with_suffix(".lock"), thread_local=False)


def _sources_in(record: Path) -> list[str]:
    with suppress(FileNotFoundError, ValueError):  # Its run has ended, or had not begun its work.
        return list(json.loads(record.read_bytes()).get("sources", []))
    return []


def hold(project: Project, run_id: str, sources: Sequence[str] = ()) -> RunLock:
    record = _record(project, run_id)
    record.parent.mkdir(parents=True, exist_ok=True)
    lock = _lock_of(record)
    lock.acquire()
    record.write_text(json.dumps({"version": FORMAT, "sources": list(sources)}))
    return RunLock(record, lock, sources)


def has_record(project: Project, run_id: str) -> bool:
    return _record(project, run_id).exists()


def is_loading_first(project: Project) -> bool:
    """Whether an ingest is under way that Dagster may not know of yet."""
    return any(map(_sources_in, _folder(project).glob("*.json")))


def abandoned(project: Project) -> Iterator[RunLock]:
    """The runs whose process has gone. Each is locked while it is looked at, so that only one process reports it."""
    for record in sorted(_folder(project).glob("*.json")):
        lock = _lock_of(record)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield RunLock(record, lock, _sources_in(record))
        finally:
            lock.release()
