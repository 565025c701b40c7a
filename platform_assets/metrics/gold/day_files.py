"""`gold/<day>/data.parquet`, for other programs to read. History is the record, and these follow it."""

import hashlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.metrics import caches
from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history.files import HIGH_WATER_MARK
from platform_assets.metrics.lake import Lake
from platform_assets.storage.lake_files import PARALLEL_TRANSFERS
from platform_assets.storage.parquet import FORMAT_KEY, refuse_newer, write_versioned

FORMAT = 1
_PROOFS, _MOST_HASHED_ROWS = "day_files", 50


def _name(lake: Lake, day: date) -> str:
    return lake.name(f"gold/{day.isoformat()}/data.parquet")


def path(lake: Lake, day: date) -> Path:
    return lake.data / _name(lake, day)


def write_all(lake: Lake, days: Mapping[date, Figures]) -> None:
    def write(day: date) -> None:
        with lake.files.writing(_name(lake, day)) as temp_file:
            write_versioned(temp_file, days[day].table, FORMAT)

    with ThreadPoolExecutor(PARALLEL_TRANSFERS) as pool:
        list(pool.map(write, days))


def outdated(lake: Lake, days: Mapping[date, Figures]) -> list[date]:
    """The days whose file is missing, damaged or holds other figures.

    Hashing a small file is quicker than decoding it, so the bytes that were found to hold some figures are remembered.
    """
    lake.files.refresh(lake.name("gold/"))
    known = {*(caches.read(lake, _PROOFS, FORMAT) or b"").split()}
    proofs, found = set(), []
    for day, figures in days.items():
        try:
            content = path(lake, day).read_bytes()
        except OSError:
            content = b""
        proof = _proof(content, figures)
        if proof not in known and not _holds(content, figures):
            refuse_newer(path(lake, day), FORMAT)
            found.append(day)
        elif proof:
            proofs.add(proof)
    if proofs != known:
        caches.write(lake, _PROOFS, FORMAT, b" ".join(proofs))
    return found


def _proof(content: bytes, figures: Figures) -> bytes | None:
    if len(figures) > _MOST_HASHED_ROWS:
        return None
    expected = ascii((figures.layout, [column.to_pylist() for column in figures.table.columns]))
    return hashlib.sha256(content + expected.encode()).hexdigest().encode()


def _holds(content: bytes, figures: Figures) -> bool:
    try:
        with pq.ParquetFile(pa.BufferReader(content)) as file:
            is_ours = (file.metadata.metadata or {}).get(FORMAT_KEY.encode()) == b"%d" % FORMAT
            return is_ours and bool(file.read(use_threads=False).equals(figures.table))
    except (OSError, pa.ArrowException):
        return False


def unknown_files(lake: Lake, days: Iterable[date]) -> list[str]:
    """The files in gold that belong to none of these days."""
    expected = {lake.name(HIGH_WATER_MARK), *(_name(lake, day) for day in days)}
    return sorted({*lake.files.names(lake.name("gold"))} - expected)
