"""`gold/<day>/data.parquet`, for other programs to read. History is the record, and these follow it."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.metrics.figures import Figures
from platform_assets.metrics.history.files import HIGH_WATER_MARK
from platform_assets.metrics.lake import Lake
from platform_assets.storage.lake_files import PARALLEL_TRANSFERS
from platform_assets.storage.parquet import FORMAT_KEY, refuse_newer, write_versioned

FORMAT = 1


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
    """The days whose file is missing, damaged or holds other figures."""

    def is_current(day: date) -> bool:
        try:
            with pq.ParquetFile(path(lake, day)) as file:
                is_ours = (file.metadata.metadata or {}).get(FORMAT_KEY.encode()) == b"%d" % FORMAT
                return is_ours and bool(file.read(use_threads=False).equals(days[day].table))
        except (OSError, pa.ArrowException):
            return False

    lake.files.refresh(lake.name("gold/"))
    found = [day for day in days if not is_current(day)]
    for day in found:
        refuse_newer(path(lake, day), FORMAT)
    return found


def unknown_files(lake: Lake, days: Iterable[date]) -> list[str]:
    """The files in gold that belong to none of these days."""
    expected = {lake.name(HIGH_WATER_MARK), *(_name(lake, day) for day in days)}
    return sorted({*lake.files.names(lake.name("gold"))} - expected)
