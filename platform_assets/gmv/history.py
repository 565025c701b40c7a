"""Gold's history: one file per publication, never rewritten. Writing that file is what publishes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import query, read_parquet
from platform_assets.gmv.lake import Lake
from platform_assets.storage.atomic import replacing
from platform_assets.storage.parquet import require_format, write_whole

FORMAT = 1

Figures = dict[str, Decimal]  # One day's GMV by subsidiary.

GOLD_SCHEMA = pa.schema([("date", pa.date32()), ("subsidiary", pa.string()), ("gmv", pa.decimal128(18, 2))])
_SCHEMA = pa.schema(
    [
        *GOLD_SCHEMA,
        ("version", pa.int64()),
        ("published_at", pa.timestamp("us")),
        ("run_id", pa.string()),
        ("loads", pa.string()),  # The loads behind it, such as "1-40,42".
        ("rules", pa.string()),  # The settings behind it, as JSON.
    ]
)


@dataclass(frozen=True)
class PublishedDay:
    version: int
    figures: Figures


def _path(lake: Lake, version: int) -> Path:
    return lake.data / "gold_history" / f"{version:08}.parquet"


def _mark(lake: Lake) -> Path:
    """Holds the highest version reached, since the loss of history's last file would leave no gap."""
    return lake.data / "gold" / ".history_version"


def latest_version(lake: Lake) -> int:
    reached = int(_mark(lake).read_bytes()) if _mark(lake).exists() else 0
    names = {path.stem for path in _path(lake, 0).parent.glob("[0-9]" * 8 + ".parquet")}
    latest = max([reached, *map(int, names)])
    if len(names) < latest:
        lost = next(version for version in range(1, latest + 1) if f"{version:08}" not in names)
        raise CouldNotRun(f"{_path(lake, lost)} is missing, so the published figures are not whole. Restore it.")
    return latest


def attach(lake: Lake) -> int:
    """Offers SQL `gold_history` and `published`, and returns the latest version."""
    if latest := latest_version(lake):
        require_format(_path(lake, latest), FORMAT)
        files = [_path(lake, version) for version in range(1, latest + 1)]
        lake.view("gold_history", f"select * from {read_parquet(files)}")
    else:
        lake.sql.from_arrow(_SCHEMA.empty_table()).create_view("gold_history")
    lake.view("published", query("gold/published"))
    return latest


def published_days(lake: Lake) -> dict[date, PublishedDay]:
    attach(lake)
    days: dict[date, PublishedDay] = {}
    for day, subsidiary, gmv, version in lake.sql.execute("select * from published order by all").fetchall():
        figures = days.setdefault(day, PublishedDay(version, {})).figures
        if subsidiary is not None:
            figures[subsidiary] = gmv
    return days


def append(lake: Lake, days: Mapping[date, Figures], run_id: str | None, load_ids: Iterable[int]) -> int:
    version = latest_version(lake) + 1
    rules = lake.settings.model_dump(include={"ordering", "sequence_column", "refunds"})
    facts = {
        "version": version,
        "published_at": datetime.now(UTC).replace(tzinfo=None),
        "run_id": run_id,
        "loads": _ranges(load_ids),
        "rules": json.dumps(rules),
    }
    rows = [
        {"date": day, "subsidiary": subsidiary or None, "gmv": figures.get(subsidiary), **facts}
        for day, figures in sorted(days.items())
        for subsidiary in sorted(figures) or [""]
    ]
    write_whole(_path(lake, version), pa.Table.from_pylist(rows, _SCHEMA), FORMAT)
    with replacing(_mark(lake)) as draft:
        draft.write_bytes(b"%d" % version)
    return version


def _ranges(numbers: Iterable[int]) -> str:
    runs = [
        [number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
