"""Tells lag from loss in a run's stored differences."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from platform_assets.migration.diff import differences
from platform_assets.migration.run.record import Run

# Why lag explains a difference, or NULL for loss. Only the files of a live sync have it.
COLUMN = "lag"


def is_told_apart(run: Run | None) -> bool:
    """A record of format 1 has every difference of a live sync as MEDIUM, whatever explains it."""
    return run is not None and run.mode == "live_sync" and run.format > 1


def is_marked(path: Path) -> bool:
    return COLUMN in pq.read_schema(path).names


def read(path: Path, only: str | None) -> Iterator[tuple[str | None, ...]]:
    """Like `differences.read`. `only` is "lag" or "loss", and a difference that is not marked is loss."""
    if only and is_marked(path):
        marked = differences.read(path, (*differences.SHOWN, COLUMN))
        yield from (row[:-1] for row in marked if (row[-1] is not None) == (only == "lag"))
    elif only != "lag":
        yield from differences.read(path)
