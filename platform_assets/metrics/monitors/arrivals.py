"""Judges how much data comes, and when."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from statistics import median, pstdev

from platform_assets.core.config.settings import MonitorSettings
from platform_assets.metrics.loads import SourceLoad
from platform_assets.metrics.monitors.observation import Verdict

WEEKS_BACK = 8
_LEAST_DAYS = 3


def usual_count(count: int, earlier: Sequence[int], day: date, seen: str, limits: MonitorSettings) -> Verdict:
    """`earlier` has the counts of the same weekday before, and `seen` words the day's own."""
    if len(earlier) < _LEAST_DAYS:
        return Verdict(True, f"It takes {_LEAST_DAYS} earlier {day:%A}s to judge, and there are {len(earlier)}.")
    usual = median(earlier)
    gap, noise = abs(count - usual), max(pstdev(earlier), usual**0.5, 1)
    is_off = gap * 100 > usual * float(limits.row_change_pct) and gap > limits.deviations * noise
    return Verdict(not is_off, f"{seen} on {day}. On a {day:%A}, {usual:,g} is usual.")


def not_quiet(loads: Iterable[SourceLoad], noun: str, now: datetime, limits: MonitorSettings) -> Verdict:
    times = [load.loaded_at for load in loads if load.rows and load.loaded_at]
    if len({time.date() for time in times}) < _LEAST_DAYS:
        return Verdict(True, f"It takes loads on {_LEAST_DAYS} days to expect more.")
    is_recent = now - max(times) <= timedelta(hours=limits.quiet_hours)
    return Verdict(is_recent, f"Its last {noun}s were loaded at {max(times):%Y-%m-%d %H:%M} UTC.")
