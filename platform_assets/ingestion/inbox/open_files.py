"""Asks the operating system whether some process has a file open for writing."""

import fcntl
import os
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.storage.stores.disk import DiskFolder

# These refuse a lease whenever their server has not delegated the file, so a refusal proves nothing.
_NETWORK_FILE_SYSTEMS = ("nfs", "nfs4", "cifs", "smb3")
# Listing every process's files is too slow to repeat for each of many small files.
_LISTING_SECONDS = 2


def is_being_written(arrival: Arrival) -> bool:
    """False also if it cannot be known. An object in a store appears only once it is whole."""
    if not isinstance(arrival.folder, DiskFolder):
        return False
    return bool(has_writer(Path(arrival.location)))


def has_writer(path: Path) -> bool | None:
    """Returns None if no writer is seen but there may be one, of another user or on another machine."""
    is_refused = _refuses_lease(path)
    if is_refused is not None:
        return is_refused
    if os.path.realpath(path) in _open_for_writing(int(time.monotonic() / _LISTING_SECONDS)):
        return True
    return None


def _refuses_lease(path: Path) -> bool | None:
    """Linux grants a file's owner a read lease unless some process has the file open for writing."""
    if sys.platform != "linux":
        return None
    with suppress(OSError), path.open("rb", buffering=0) as file:  # Closing it releases the lease.
        # A writer that opens the file meanwhile would send SIGIO, which ends a process. SIGURG is ignored.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return None if _is_on_network(os.fstat(file.fileno()).st_dev) else True
        # A process that was forked meanwhile shares the descriptor, and would keep the lease alive.
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        return False
    return None


def _is_on_network(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    for mount in Path("/proc/self/mountinfo").read_text("utf-8", "replace").splitlines():
        if mount.split()[2] == number:
            return mount.partition(" - ")[2].split()[0] in _NETWORK_FILE_SYSTEMS
    return False


@lru_cache(maxsize=1)
def _open_for_writing(_period: int) -> frozenset[str]:
    """The files of those processes that this user may inspect."""
    return frozenset(_from_proc() if sys.platform == "linux" else _from_lsof())


def _from_proc() -> Iterator[str]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:  # The link's mode is the descriptor's.
                        yield str(link.readlink())


def _from_lsof() -> Iterator[str]:
    try:
        listing = subprocess.run(["lsof", "-wnP", "-Ffan"], capture_output=True, timeout=20, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return
    access = ""
    for line in os.fsdecode(listing).splitlines():
        if line.startswith("a"):
            access = line[1:]
        elif line.startswith("n") and access in ("w", "u"):
            yield line[1:]
