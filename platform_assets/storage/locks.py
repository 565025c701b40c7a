"""Turns between our own processes. The system frees a lock when its holder dies, so none is ever left over."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


@contextmanager
def turn(work: Path, name: str, before_waiting: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Waits until no one else works on `name`, and yields an empty scratch folder for that work."""
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / f"{name}.lock")
    try:
        held = lock.acquire(timeout=0.5)
    except Timeout:
        log.info("Waiting for another run to finish with %s.", name)
        before_waiting()
        held = lock.acquire()
    with held:
        scratch = work / name
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def is_taken(work: Path, name: str) -> bool:
    try:
        with FileLock(work / f"{name}.lock", blocking=False):
            return False
    except Timeout:
        return True
