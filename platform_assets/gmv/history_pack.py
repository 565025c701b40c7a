"""A copy of history's older files in one, so that years of versions are quick to read.

It is this machine's cache. It counts only while each of those files has the size and time that it had.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.queries import literal, read_parquet
from platform_assets.gmv.lake import Lake
from platform_assets.storage.atomic import replacing

MOST_LOOSE_FILES = 30


def _path(lake: Lake) -> Path:
    return lake.project.work / "gold_history.parquet"


def _signature(files: Sequence[Path]) -> str:
    seen = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, files)]
    return hashlib.sha256(repr(seen).encode()).hexdigest()


def _packed(lake: Lake, files: Sequence[Path]) -> int:
    with suppress(OSError, KeyError, ValueError, pa.ArrowException):
        about = pq.read_metadata(_path(lake)).metadata or {}
        if _signature(files[: (count := int(about[b"versions"]))]) == about[b"signature"].decode():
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
        about = f"kv_metadata {{versions: '{len(files)}', signature: '{_signature(files)}'}}"
        with replacing(_path(lake)) as draft:
            lake.sql.execute(f"copy ({rows_of(lake, files)}) to {literal(draft)} (format parquet, {about})")
