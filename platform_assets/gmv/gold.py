"""Publishes gold: the days asked for, and with them every published day that may be restated and that silver now says otherwise about."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import query, read_parquet
from platform_assets.gmv import checks, day_files, highlights, history, holds, rebuilding, restating, silver
from platform_assets.gmv.checks import Finding
from platform_assets.gmv.engines import open_engine
from platform_assets.gmv.engines.duckdb import DuckDBEngine
from platform_assets.gmv.engines.engine import Engine
from platform_assets.gmv.explaining import Line
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.history import Figures, total
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.restating import Approval, Withheld


@dataclass(frozen=True)
class Held:
    reasons: list[str]

    def __str__(self) -> str:
        return "\n- ".join(["Gold is held, and published days are unchanged:", *self.reasons])


@dataclass(frozen=True)
class Day:
    figures: Figures
    purchases: int | None  # Not known for a day that silver has left behind.
    version: int
    before: Figures | None  # As published until now, or None for a new day.
    largest: list[Line] = field(default_factory=list)
    movements: list[Line] = field(default_factory=list)

    @property
    def gmv(self) -> Decimal:
        return total(self.figures)

    @property
    def restated(self) -> bool:
        return self.before is not None and self.before != self.figures


@dataclass(frozen=True)
class Publication:
    days: dict[date, Day]  # Those asked for, restated or repaired.
    tie: Finding  # Of the files of all published days that are not withheld, read back.
    withheld: dict[date, Withheld]


def yesterday() -> date:
    return datetime.now(UTC).date() - timedelta(days=1)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]


def require_partition(day: date, start_date: date) -> None:
    if day > yesterday():
        raise ConfigError(f"{day} is not over yet in UTC, so it has no GMV. The latest day is {yesterday()}.")
    if day < start_date:
        raise ConfigError(f"{day} is before the first partition, {start_date}. Set gmv.start_date in platform.yaml.")


def publish(
    lake: Lake,
    read_log: Callable[[], FeedLog],
    asked: Collection[date],
    run_id: str | None = None,
    approval: Approval | None = None,
) -> Publication | Held:
    for day in {min(asked), max(asked)} if asked else ():
        require_partition(day, lake.settings.start_date)
    with lake.turn(), open_engine(lake) as engine:
        log, manifest = read_log(), silver.manifest_of(lake)
        if reasons := holds.of_feeds(log) + holds.of_silver(lake, manifest, log):
            return Held(reasons)
        rebuilding.mend(lake, lambda: log)
        # A blocking asset check gates only its own run, so the checks run again here.
        silver.attach(lake, manifest, log, engine)
        findings = [checks.run(engine, check) for check in checks.ON_SILVER if check.blocking]
        if reasons := [f"Silver fails a blocking check: {finding}" for finding in findings if not finding.passed]:
            return Held(reasons)

        before, (current, purchases) = history.published_days(lake), current_figures(lake, engine)
        kept = _not_approved(restating.withheld(lake.settings, before, current), approval)
        # Money that leaves one day enters another, so all restatements go out together, whatever was asked.
        tied = {day: current.get(day, {}) for day in sorted({*asked, *before} - {*kept})}
        lake.sql.from_arrow(day_files.as_table(tied)).create_view("proposed")
        if not (tie := _tie(lake, engine, tied, "proposed")).passed:
            return Held([f"The new figures do not tie to silver: {tie}"])
        changed = {day: figures for day, figures in tied.items() if day not in before or before[day].figures != figures}
        signed = {"approved_by": approval.by, "approval_reason": approval.reason} if approval else {}
        version = history.next_version(lake, log, run_id=run_id, **signed)
        after = tied | {day: each.published.figures for day, each in kept.items()}
        written = day_files.unlike(lake, after)
        if changed:
            history.append(lake, version, changed)
        day_files.write_all(lake, {day: after[day] for day in written})

        tie = _tie(lake, engine, tied, read_parquet(day_files.path(lake, day) for day in tied) if tied else "proposed")
        shown = sorted({*asked, *changed, *written})
        silver.offer_rows(lake, manifest, DuckDBEngine(lake))
        largest = highlights.largest(lake, log, {*shown} - {*kept})
        moved = highlights.moved(lake, log, before, version, changed)
        days = {
            day: Day(
                after[day],
                None if day in kept else purchases.get(day, 0),
                version.version if day in changed else before[day].version,
                before[day].figures if day in before else None,
                largest.get(day, []),
                moved.get(day, []),
            )
            for day in shown
        }
        return Publication(days, tie, kept)


def _not_approved(withheld: dict[date, Withheld], approval: Approval | None) -> dict[date, Withheld]:
    if not approval:
        return withheld
    if not approval.by.strip():
        raise ConfigError("An approval is recorded with who gave it. Give a name.")
    if not (reviewed := restating.to_review(withheld)) or approval.change_id != restating.change_id(withheld):
        raise ConfigError(
            f"The change {approval.change_id} is not what awaits review now, so nothing was published. See `gmv review`."
        )
    return {day: each for day, each in withheld.items() if day not in reviewed}


def current_figures(lake: Lake, engine: Engine | None = None) -> tuple[dict[date, Figures], dict[date, int]]:
    """What silver says of each day, and how many purchases that is."""
    rows = [tuple(row.values()) for row in (engine or DuckDBEngine(lake)).rows("select * from figures")]
    purchases: dict[date, int] = {}
    for day, *_, count in rows:
        purchases[day] = purchases.get(day, 0) + count
    return history.figures_in(row[:3] for row in rows), purchases


def _tie(lake: Lake, engine: Engine, days: Mapping[date, Figures], rows: str) -> Finding:
    lake.sql.execute(f"drop table if exists daily_gmv; {query('gold/ddl')}; insert into daily_gmv select * from {rows}")
    lake.sql.execute("create or replace table tied_days as select unnest(?::date[]) as date", [list(days)])
    engine.share("daily_gmv", "tied_days")
    return checks.run(engine, checks.TIES_TO_SILVER)
