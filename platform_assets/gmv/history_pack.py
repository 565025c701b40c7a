"""A copy of history's older files in one, so that years of versions are quick to read.

It is this machine's cache. It counts only while it is whole, and each of those files has the size and time that it had.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platform_assets.core.queries import literal, read_parquet
from platform_assets.gmv.lake import Lake
from platform_assets.storage.atomic import replacing

MOST_LOOSE_FILES = 30


def _path(lake: Lake) -> Path:
    return lake.project.work / "gold_history.parquet"


def _seal(lake: Lake, files: Sequence[Path]) -> str:
    seen = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, files)]
    return f"{len(files)} {hashlib.sha256(repr(seen).encode() + _path(lake).read_bytes()).hexdigest()}"


def _packed(lake: Lake, files: Sequence[Path]) -> int:
    with suppress(OSError, ValueError):
        seal = _path(lake).with_suffix(".seal").read_text()
        if _seal(lake, files[: (count := int(seal.partition(" ")[0]))]) == seal:
            return count
    return 0


def rows_of(lake: Lake, files: Sequence[Path]) -> str:
    """A query for the rows of `files`, which are every version in order."""
    packed = _packed(lake, files)
    parts = [f"from {read_parquet([_path(lake)])} where version <= {packed}"] * bool(packed)
    if loose := files[packed:]:
        parts.append(f"from {read_parquet(loose, 'hive_partitioning = false, union_by_name = true')}")
    return " union all by name ".join(parts)


def renew(lake: Lake, files: Sequence[Path]) -> None:
    """The caller has the turn."""
    if len(files) - _packed(lake, files) > MOST_LOOSE_FILES:
        with replacing(_path(lake)) as draft:
            lake.sql.execute(f"copy ({rows_of(lake, files)}) to {literal(draft)} (format parquet)")
        _path(lake).with_suffix(".seal").write_text(_seal(lake, files))
