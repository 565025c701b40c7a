"""What each publication was made from, kept beside bronze, so that history can be made again from bronze alone."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.gmv.lake import Lake

FORMAT = 1
FOLDER = "bronze/_publications"  # No source can have that name.


class Version(BaseModel):
    """The facts that each row of a version has in history."""

    version: int
    published_at: datetime
    run_id: str | None = None
    loads: str  # Such as "1-40,42".
    rules: str  # The settings, as JSON.
    approved_by: str | None = None
    approval_reason: str | None = None

    @property
    def load_ids(self) -> set[int]:
        ends = (part.split("-") for part in self.loads.split(",") if part)
        return {number for each in ends for number in range(int(each[0]), int(each[-1]) + 1)}


class Entry(Version):
    days: list[date]
    sha256: str  # Of its figures, which a rebuild must come to.
    format: int = FORMAT


def ranges(numbers: Iterable[int]) -> str:
    runs = [
        [number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def digest(days: Mapping[date, Mapping[str, Decimal]]) -> str:
    lines: list[Any] = [
        (str(day), sorted((name, f"{gmv:.2f}") for name, gmv in days[day].items())) for day in sorted(days)
    ]
    return hashlib.sha256(repr(lines).encode()).hexdigest()


def _name(version: int) -> str:
    return f"{FOLDER}/{version:08}.json"


def versions(lake: Lake) -> set[int]:
    return {int(stem) for name in lake.files.names(FOLDER) if (stem := name[len(FOLDER) + 1 : -5]).isdigit()}


def write(lake: Lake, version: Version, days: Mapping[date, Mapping[str, Decimal]]) -> None:
    with lake.files.writing(_name(version.version)) as draft:
        draft.write_text(
            Entry(**version.model_dump(), days=sorted(days), sha256=digest(days)).model_dump_json(), "utf-8"
        )


def read(lake: Lake, versions: Iterable[int]) -> list[Entry]:
    lake.files.need(names := [_name(version) for version in sorted(versions)])
    return [_entry(lake, name) for name in names]


def _entry(lake: Lake, name: str) -> Entry:
    try:
        if (stored := json.loads((lake.data / name).read_bytes()))["format"] > FORMAT:
            raise NewerFormat(name, stored["format"], FORMAT)
        return Entry.model_validate(stored)
    except (ValueError, LookupError, TypeError, FileNotFoundError):
        raise CouldNotRun(
            f"{lake.files.location}/{name} is missing or damaged. Restore it, or delete it to have it written from history."
        ) from None
