"""Which days a run of gold has work on."""

from collections.abc import Callable
from datetime import date

from platform_assets.gmv import day_files, history, rebuilding, restating, silver
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.gold import current_figures, days_from
from platform_assets.gmv.lake import Lake


def unpublished(lake: Lake, read_log: Callable[[], FeedLog], through: date) -> list[date]:
    with lake.turn():
        rebuilding.mend(lake, read_log)
        published = history.published_days(lake)
    return [day for day in days_from(lake.settings.start_date, through) if day not in published]


def outdated(lake: Lake, read_log: Callable[[], FeedLog]) -> list[date]:
    """Published days that a run would restate, or whose file it would write again."""
    with lake.turn():
        manifest, published = silver.manifest_of(lake), history.published_days(lake)
        days = {*day_files.unlike(lake, {day: each.figures for day, each in published.items()})}
        if not silver.why_behind(lake, manifest, log := read_log()):
            silver.attach(lake, manifest, log)
            current, _ = current_figures(lake)
            changed = {day for day, each in published.items() if current.get(day, {}) != each.figures}
            days |= changed - {*restating.withheld(lake.settings, published, current)}
    return sorted(days)
