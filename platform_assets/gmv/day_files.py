"""`gold/<day>/data.parquet`, for other programs to read. History is the record, and these follow it."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.gmv.history import FORMAT, GOLD_SCHEMA, Figures
from platform_assets.gmv.lake import Lake
from platform_assets.storage.parquet import write_whole


def path(lake: Lake, day: date) -> Path:
    return lake.data / "gold" / day.isoformat() / "data.parquet"


def as_table(days: Mapping[date, Figures]) -> pa.Table:
    rows = [
        {"date": day, "subsidiary": subsidiary, "gmv": gmv}
        for day, figures in days.items()
        for subsidiary, gmv in sorted(figures.items())
    ]
    return pa.Table.from_pylist(rows, GOLD_SCHEMA)


def write(lake: Lake, day: date, figures: Figures) -> None:
    write_whole(path(lake, day), as_table({day: figures}), FORMAT)


def unlike(lake: Lake, days: Mapping[date, Figures]) -> list[date]:
    """The days whose file is missing, damaged or holds other figures."""

    def holds(day: date) -> bool:
        try:
            with pq.ParquetFile(path(lake, day)) as file:
                return bool(file.read(use_threads=False).equals(as_table({day: days[day]})))
        except (OSError, pa.ArrowException):
            return False

    return [day for day in days if not holds(day)]
