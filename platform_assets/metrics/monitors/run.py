"""The monitors that every metric has, and a run of those together with its own."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta

from platform_assets.metrics.figures import exact_sum, magnitude
from platform_assets.metrics.gold import holds, restating
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.metrics.monitors import figures
from platform_assets.metrics.monitors.observation import DeadLetters, Evidence, Monitor, Observation

RAN = "monitors_ran"


def _usual(spec: MetricSpec) -> str:
    return f"usual_{spec.naming.metric}"


def monitors_of(spec: MetricSpec) -> list[Monitor]:
    return [
        *spec.monitors,
        Monitor(_usual(spec), "The latest day is near its 7-day and 30-day averages."),
        Monitor("published_on_time", "Yesterday is published by the deadline."),
        Monitor("few_unknown", "Little of the last week is under an unknown dimension."),
        Monitor("nothing_to_review", "No restatement awaits review."),
        Monitor("little_withheld", "Days that are closed, or never restated, are within the allowed amount of silver."),
        Monitor(RAN, "The monitors could read the warehouse and the lake."),
    ]


def observe_all(metric: Metric, dead_letters: DeadLetters, now: datetime) -> Iterator[Observation]:
    """The caller holds the lock."""
    spec, log, history = metric.spec, metric.read_log(), read_history(metric.lake)
    current = entries = None
    if not (holds.of_silver(metric, log) or holds.of_checks(metric.recorded_checks())):
        with metric.open_silver(log) as silver:
            current, entries = silver.figures()
    due = spec.calendar.last_day_due(now, timedelta(hours=spec.settings.deadline_hour))
    yield from metric.observe(Evidence(now, due, log, history, dead_letters, entries))
    days = {day: each.figures for day, each in history.published.items()}
    yield Observation(_usual(spec), None, *figures.usual_figures(spec, days))
    yield Observation("published_on_time", None, *figures.published_on_time(spec, days, due))
    yield Observation("few_unknown", None, *figures.few_unknown(spec, days))
    if current is not None:
        yield from _of_withheld(spec, restating.withheld(spec, history.published, current))


def _of_withheld(spec: MetricSpec, withheld: Mapping[date, Withheld]) -> Iterator[Observation]:
    waiting = restating.to_review(withheld)
    message = " ".join(restating.describe_gaps(spec.naming, waiting)) or "Nothing awaits review."
    yield Observation("nothing_to_review", None, not waiting, message)

    frozen = {day: each for day, each in withheld.items() if day not in waiting}
    gaps = (
        exact_sum(magnitude(each.gap.get(name, 0)) for each in frozen.values()) for name in spec.layout.measure_names
    )
    message = " ".join(restating.describe_gaps(spec.naming, frozen)) or "Nothing is withheld."
    yield Observation("little_withheld", None, max(gaps) <= spec.settings.monitors.withheld_amount, message)
