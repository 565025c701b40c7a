"""Reads a metric's history, proving each version by its hash, and adds a version to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import groupby, takewhile

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import Figures, Layout, by_day, runs_of
from platform_assets.metrics.history import files, pack, proofs, provenance
from platform_assets.metrics.history.provenance import Record, Rules, Version
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.storage.parquet import require_format


@dataclass(frozen=True)
class PublishedDay:
    made: Version
    figures: Figures

    @property
    def version(self) -> int:
        return self.made.version


@dataclass(frozen=True)
class History:
    versions: Sequence[Version]  # From the first, with no gap.
    figures: Mapping[int, Mapping[date, Figures]]  # The days that each version changed.

    @property
    def latest(self) -> int:
        return len(self.versions)

    def through(self, version: int) -> "History":
        return History(self.versions[:version], self.figures)

    def as_of(self, timestamp: datetime) -> "History":
        return History(list(takewhile(lambda each: each.published_at <= timestamp, self.versions)), self.figures)

    @cached_property
    def days(self) -> dict[date, list[PublishedDay]]:
        """Each day's versions, oldest first."""
        days: dict[date, list[PublishedDay]] = {}
        for version in self.versions:
            for day, figures in self.figures[version.version].items():
                days.setdefault(day, []).append(PublishedDay(version, figures))
        return dict(sorted(days.items()))

    @cached_property
    def published(self) -> dict[date, PublishedDay]:
        """The latest version of each day. A version has every day that it changed, so this is never half a restatement."""
        return {day: versions[-1] for day, versions in self.days.items()}

    @cached_property
    def day_files(self) -> dict[date, Figures]:
        """What each day's file must hold. An empty one takes the latest layout, so that readers meet one schema."""
        return {day: each.figures or self.versions[-1].layout.empty for day, each in self.published.items()}


def _by_layout(versions: Sequence[Version]) -> Iterator[list[Version]]:
    return (list(run) for _, run in groupby(versions, lambda version: version.layout))


def read_history(lake: Lake) -> History:
    latest = files.latest_version(lake)
    if not latest:
        return History([], {})
    require_format(files.path_of(lake, latest), files.FORMAT)
    numbers = range(1, latest + 1)
    records = {each.version: each for each in provenance.read(lake, provenance.recorded_versions(lake) & {*numbers})}
    versions = [records.get(number) or files.read(lake, number)[0] for number in numbers]
    seals = {number: proofs.seal_of(lake, record) for number, record in records.items()}
    figures: dict[int, dict[date, Figures]] = {number: {} for number in numbers}
    with lake.plain_errors():
        for run in _by_layout(versions):
            layout = run[0].layout
            stored = pack.rows_of(lake, [files.path_of(lake, each.version) for each in run])
            columns = ", ".join(map(identifier, [*layout.names, "version"]))
            rows = lake.sql.sql(f"select {columns} from ({stored}) order by version").to_arrow_table()
            figures |= {number: by_day(layout, group) for number, group in runs_of(rows, "version")}
    proved = proofs.read(lake)
    for number, record in records.items():
        if seals[number] not in proved:
            _refuse_edits(lake, record, figures[number])
    if {*filter(None, seals.values())} != proved:
        proofs.write(lake, {*filter(None, seals.values())})
    return History(versions, figures)


def _refuse_edits(lake: Lake, record: Record, days: Mapping[date, Figures]) -> None:
    """A withheld day has only its history to tie to, so each version must still have the hash that was recorded."""
    if provenance.digest(days) != record.sha256:
        raise CouldNotRun(
            f"{lake.files.location}/{files.name_of(lake, record.version)} is not what was published. "
            f"`{lake.naming.command('rebuild')}` makes it again."
        )


def next_version(history: History, log: LoadLog, rules: Rules, layout: Layout) -> Version:
    """What a publication now would be made from."""
    return Version(
        version=history.latest + 1,
        published_at=datetime.now(UTC).replace(tzinfo=None),
        loads=provenance.ranges(load.load_id for load in log.active),
        rules=rules.summary,
        layout=layout,
        definition=rules.definition,
    )


def append(lake: Lake, history: History, version: Version, days: Mapping[date, Figures]) -> None:
    """The caller holds the lock."""
    files.write(lake, version, days)
    provenance.write(lake, version, days)
    files.mark_reached(lake, version.version)
    *_, run = _by_layout([*history.versions, version])
    pack.renew(lake, [files.path_of(lake, each.version) for each in run])


def with_version(history: History, version: Version, days: Mapping[date, Figures]) -> History:
    """History as it is once that version has been appended."""
    return History([*history.versions, version], {**history.figures, version.version: days})
