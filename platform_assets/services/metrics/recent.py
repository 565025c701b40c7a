"""A small cache for results that are slow to compute, and whose key names everything that they depend on."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from platform_assets.core.errors import Unavailable

T = TypeVar("T")
_WAIT_SECONDS = 10


class RecentResults(Generic[T]):
    """It computes one result at a time, which bounds the memory that many readers can take."""

    def __init__(self, capacity: int, size: Callable[[T], int] = lambda _: 1) -> None:
        self._capacity, self._size = capacity, size
        self._results: dict[Hashable, T] = {}
        self._computing = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        found = self._results.get(key)
        if found is not None:
            return found
        if not self._computing.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The server is busy computing another answer. Try again in a moment.")
        try:
            if key not in self._results:
                self._results[key] = compute()
            while len(self._results) > 1 and sum(map(self._size, self._results.values())) > self._capacity:
                del self._results[next(iter(self._results))]
            return self._results[key]
        finally:
            self._computing.release()
