"""Adds what history knows to the days of a publication that it did not itself change."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import date

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.gold import highlights
from platform_assets.metrics.gold.publish import Day, Publication
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.metric import Metric


def with_withheld_days(publication: Publication) -> Publication:
    """Those that were not asked for, as they stay published."""
    withheld = {
        day: Day(publication.history.day_files[day], None, each.published.version, each.published.figures)
        for day, each in publication.withheld.items()
    }
    return replace(publication, days=dict(sorted((withheld | publication.days).items())))


def with_earlier_causes(metric: Metric, publication: Publication) -> Publication:
    """Says why each day that an earlier version restated has moved. Where no replay tells, the load log does."""
    history, days = publication.history, dict(publication.days)
    by_version: dict[int, list[date]] = defaultdict(list)
    for day, each in days.items():
        if len(history.days[day]) > 1 and not each.restated:
            by_version[each.version].append(day)
    if not by_version:
        return publication
    log = metric.read_log()
    for rank, number in enumerate(sorted(by_version, reverse=True)):
        version = history.versions[number - 1]
        before = {day: history.days[day][-2] for day in by_version[number]}
        moved: dict[date, list[Line]] = {}
        if rank < highlights.MOST_REPLAYS:
            with suppress(CouldNotRun):  # The run that restated them has failed over this already, and `explain` does.
                moved = highlights.moved(metric, log, before, version, history.figures[number])
        for day, was in before.items():
            lines = moved.get(day, [])
            days[day] = replace(days[day], movements=lines, cause=highlights.cause(log, was.made, version, lines))
    return replace(publication, days=days)
