"""Tells a full disk from other faults. The native libraries say so only in their messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.errors import CouldNotRun, Unavailable

_SAID = re.compile(r"No space left on device|Dis[ck] quota exceeded|database or disk is full")


def is_full(error: object) -> bool:
    return bool(_SAID.search(str(error)))


class DiskFull(Unavailable):
    def __init__(self, cause: object) -> None:
        said = str(cause).partition("\n")[0].rstrip(".")
        super().__init__(f"The disk is full ({said}). Nothing is lost: free some space, and run it again.")


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_full(error) and not isinstance(error, CouldNotRun):
            raise DiskFull(error) from error
        raise
