"""Judges the published figures."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from statistics import mean, pstdev

from platform_assets.core.config.settings import MonitorSettings
from platform_assets.metrics.figures import UNKNOWN, Figures, exact_sum, format_amount, magnitude
from platform_assets.metrics.metric import MetricSpec
from platform_assets.metrics.monitors.observation import Verdict

WEEK = 7


def _since_the_first_entry(days: Mapping[date, Figures]) -> list[date]:
    first = min((day for day, figures in days.items() if figures), default=date.max)
    return sorted(day for day in days if day >= first)


def usual_figures(spec: MetricSpec, days: Mapping[date, Figures]) -> Verdict:
    known = _since_the_first_entry(days)
    if len(known) <= WEEK:
        return Verdict(True, f"It takes {WEEK} published days after the first {spec.naming.entry_noun} to judge.")
    verdicts = []
    for name in spec.layout.measure_names:
        amounts = [Decimal(days[day].totals.get(name, 0)) for day in known[-31:]]
        label = spec.naming.title if name == spec.naming.metric else name
        verdicts.append(_usual_amount(f"{label} on {known[-1]}", amounts, spec.settings.monitors))
    return Verdict(all(each.passed for each in verdicts), " ".join(each.message for each in verdicts))


def _usual_amount(subject: str, amounts: list[Decimal], limits: MonitorSettings) -> Verdict:
    *earlier, latest = amounts
    passed, averages = True, []
    for window in (earlier[-size:] for size in (WEEK, 30) if len(earlier) >= size):
        usual = mean(window)
        gap = abs(latest - usual)
        passed &= gap * 100 <= abs(usual) * limits.gmv_change_pct or gap <= limits.deviations * float(pstdev(window))
        passed &= bool(latest) or not all(window)  # However much the days vary, none of them was empty.
        averages.append(f"the {len(window)}-day average is about {usual:,.0f}")
    return Verdict(passed, f"{subject} is {format_amount(latest)}, and {' and '.join(averages)}.")


def published_on_time(spec: MetricSpec, days: Mapping[date, Figures], due: date) -> Verdict:
    if not days or due < min(days):
        return Verdict(True, "No day was due since gold was first published.")
    extra_days, hour = divmod(spec.settings.deadline_hour, 24)
    deadline = f"It was due by {hour:02}:00 {spec.calendar.timezone} {'two days' if extra_days else 'the day'} after."
    if due in days:
        return Verdict(True, f"{due} is published. {deadline}")
    return Verdict(False, f"{due} is not published. {deadline}")


def few_unknown(spec: MetricSpec, days: Mapping[date, Figures]) -> Verdict:
    """By the first measure, whatever its sign."""
    week = _since_the_first_entry(days)[-WEEK:]
    if len(week) < WEEK:
        return Verdict(True, f"It takes {WEEK} published days from the first {spec.naming.entry_noun} to judge.")
    zero = spec.layout.measures[0].zero
    amounts = [
        (UNKNOWN in row, magnitude(row[len(days[day].layout.dimensions)])) for day in week for row in days[day].rows()
    ]
    unknown = exact_sum([zero, *(amount for is_unknown, amount in amounts if is_unknown)])
    total = exact_sum([zero, *(amount for _, amount in amounts)])
    return Verdict(
        unknown * 100 <= total * spec.settings.monitors.unknown_pct,
        f"{format_amount(unknown)} of the {format_amount(total)} from {week[0]} to {week[-1]} is under unknown.",
    )
