"""What would move, if published days that are withheld were restated now."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from platform_assets.core.errors import CouldNotRun
from platform_assets.gmv import history, holds, restating, silver
from platform_assets.gmv.explaining import Line, movements
from platform_assets.gmv.feeds import FeedLog
from platform_assets.gmv.gold import current_figures
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.past import Past
from platform_assets.gmv.restating import Withheld


@dataclass(frozen=True)
class Review:
    days: dict[date, Withheld]
    movements: dict[date, list[Line]]


def review(lake: Lake, read_log: Callable[[], FeedLog]) -> Review:
    with lake.turn():
        log, manifest = read_log(), silver.manifest_of(lake)
        if behind := holds.of_silver(lake, manifest, log):
            raise CouldNotRun(behind[0])
        silver.attach(lake, manifest, log)
        if not (days := restating.withheld(lake.settings, history.published_days(lake), current_figures(lake)[0])):
            return Review({}, {})
        before, after = (
            {day: each.published for day, each in days.items()},
            {day: each.current for day, each in days.items()},
        )
        return Review(days, movements(Past(lake, log, days), before, history.next_version(lake, log), after))
