"""Gold's history: one file per publication, never rewritten. Writing that file is what publishes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import query
from platform_assets.gmv import history_pack, journal
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.journal import Version
from platform_assets.gmv.lake import Lake
from platform_assets.storage.parquet import require_format, write_stamped

FORMAT = 1

Figures = dict[str, Decimal]  # One day's GMV by subsidiary.

GOLD_SCHEMA = pa.schema([("date", pa.date32()), ("subsidiary", pa.string()), ("gmv", pa.decimal128(18, 2))])
# A file may lack the last two.
_SCHEMA = pa.schema(
    [
        *GOLD_SCHEMA,
        ("version", pa.int64()),
        ("published_at", pa.timestamp("us")),
        *((name, pa.string()) for name in ("run_id", "loads", "rules", "approved_by", "approval_reason")),
    ]
)
# Holds the highest version reached, since the loss of history's last file would leave no gap.
MARK = "gold/.history_version"


@dataclass(frozen=True)
class PublishedDay:
    made: Version
    figures: Figures

    @property
    def version(self) -> int:
        return self.made.version


def total(figures: Figures) -> Decimal:
    return sum(figures.values(), Decimal("0.00"))


def figures_in(rows: Iterable[tuple[Any, ...]]) -> dict[date, Figures]:
    """A day with no sales has one row, with no subsidiary."""
    days: dict[date, Figures] = {}
    for day, subsidiary, gmv in sorted(rows, key=lambda row: (row[0], row[1] or "")):
        days.setdefault(day, {}).update({subsidiary: gmv} if subsidiary else {})
    return days


def _name(version: int) -> str:
    return f"gold_history/{version:08}.parquet"


def _files(lake: Lake, latest: int) -> list[Path]:
    return [lake.data / _name(version) for version in range(1, latest + 1)]


def stored_versions(lake: Lake) -> set[int]:
    lake.files.refresh("gold_history/")
    return {int(path.stem) for path in (lake.data / "gold_history").glob("[0-9]" * 8 + ".parquet")}


def _marked(lake: Lake) -> int:
    lake.files.refresh(MARK)
    return int(mark.read_bytes()) if (mark := lake.data / MARK).exists() else 0


def mark_reached(lake: Lake, version: int) -> None:
    if version > _marked(lake):
        with lake.files.writing(MARK) as draft:
            draft.write_bytes(b"%d" % version)


def latest_version(lake: Lake) -> int:
    # What is written last is read first, so a publication in between is no loss.
    reached, noted, stored = _marked(lake), journal.versions(lake), stored_versions(lake)
    if lost := {*range(1, max([reached, *noted, *stored]) + 1)} - stored:
        advice = "`gmv rebuild` makes it again." if lost <= noted else "Restore it."
        raise CouldNotRun(
            f"{lake.files.location}/{_name(min(lost))} is missing, so the published figures are not whole. {advice}"
        )
    return len(stored)


def attach(lake: Lake, until: datetime | None = None) -> int:
    """Offers SQL `gold_history` and `published`, as they were at `until`, and returns the latest version."""
    lake.sql.from_arrow(_SCHEMA.empty_table()).create_view("no_history")
    rows = "select * from no_history"
    if latest := latest_version(lake):
        require_format(lake.data / _name(latest), FORMAT)
        rows += f" union all by name {history_pack.rows_of(lake, _files(lake, latest))}"
    lake.view("gold_history", f"select * from ({rows})" + f" where published_at <= '{until}'" * bool(until))
    lake.view("published", query("gold/published"))
    _refuse_edits(lake)
    return latest


def _refuse_edits(lake: Lake) -> None:
    """A withheld day has only its history to tie to, so each version must still have the hash that was noted for it."""
    rows = lake.sql.execute("select version, date, subsidiary, gmv from gold_history order by version").fetchall()
    found = {version: figures_in(row[1:] for row in group) for version, group in groupby(rows, lambda row: row[0])}
    for entry in journal.read(lake, journal.versions(lake) & found.keys()):
        if journal.digest(found[entry.version]) != entry.sha256:
            raise CouldNotRun(
                f"{lake.files.location}/{_name(entry.version)} is not what was published. `gmv rebuild` makes it again."
            )


def _days(lake: Lake, where: str, *parameters: object) -> list[tuple[date, PublishedDay]]:
    attach(lake)
    rows = lake.sql.execute(f"select * from gold_history {where} order by date, version", parameters).fetchall()
    made = {row[3]: row[3:] for row in rows}
    versions = {
        number: Version(**dict(zip(Version.model_fields, facts, strict=True))) for number, facts in made.items()
    }
    return [
        (day, PublishedDay(versions[version], figures_in(row[:3] for row in group)[day]))
        for (day, version), group in groupby(rows, lambda row: (row[0], row[3]))
    ]


def published_days(lake: Lake) -> dict[date, PublishedDay]:
    return dict(_days(lake, "semi join published using (date, version)"))


def of_days(lake: Lake, first: date, last: date) -> dict[date, list[PublishedDay]]:
    found = groupby(_days(lake, "where date between ? and ?", first, last), lambda each: each[0])
    return {day: [version for _, version in versions] for day, versions in found}


def next_version(lake: Lake, log: FeedLog, **facts: str | None) -> Version:
    """What a publication now would be made from."""
    rules = lake.settings.model_dump(include={"ordering", "sequence_column", "refunds"})
    loads, now = journal.ranges(load.load_id for load in log.standing), datetime.now(UTC).replace(tzinfo=None)
    return Version(version=latest_version(lake) + 1, published_at=now, loads=loads, rules=json.dumps(rules), **facts)


def append(lake: Lake, version: Version, days: Mapping[date, Figures]) -> None:
    write(lake, version, days)
    journal.write(lake, version, days)
    mark_reached(lake, version.version)
    history_pack.renew(lake, _files(lake, version.version))


def write(lake: Lake, version: Version, days: Mapping[date, Figures]) -> None:
    rows = [
        {"date": day, "subsidiary": subsidiary or None, "gmv": figures.get(subsidiary), **vars(version)}
        for day, figures in sorted(days.items())
        for subsidiary in sorted(figures) or [""]
    ]
    with lake.files.writing(_name(version.version)) as draft:
        write_stamped(draft, pa.Table.from_pylist(rows, _SCHEMA), FORMAT)


def read(lake: Lake, version: int) -> tuple[Version, dict[date, Figures]]:
    require_format(path := lake.data / _name(version), FORMAT)
    try:
        with pq.ParquetFile(path) as file:
            rows = file.read().to_pylist()
        return Version(**rows[0]), figures_in((row["date"], row["subsidiary"], row["gmv"]) for row in rows)
    except (OSError, ValueError, LookupError):
        raise CouldNotRun(f"{path} is damaged. Restore it from a backup.") from None
