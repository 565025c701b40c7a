"""Compares published figures with silver, as a publication would, but writes nothing.

It takes no lock, so that a reader never holds up a build. A build in between makes it fail or differ, and never agree.
"""

from dataclasses import dataclass
from datetime import date

from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.figures import as_table
from platform_assets.metrics.gold import restating
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric
from platform_assets.services.metrics.recent import RecentResults


@dataclass(frozen=True)
class SilverComparison:
    failed: list[CheckResult]
    withheld: dict[date, Withheld]
    to_restate: list[date]  # The next publication changes these.

    @property
    def blocking(self) -> list[CheckResult]:
        return [each for each in self.failed if each.check.blocking]


_recent: RecentResults[SilverComparison] = RecentResults(capacity=32)


def state_key(metric: Metric, log: LoadLog, history: History) -> tuple[object, ...]:
    """It changes with any load, undo, publication, rule or setting."""
    spec, published_at = metric.spec, history.versions[-1].published_at if history.latest else None
    return metric.lake.data, spec.naming.metric, spec.rules.summary, repr(spec.settings), log, published_at


def compare(metric: Metric, log: LoadLog, history: History) -> SilverComparison:
    """Silver must not be behind."""
    key = (*state_key(metric, log, history), metric.silver_version())
    return _recent.get(key, lambda: _compare(metric, log, history))


def _compare(metric: Metric, log: LoadLog, history: History) -> SilverComparison:
    spec, published = metric.spec, history.published
    with metric.open_silver(log) as silver:
        failed = [each for each in silver.check(blocking_only=False) if not each.passed]
        if any(each.check.blocking for each in failed):
            return SilverComparison(failed, {}, [])
        current, _ = silver.figures()
        withheld = restating.withheld(spec, published, current)
        tied = {day: current.get(day, spec.layout.empty) for day in published if day not in withheld}
        metric.lake.sql.register("proposed", as_table(spec.layout, tied.values()))
        tie = silver.tie(tied, "proposed")
    if not tie.passed:
        return SilverComparison([*failed, tie], {}, [])
    return SilverComparison(
        failed, withheld, [day for day, figures in tied.items() if figures != published[day].figures]
    )
