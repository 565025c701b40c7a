"""Concerns about the published figures themselves: whether they are what today's rows and rules give."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta

from platform_assets.core.wording import counted
from platform_assets.metrics.days import days_from
from platform_assets.metrics.figures import add_up, format_totals
from platform_assets.metrics.gold import day_files
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.metrics.trust.comparison import SilverComparison
from platform_assets.services.metrics.trust.concerns import LINKS, Concern, Link
from platform_assets.services.metrics.trust.inputs import links_to

ASK = "Tell whoever runs the platform."
_NEXT_RUN = "The next run settles this. If it stays so, tell whoever runs the platform."
_WITHHELD = {
    "awaits review": ("awaits_review", "A restatement awaits review", "An approver can review and publish it."),
    "closed": ("closed", "A closed period has changed", "It stays as published. Book the difference in an open one."),
    "never restated": ("never_restated", "Later data differs", "This metric is never restated. Allow for the gap."),
}


def of_silver_behind(spec: MetricSpec, log: LoadLog, history: History, behind: str) -> Iterator[Concern]:
    last = history.versions[-1]
    known = last.load_ids
    came = [load for load in reversed(log.active) if load.load_id not in known]
    went = [load for load in reversed(log.undone) if load.load_id in known]
    has_new_rules = last.rules != spec.rules.summary
    if has_new_rules:
        why = "The figures were published under earlier rules, and have not been computed under the new ones."
        yield Concern("rules_changed", "unchecked", "The rules have changed", why, _NEXT_RUN)
    if came:
        why = f"{counted(len(came), 'file')} loaded after the figures were published, and may change any day."
        yield Concern("new_loads", "unchecked", "Newer data is not counted yet", why, _NEXT_RUN, links_to(came))
    if went:
        why = f"The figures were made from {counted(len(went), 'load')} that someone has since undone."
        yield Concern("undone_loads", "unchecked", "A load was undone", why, _NEXT_RUN, links_to(went))
    if not (has_new_rules or came or went):
        why = f"The table of entries behind them is out of date: {behind}."
        yield Concern("silver_behind", "unchecked", "The figures could not be checked", why, _NEXT_RUN)


def of_comparison(spec: MetricSpec, comparison: SilverComparison) -> Iterator[Concern]:
    for result in comparison.failed:
        if result.check.blocking:
            why = f"This should hold, and does not: {result.check.description} {result}"
            yield Concern("failed_check", "unchecked", "A check holds back publishing", why, ASK)
        else:
            why = f"This does not hold for {counted(result.count, 'row')}: {result.check.description}"
            yield Concern("warning", "trusted", "A check warns", why, result.check.advice)
    if comparison.to_restate:
        why = f"The entries give other figures for {counted(len(comparison.to_restate), 'day')} than those published."
        yield Concern("not_tied", "outdated", "A restatement is due", why, _NEXT_RUN, days=comparison.to_restate)
    links = [Link("See what would change", LINKS.review(spec.naming.metric))]
    for state, (kind, title, advice) in _WITHHELD.items():
        gaps = {day: each.gap for day, each in comparison.withheld.items() if each.why == state}
        if gaps:
            change = format_totals(add_up(gaps.values()), signed=True)
            why = f"Today's data and rules would move {counted(len(gaps), 'day')} by {change} in all."
            yield Concern(kind, "outdated", title, why, advice, links, sorted(gaps))


def of_day_files(metric: Metric, history: History, days: Collection[date]) -> Iterator[Concern]:
    wrong = day_files.outdated(metric.lake, {day: history.day_files[day] for day in days if day in history.published})
    if wrong:
        why = f"For {counted(len(wrong), 'day')}, the file that other programs read is missing or has other figures."
        yield Concern("day_files", "unchecked", "A published file does not tie", why, _NEXT_RUN, days=sorted(wrong))


def of_due_days(spec: MetricSpec, history: History, now: datetime) -> Iterator[Concern]:
    due = spec.calendar.last_day_due(now, timedelta(hours=spec.settings.deadline_hour))
    missing = [day for day in days_from(spec.calendar.start_date, due) if day not in history.published]
    if missing:
        why = f"The deadline has passed for {counted(len(missing), 'day')} with no published figure."
        yield Concern("not_published", "unpublished", "Days are not published", why, _NEXT_RUN, days=missing)
