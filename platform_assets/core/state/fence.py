"""Fencing: stops a process that has lost a distributed lock from writing as if it still held it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from platform_assets.core.errors import Unavailable

# This is process-wide, since the holder of a lock may hand its writes to other threads.
_held: dict[Callable[[], bool], str] = {}
_lock = threading.Lock()


class LockLost(Unavailable):
    """The work must not be retried without taking the lock again, since another run may hold it by now."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"The connection to the state store broke while this run held the lock for {name}, "
            "so it stopped writing. Run it again."
        )


@contextmanager
def holding(name: str, is_held: Callable[[], bool]) -> Iterator[None]:
    with _lock:
        _held[is_held] = name
    try:
        yield
    finally:
        with _lock:
            del _held[is_held]


def confirm_locks() -> None:
    """Call this just before a write to anything shared. It costs nothing in a project whose state is embedded."""
    with _lock:
        for is_held, name in _held.items():
            if not is_held():
                raise LockLost(name)
