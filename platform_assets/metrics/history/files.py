"""The files of `gold_history`: one for each version, never rewritten. Writing that file is what publishes."""

import json
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.figures import Figures, as_table, by_day
from platform_assets.metrics.history import provenance
from platform_assets.metrics.history.provenance import FACTS, Version
from platform_assets.metrics.lake import Lake
from platform_assets.storage.parquet import require_format, versioned

FORMAT = 2  # Format 1 is GMV's alone, and has no `_RULES_KEY`.

# Holds the highest version reached, since the loss of history's last file would leave no gap.
HIGH_WATER_MARK = "gold/.history_version"

FACTS_SCHEMA = pa.schema(
    (name, {"version": pa.int64(), "published_at": pa.timestamp("us")}.get(name, pa.string())) for name in FACTS
)
_RULES_KEY = b"platform_assets.rules"  # In the file's metadata: its version's layout and definition.


def name_of(lake: Lake, version: int) -> str:
    return lake.name(f"gold_history/{version:08}.parquet")


def path_of(lake: Lake, version: int) -> Path:
    return lake.data / name_of(lake, version)


def stored_versions(lake: Lake) -> set[int]:
    folder = lake.name("gold_history/")
    lake.files.refresh(folder)
    return {int(path.stem) for path in (lake.data / folder).glob("[0-9]" * 8 + ".parquet")}


def _highest_reached(lake: Lake) -> int:
    lake.files.refresh(lake.name(HIGH_WATER_MARK))
    mark = lake.data / lake.name(HIGH_WATER_MARK)
    return int(mark.read_bytes()) if mark.exists() else 0


def mark_reached(lake: Lake, version: int) -> None:
    if version > _highest_reached(lake):
        with lake.files.writing(lake.name(HIGH_WATER_MARK)) as temp_file:
            temp_file.write_bytes(b"%d" % version)


def latest_version(lake: Lake) -> int:
    # What is written last is read first, so a publication in between is no loss.
    reached, recorded, stored = _highest_reached(lake), provenance.recorded_versions(lake), stored_versions(lake)
    lost = {*range(1, max([reached, *recorded, *stored]) + 1)} - stored
    if lost:
        advice = f"`{lake.naming.command('rebuild')}` makes it again." if lost <= recorded else "Restore it."
        raise CouldNotRun(
            f"{lake.files.location}/{name_of(lake, min(lost))} is missing, so the published figures are not whole. {advice}"
        )
    return len(stored)


def write(lake: Lake, version: Version, days: Mapping[date, Figures]) -> None:
    """Only if absent, so that the delayed upload of a build that failed cannot replace a later build's version."""
    with lake.files.creating(name_of(lake, version.version)) as temp_file:
        pq.write_table(_rows(version, days), temp_file)


def restore(lake: Lake, version: Version, days: Mapping[date, Figures]) -> None:
    """Replaces a lost or damaged file with figures that have their recorded hash."""
    with lake.files.writing(name_of(lake, version.version)) as temp_file:
        pq.write_table(_rows(version, days), temp_file)


def _rows(version: Version, days: Mapping[date, Figures]) -> pa.Table:
    layout = version.layout
    empty_days = pa.Table.from_pylist([{"date": day} for day, figures in days.items() if not figures], layout.schema)
    rows = pa.concat_tables([as_table(layout, days.values()), empty_days]).sort_by("date")
    for field in FACTS_SCHEMA:
        rows = rows.append_column(field, pa.repeat(pa.scalar(getattr(version, field.name), field.type), len(rows)))
    schema = versioned(rows.schema, FORMAT, rules=version.model_dump_json(include={"layout", "definition"}))
    return rows.cast(schema)


def read(lake: Lake, number: int) -> tuple[Version, dict[date, Figures]]:
    path = path_of(lake, number)
    require_format(path, FORMAT)
    try:
        with pq.ParquetFile(path) as file:
            rows, metadata = file.read(), file.metadata.metadata
        first = rows.slice(0, 1).to_pylist()[0]
        facts = {name: first[name] for name in FACTS if name in first}  # The oldest files lack the approval.
        version = Version(**facts, **json.loads(metadata.get(_RULES_KEY, "{}")))
        return version, by_day(version.layout, rows)
    except (OSError, ValueError, LookupError, pa.ArrowException):
        raise CouldNotRun(f"{path} is damaged. Restore it from a backup.") from None
