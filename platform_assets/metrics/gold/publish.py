"""Publishes gold: the days asked for, and every published day that silver now differs on and that may be restated."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.queries import read_parquet
from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.figures import Figures, as_table
from platform_assets.metrics.gold import day_files, highlights, holds, restating
from platform_assets.metrics.gold.restating import Approval, Withheld
from platform_assets.metrics.history import restore, versions
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, Silver


@dataclass(frozen=True)
class Held:
    reasons: list[str]

    def __str__(self) -> str:
        return "\n- ".join(["Gold is held, and published days are unchanged:", *self.reasons])


@dataclass(frozen=True)
class Day:
    figures: Figures
    entries: int | None  # Not known for a withheld day.
    version: int
    before: Figures | None  # As published until now, or None for a new day.
    largest: list[Line] = field(default_factory=list)
    movements: list[Line] = field(default_factory=list)
    cause: str = ""  # Of a restatement.

    @property
    def restated(self) -> bool:
        return self.before is not None and self.before != self.figures


@dataclass(frozen=True)
class Publication:
    days: dict[date, Day]  # Those asked for, restated or repaired.
    tie: CheckResult  # Of the files of all published days that are not withheld, read back.
    withheld: dict[date, Withheld]
    history: History = field(compare=False, repr=False)
    unexplained: str | None = None  # Why bronze does not lead from the figures before to those now published.


def publish(
    metric: Metric, asked: Collection[date], run_id: str | None = None, approval: Approval | None = None
) -> Publication | Held:
    if asked:
        metric.spec.calendar.require_partition(min(asked))
        metric.spec.calendar.require_partition(max(asked))
    with metric.lake.lock():
        log = metric.read_log()
        reasons = holds.of_sources(metric.spec, log) + holds.of_silver(metric, log)
        if reasons:
            return Held(reasons)
        restore.repair(metric)
        before = versions.read_history(metric.lake)
        with metric.open_silver(log, on_engine=True) as silver:
            result = _publish(metric, silver, log, before, asked, run_id, approval)
        return result if isinstance(result, Held) else _with_causes(metric, log, before, result)


def _publish(
    metric: Metric,
    silver: Silver,
    log: LoadLog,
    history: History,
    asked: Collection[date],
    run_id: str | None,
    approval: Approval | None,
) -> Publication | Held:
    spec, lake, before = metric.spec, metric.lake, history.published
    # A blocking asset check gates only its own run, so gold asks again.
    reasons = holds.of_checks(silver.check(blocking_only=True))
    if reasons:
        return Held(reasons)
    current, entries = silver.figures()
    withheld = restating.withheld(spec, before, current)
    if approval:
        withheld = _left_after(metric, withheld, approval)
    # Money that leaves one day enters another, so all restatements go out together, whatever was asked.
    tied = {day: current.get(day, spec.layout.empty) for day in sorted({*asked, *before} - {*withheld})}
    lake.sql.register("proposed", as_table(spec.layout, tied.values()))
    tie = silver.tie(tied, "proposed")
    if not tie.passed:
        return Held([f"The new figures do not tie to silver: {tie}"])

    changed = {day: figures for day, figures in tied.items() if day not in before or before[day].figures != figures}
    version = versions.next_version(history, log, spec.rules, spec.layout).model_copy(update={"run_id": run_id})
    if approval:
        version = version.model_copy(update={"approved_by": approval.by, "approval_reason": approval.reason})
    after = versions.with_version(history, version, changed) if changed else history
    written = day_files.outdated(lake, after.day_files)  # First, since it refuses files in a newer format.
    if changed:
        versions.append(lake, history, version, changed)
    day_files.write_all(lake, {day: after.day_files[day] for day in written})

    # Every other file has just been found equal to the figures that tied, and an empty one has nothing to read back.
    read_back = [day for day in written if tied.get(day)]
    if read_back:
        tie = silver.tie(read_back, read_parquet(day_files.path(lake, day) for day in read_back))
    shown = sorted({*asked, *changed, *written})
    largest = silver.largest([day for day in shown if tied.get(day)], highlights.LARGEST_ENTRIES)
    days = {
        day: Day(
            figures=after.day_files[day],
            entries=None if day in withheld else entries.get(day, 0),
            version=after.published[day].version,
            before=before[day].figures if day in before else None,
            largest=largest.get(day, []),
        )
        for day in shown
    }
    return Publication(days, tie, withheld, after)


def _left_after(metric: Metric, withheld: dict[date, Withheld], approval: Approval) -> dict[date, Withheld]:
    if not approval.by.strip():
        raise ConfigError("An approval is recorded with who gave it. Give a name.")
    reviewed = restating.to_review(withheld)
    if not reviewed or approval.change_id != restating.change_id(withheld):
        raise ConfigError(
            f"The change {approval.change_id} is not what awaits review now, so nothing was published. "
            f"See `{metric.spec.naming.command('review')}`."
        )
    return {day: each for day, each in withheld.items() if day not in reviewed}


def _with_causes(metric: Metric, log: LoadLog, history: History, publication: Publication) -> Publication:
    restated = {day: each.figures for day, each in publication.days.items() if each.restated}
    if not restated:
        return publication
    before, now = {day: history.published[day] for day in restated}, publication.history.versions[-1]
    try:
        moved = highlights.moved(metric, log, before, now, restated, history.versions[-1])
    except CouldNotRun as error:
        # The publication must stand, or a lost load log would hold gold for ever.
        cause = f"The restatement is published, but could not be explained. {error}"
        days = {day: replace(each, cause=cause) if each.restated else each for day, each in publication.days.items()}
        return replace(publication, days=days, unexplained=cause)
    days = dict(publication.days)
    for day, was in before.items():
        lines = moved.get(day, [])
        days[day] = replace(days[day], movements=lines, cause=highlights.cause(log, was.made, now, lines))
    return replace(publication, days=days)
