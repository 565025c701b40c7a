"""Which days a run of gold has work on."""

from datetime import date

from platform_assets.metrics.days import days_from
from platform_assets.metrics.gold import day_files, holds, restating
from platform_assets.metrics.history import restore
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.metric import Metric


def unpublished(metric: Metric, through: date) -> list[date]:
    with metric.lake.lock():
        restore.repair(metric)
        published = read_history(metric.lake).published
    return [day for day in days_from(metric.spec.calendar.start_date, through) if day not in published]


def outdated(metric: Metric) -> list[date]:
    """Published days that a run would restate, or whose file it would write again."""
    with metric.lake.lock():
        history, log = read_history(metric.lake), metric.read_log()
        days = {*day_files.outdated(metric.lake, history.day_files)}
        if not (holds.of_silver(metric, log) or holds.of_checks(metric.recorded_checks())):
            with metric.open_silver(log) as silver:
                current, _ = silver.figures()
            changed = restating.changed(metric.spec, history.published, current)
            days |= changed.keys() - restating.withheld(metric.spec, history.published, current).keys()
    return sorted(days)
