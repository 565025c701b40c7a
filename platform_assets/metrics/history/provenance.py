"""What each version was made from. It is kept beside bronze, so that history can be restored from bronze alone."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.metrics.figures import GMV_LAYOUT, Figures, Layout
from platform_assets.metrics.lake import Lake

FORMAT = 2  # Format 1 is GMV's alone, and has no `layout` and no `definition`.

# The facts of a version that each of its rows has in history.
FACTS = ("version", "published_at", "run_id", "loads", "rules", "approved_by", "approval_reason")


@dataclass(frozen=True)
class Rules:
    settings: dict[str, Any]  # Short enough to show beside each figure.
    definition: dict[str, Any]  # The rest of what a replay needs, such as the text of each query.

    @property
    def summary(self) -> str:
        definition = hashlib.sha256(json.dumps(self.definition, sort_keys=True).encode()).hexdigest()[:12]
        return json.dumps(self.settings | {"definition": definition})

    @property
    def code_version(self) -> str:
        return hashlib.sha256(self.summary.encode()).hexdigest()[:12]


class Version(BaseModel):
    version: int
    published_at: datetime
    run_id: str | None = None
    loads: str  # Such as "1-40,42".
    rules: str  # `Rules.summary`
    approved_by: str | None = None
    approval_reason: str | None = None
    layout: Layout = GMV_LAYOUT
    definition: dict[str, Any] | None = None

    @property
    def load_ids(self) -> set[int]:
        ends = (part.split("-") for part in self.loads.split(",") if part)
        return {number for each in ends for number in range(int(each[0]), int(each[-1]) + 1)}


class Record(Version):
    days: list[date]
    sha256: str  # Of its figures, which a rebuild must come to.
    format: int = FORMAT


def ranges(numbers: Iterable[int]) -> str:
    consecutive = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in consecutive]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def digest(days: Mapping[date, Figures]) -> str:
    """Stored records have this hash, so what it is taken of must never change."""

    def texts(row: tuple[Any, ...]) -> tuple[str, ...]:
        return tuple(f"{value:f}" if isinstance(value, Decimal) else str(value) for value in row)

    lines = [(str(day), list(map(texts, days[day].rows()))) for day in sorted(days)]
    return hashlib.sha256(repr(lines).encode()).hexdigest()


def _name(lake: Lake, version: int) -> str:
    return f"{lake.naming.provenance_folder}/{version:08}.json"


def recorded_versions(lake: Lake) -> set[int]:
    folder = lake.naming.provenance_folder
    stems = (name.removeprefix(f"{folder}/").removesuffix(".json") for name in lake.files.names(folder))
    return {int(stem) for stem in stems if stem.isdigit()}


def write(lake: Lake, version: Version, days: Mapping[date, Figures]) -> None:
    record = Record(**version.model_dump(), days=sorted(days), sha256=digest(days))
    with lake.files.creating(_name(lake, version.version)) as temp_file:
        temp_file.write_text(record.model_dump_json(), "utf-8")


def read(lake: Lake, versions: Iterable[int]) -> list[Record]:
    names = [_name(lake, version) for version in sorted(versions)]
    lake.files.ensure_local(names)
    return [_record(lake, name) for name in names]


def _record(lake: Lake, name: str) -> Record:
    try:
        stored = json.loads((lake.data / name).read_bytes())
        if stored["format"] > FORMAT:
            raise NewerFormat(name, stored["format"], FORMAT)
        return Record.model_validate(stored)
    except (ValueError, LookupError, TypeError, FileNotFoundError):
        raise CouldNotRun(
            f"{lake.files.location}/{name} is missing or damaged. Restore it, or delete it to have it written from history."
        ) from None
