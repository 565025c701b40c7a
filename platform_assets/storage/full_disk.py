"""Distinguishes a full disk from other errors. The native libraries report it only in their message text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.errors import CouldNotRun, Unavailable

_DISK_FULL_MESSAGE = re.compile(r"No space left on device|Dis[ck] quota exceeded|database or disk is full")


def is_full(error: object) -> bool:
    return bool(_DISK_FULL_MESSAGE.search(str(error)))


class DiskFull(Unavailable):
    def __init__(self, cause: object) -> None:
        message = str(cause).partition("\n")[0].rstrip(".")
        super().__init__(f"The disk is full ({message}). Nothing is lost: free some space, and run it again.")


@contextmanager
def detect_full_disk() -> Iterator[None]:
    """Re-raises any library's out-of-space error as DiskFull."""
    try:
        yield
    except Exception as error:
        if is_full(error) and not isinstance(error, CouldNotRun):
            raise DiskFull(error) from error
        raise
