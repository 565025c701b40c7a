"""What would move, if published days that are withheld were restated now."""

from dataclasses import dataclass
from datetime import date

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.gold import holds, restating
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.replay import movements, replaying
from platform_assets.metrics.history.versions import next_version, read_history
from platform_assets.metrics.metric import Metric


@dataclass(frozen=True)
class Review:
    days: dict[date, Withheld]
    movements: dict[date, list[Line]]


def review(metric: Metric) -> Review:
    spec, lake = metric.spec, metric.lake
    with lake.lock():
        log = metric.read_log()
        reasons = holds.of_silver(metric, log) or holds.of_checks(metric.recorded_checks())
        if reasons:
            raise CouldNotRun(reasons[0])
        history = read_history(lake)
        with metric.open_silver(log) as silver:
            days = restating.withheld(spec, history.published, silver.figures()[0])
        if not days:
            return Review({}, {})
        before = {day: each.published for day, each in days.items()}
        after = {day: each.current for day, each in days.items()}
        now = next_version(history, log, spec.rules, spec.layout)
        return Review(days, replaying(metric, log, days, lambda replay: movements(lake, replay, before, now, after)))
