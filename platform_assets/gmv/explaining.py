"""Why a day has its figure, and why that moved. An explanation that does not sum to the figures is refused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.queries import query
from platform_assets.gmv import history
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.history import Figures, PublishedDay
from platform_assets.gmv.journal import Version
from platform_assets.gmv.lake import Lake, plain_errors
from platform_assets.gmv.past import Past


@dataclass(frozen=True)
class Line:
    """One purchase's part in a figure, or in a change to one. The file and line are those of the event that decided it."""

    reason: str
    purchase_id: int
    subsidiary: str
    amount: Decimal
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Explanation:
    versions: list[PublishedDay]
    purchases: list[Line]  # Behind the last version.
    movements: dict[int, list[Line]]  # By the version that they led to.
    # With every load that stands now:
    unpublished: list[Line]  # What would move if the day were restated.
    overruled: list[tuple[object, ...]]


def explain(lake: Lake, log: FeedLog, day: date) -> Explanation:
    with plain_errors():
        if not (versions := history.of_days(lake, day, day).get(day)):
            raise ConfigError(f"{day} has not been published. `gmv build` publishes the days that are over.")
        past, last, now = Past(lake, log, [day]), versions[-1], history.next_version(lake, log)
        moved = {version.version: lines for version, _, lines in _restatements(past, {day: versions})}
        purchases = [
            replace(each, reason="counted")
            for each in movements(past, {day: None}, last.made, {day: last.figures})[day]
        ]
        unpublished = movements(past, {day: last}, now, past.figures(now, [day]))[day]
        past.silver(now, "new_silver")
        overruled = lake.sql.execute(query("gold/overruled_events"), {"day": day}).fetchall()
    return Explanation(versions, purchases, moved, unpublished, overruled)


def restatements(
    lake: Lake, log: FeedLog, first: date, last: date, since: datetime | None
) -> list[tuple[Version, date, list[Line]]]:
    """Each change to one of these days that was published after `since`."""
    with plain_errors():
        days = {day: versions for day, versions in history.of_days(lake, first, last).items() if len(versions) > 1}
        return list(_restatements(Past(lake, log, days), days, since)) if days else []


def _restatements(
    past: Past, days: Mapping[date, list[PublishedDay]], since: datetime | None = None
) -> Iterator[tuple[Version, date, list[Line]]]:
    steps: dict[int, dict[date, tuple[PublishedDay, PublishedDay]]] = defaultdict(dict)
    for day, versions in days.items():
        for was, now in pairwise(versions):
            if not since or now.made.published_at > since:
                steps[now.version][day] = was, now
    for _, step in sorted(steps.items()):
        version = next(iter(step.values()))[1].made
        found = movements(
            past,
            {day: was for day, (was, _) in step.items()},
            version,
            {day: now.figures for day, (_, now) in step.items()},
        )
        yield from ((version, day, lines) for day, lines in found.items())


def movements(
    past: Past, before: Mapping[date, PublishedDay | None], now: Version, after: Mapping[date, Figures]
) -> dict[date, list[Line]]:
    """For each day, what takes it from what was published, or from nothing, to `after`."""
    by_version: dict[int, list[date]] = defaultdict(list)
    for day, was in before.items():
        by_version[was.version if was else 0].append(day)
    found: dict[date, list[Line]] = {day: [] for day in before}
    for days in by_version.values():
        then = was.made if (was := before[days[0]]) else None
        past.silver(then, "old_silver", beside=now)
        past.silver(now, "new_silver", beside=then)
        old, new = then.load_ids if then else set(), now.load_ids
        past.offer_loads("came", new - old)
        past.offer_loads("went", old - new)
        for day, *line in past.lake.sql.execute(query("gold/movements"), {"days": days}).fetchall():
            found[day].append(Line(*line))
    for day, lines in found.items():
        if _plus(was.figures if (was := before[day]) else {}, lines) != _plus(after[day], []):
            raise CouldNotRun(
                f"Bronze does not give the figures of {day} again, so they cannot be explained. "
                "Restore bronze and the load log from a backup of the same time."
            )
    return found


def _plus(figures: Figures, lines: Iterable[Line]) -> Figures:
    sums = defaultdict(Decimal, figures)
    for line in lines:
        sums[line.subsidiary] += line.amount
    return {subsidiary: gmv for subsidiary, gmv in sums.items() if gmv}
