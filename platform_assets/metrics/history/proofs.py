"""Which large versions this machine has already proved by their hash, which takes seconds for a million figures.

It is a cache. A proof counts only while the version's file has the size and the times that it had.
"""

from contextlib import suppress

from platform_assets.metrics.history import files
from platform_assets.metrics.history.provenance import Record
from platform_assets.metrics.lake import Lake

LEAST_BYTES = 50_000  # A smaller file is quicker to prove again.


def seal_of(lake: Lake, record: Record) -> str | None:
    """Take it before the file is read, so that it cannot vouch for a later change."""
    status = files.path_of(lake, record.version).stat()
    if status.st_size < LEAST_BYTES:
        return None
    return f"{record.sha256} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read(lake: Lake) -> set[str]:
    with suppress(OSError, ValueError):
        return {*(lake.project.work / f"{lake.naming.history_table}.proved").read_text().splitlines()}
    return set()


def write(lake: Lake, seals: set[str]) -> None:
    with suppress(OSError):  # A reader may have no right to write. A torn line matches no seal.
        (lake.project.work / f"{lake.naming.history_table}.proved").write_text("\n".join(sorted(seals)))
