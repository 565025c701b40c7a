"""A copy of many of history's files in one, so that years of versions are quick to read.

It is this machine's cache. It counts only while it is whole, and each of those files has the size and time that it had.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.lake import Lake
from platform_assets.storage.atomic import replacing

MOST_LOOSE_FILES = 30


def _path(lake: Lake, files: Sequence[Path]) -> Path:
    return lake.project.work / f"{lake.naming.history_table}.{files[0].name}"


def _seal(pack: Path, files: Sequence[Path]) -> str:
    seen = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, files)]
    return f"{len(files)} {hashlib.sha256(repr(seen).encode() + pack.read_bytes()).hexdigest()}"


def _count_packed(pack: Path, files: Sequence[Path]) -> int:
    with suppress(OSError, ValueError):
        seal = pack.with_suffix(".seal").read_text()
        count = int(seal.partition(" ")[0])
        if _seal(pack, files[:count]) == seal:
            return count
    return 0


def rows_of(lake: Lake, files: Sequence[Path]) -> str:
    """A query for the rows of `files`: consecutive versions that have one layout."""
    pack, parts = _path(lake, files), []
    packed = _count_packed(pack, files)
    if packed:
        parts.append(f"from {read_parquet([pack])} where version <= {int(files[packed - 1].stem)}")
    if files[packed:]:
        parts.append(f"from {read_parquet(files[packed:], 'hive_partitioning = false, union_by_name = true')}")
    return " union all by name ".join(parts)


def renew(lake: Lake, files: Sequence[Path]) -> None:
    """The caller holds the lock."""
    pack = _path(lake, files)
    if len(files) - _count_packed(pack, files) > MOST_LOOSE_FILES:
        with replacing(pack) as temp_file:
            lake.sql.execute(f"copy ({rows_of(lake, files)}) to {literal(temp_file)} (format parquet)")
        pack.with_suffix(".seal").write_text(_seal(pack, files))
