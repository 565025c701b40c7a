"""`gold/<day>/data.parquet`, for other programs to read. History is the record, and these follow it."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.gmv.history import FORMAT, GOLD_SCHEMA, Figures
from platform_assets.gmv.lake import Lake
from platform_assets.storage.lake_files import SIDE_BY_SIDE
from platform_assets.storage.parquet import FORMAT_KEY, refuse_newer, write_stamped


def path(lake: Lake, day: date) -> Path:
    return lake.data / "gold" / day.isoformat() / "data.parquet"


def as_table(days: Mapping[date, Figures]) -> pa.Table:
    rows = [
        {"date": day, "subsidiary": subsidiary, "gmv": gmv}
        for day, figures in days.items()
        for subsidiary, gmv in sorted(figures.items())
    ]
    return pa.Table.from_pylist(rows, GOLD_SCHEMA)


def write_all(lake: Lake, days: Mapping[date, Figures]) -> None:
    def write(day: date) -> None:
        with lake.files.writing(path(lake, day).relative_to(lake.data).as_posix()) as draft:
            write_stamped(draft, as_table({day: days[day]}), FORMAT)

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        list(pool.map(write, days))


def unlike(lake: Lake, days: Mapping[date, Figures]) -> list[date]:
    """The days whose file is missing, damaged or holds other figures."""

    def holds(day: date) -> bool:
        try:
            with pq.ParquetFile(path(lake, day)) as file:
                is_ours = (file.metadata.metadata or {}).get(FORMAT_KEY.encode()) == b"%d" % FORMAT
                return is_ours and bool(file.read(use_threads=False).equals(as_table({day: days[day]})))
        except (OSError, pa.ArrowException):
            return False

    lake.files.refresh("gold/")
    found = [day for day in days if not holds(day)]
    for day in found:
        refuse_newer(path(lake, day), FORMAT)
    return found
