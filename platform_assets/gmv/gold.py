"""Publishes gold: the days asked for, and with them every published day that silver now says otherwise about."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import literal, query, read_parquet
from platform_assets.gmv import checks, day_files, history, holds, silver
from platform_assets.gmv.checks import Finding
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.history import Figures
from platform_assets.gmv.lake import LOCK, Lake, plain_errors
from platform_assets.gmv.manifest import Manifest
from platform_assets.storage.locks import turn


@dataclass(frozen=True)
class Held:
    reasons: list[str]

    def __str__(self) -> str:
        return "\n- ".join(["Gold is held, and published days are unchanged:", *self.reasons])


@dataclass(frozen=True)
class Day:
    figures: Figures
    purchases: int
    version: int
    before: Figures | None  # As published until now, or None for a new day.

    @property
    def gmv(self) -> Decimal:
        return total(self.figures)

    @property
    def restated(self) -> bool:
        return self.before is not None and self.before != self.figures


@dataclass(frozen=True)
class Publication:
    days: dict[date, Day]  # Those asked for, restated or repaired.
    tie: Finding  # Of all published days' files, read back.


def total(figures: Figures) -> Decimal:
    return sum(figures.values(), Decimal("0.00"))


def yesterday() -> date:
    return datetime.now(UTC).date() - timedelta(days=1)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]


def require_partition(day: date, start_date: date) -> None:
    if day > yesterday():
        raise ConfigError(f"{day} is not over yet in UTC, so it has no GMV. The latest day is {yesterday()}.")
    if day < start_date:
        raise ConfigError(f"{day} is before the first partition, {start_date}. Set gmv.start_date in platform.yaml.")


def due(lake: Lake, read_log: Callable[[], FeedLog], through: date) -> tuple[list[date], list[date]]:
    """Days up to `through` that were never published, and published days that are out of date."""
    with turn(lake.project.work, LOCK), plain_errors():
        log, manifest = read_log(), Manifest.read(silver.folder(lake))
        published = {day: each.figures for day, each in history.published_days(lake).items()}
        outdated = {*day_files.unlike(lake, published)}
        if not silver.why_behind(lake, manifest, log):
            silver.attach(lake, manifest, log)
            current, _ = _current(lake)
            outdated |= {day for day, figures in published.items() if current.get(day, {}) != figures}
        return [day for day in days_from(lake.settings.start_date, through) if day not in published], sorted(outdated)


def publish(
    lake: Lake, read_log: Callable[[], FeedLog], asked: Collection[date], run_id: str | None = None
) -> Publication | Held:
    for day in {min(asked), max(asked)} if asked else ():
        require_partition(day, lake.settings.start_date)
    with turn(lake.project.work, LOCK) as scratch, plain_errors():
        lake.sql.execute(f"set temp_directory = {literal(scratch)}")
        log, manifest = read_log(), Manifest.read(silver.folder(lake))
        if reasons := holds.of_feeds(log) + holds.of_silver(lake, manifest, log):
            return Held(reasons)
        # A blocking asset check gates only its own run, so the checks run again here.
        silver.attach(lake, manifest, log)
        findings = [checks.run(lake, check) for check in checks.ON_SILVER if check.blocking]
        if reasons := [f"Silver fails a blocking check: {finding}" for finding in findings if not finding.passed]:
            return Held(reasons)

        before, (current, purchases) = history.published_days(lake), _current(lake)
        # Money that leaves one day enters another, so all restatements go out together, whatever was asked.
        after = {day: current.get(day, {}) for day in sorted({*asked, *before})}
        lake.sql.from_arrow(day_files.as_table(after)).create_view("proposed")
        if not (tie := _tie(lake, after, "proposed")).passed:
            return Held([f"The new figures do not tie to silver: {tie}"])
        changed = {
            day: figures for day, figures in after.items() if day not in before or before[day].figures != figures
        }
        version = history.append(lake, changed, run_id, [load.load_id for load in log.standing]) if changed else 0
        for day in (written := day_files.unlike(lake, after)):
            day_files.write(lake, day, after[day])
        days = {
            day: Day(
                after[day],
                purchases.get(day, 0),
                version if day in changed else before[day].version,
                before[day].figures if day in before else None,
            )
            for day in sorted({*asked, *changed, *written})
        }
        files = read_parquet(day_files.path(lake, day) for day in after) if after else "proposed"
        return Publication(days, _tie(lake, after, files))


def _current(lake: Lake) -> tuple[dict[date, Figures], dict[date, int]]:
    figures: dict[date, Figures] = {}
    purchases: dict[date, int] = {}
    for day, subsidiary, gmv, count in lake.sql.execute("select * from figures order by all").fetchall():
        figures.setdefault(day, {})[subsidiary] = gmv
        purchases[day] = purchases.get(day, 0) + count
    return figures, purchases


def _tie(lake: Lake, days: Mapping[date, Figures], rows: str) -> Finding:
    lake.sql.execute(f"drop table if exists daily_gmv; {query('gold/ddl')}; insert into daily_gmv select * from {rows}")
    lake.sql.execute("create or replace table tied_days as select unnest(?::date[]) as date", [list(days)])
    return checks.run(lake, checks.TIES_TO_SILVER)
