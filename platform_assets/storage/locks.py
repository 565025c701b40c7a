"""Locks between our own processes.

A lock is released when its holder dies, so none is ever stale. `local_lock` guards something on this machine's disk,
and `distributed_lock` guards what all of a project's machines share.
"""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from platform_assets.core.project import Project
from platform_assets.core.state import shared_state
from platform_assets.storage.full_disk import detect_full_disk

log = logging.getLogger(__name__)


@contextmanager
def local_lock(work: Path, name: str, before_waiting: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Waits until no one else works on `name`, and yields an empty scratch folder for that work."""
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / f"{name}.lock")
    try:
        held = lock.acquire(timeout=0.5)
    except Timeout:
        log.info("Waiting for another run to finish with %s.", name)
        before_waiting()
        held = lock.acquire()
    with held, detect_full_disk():
        _clear_abandoned(work, name)
        scratch = work / name
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _clear_abandoned(work: Path, own: str) -> None:
    """Removes the scratch folders of killed runs.

    Their lock may never be taken again, and they can hold whole tables.
    """
    with os.scandir(work) as entries:
        folders = [each.name for each in entries if each.is_dir() and each.name != own]
    for name in folders:
        lock = work / f"{name}.lock"
        if lock.exists():
            with suppress(OSError), FileLock(lock, blocking=False):  # A Timeout is an OSError.
                shutil.rmtree(work / name)


def _is_locked_locally(work: Path, name: str) -> bool:
    try:
        with FileLock(work / f"{name}.lock", blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def distributed_lock(project: Project, name: str, before_waiting: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """A lock across all machines. If it is lost, writes to the lake and the state store raise LockLost."""

    def wait() -> None:
        log.info("Waiting for another machine to finish with %s.", name)
        before_waiting()

    state = shared_state(project)
    with (
        local_lock(project.work, name, before_waiting) as scratch,
        state.lock(name, wait) if state else nullcontext(),
    ):
        yield scratch


def is_locked(project: Project, name: str) -> bool:
    state = shared_state(project)
    return state.is_locked(name) if state else _is_locked_locally(project.work, name)
