"""The monitors that a custom metric has in place of those that look at GMV's feeds."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

from platform_assets.core.wording import counted
from platform_assets.metrics.custom.definition import MetricSettings
from platform_assets.metrics.figures import difference, exact_sum, format_amount, magnitude
from platform_assets.metrics.metric import MetricSpec
from platform_assets.metrics.monitors import arrivals
from platform_assets.metrics.monitors.figures import WEEK
from platform_assets.metrics.monitors.observation import Evidence, Monitor, Observation, Verdict

MONITORS = (
    Monitor("entries_as_usual", "Yesterday's entries are about as many as on the same weekday before."),
    Monitor("not_quiet", "Rows have come lately, from some source that the query reads."),
    Monitor("few_rows_in_dlq", "No more than the allowed number of its sources' rows wait in the DLQ."),
    Monitor("entries_on_time", "Little has been restated in the last week, on days that were long over."),
)


def observe(spec: MetricSpec, evidence: Evidence) -> Iterator[Observation]:
    assert isinstance(spec.settings, MetricSettings)
    limits = spec.settings.monitors
    if evidence.entries is not None:
        first = min(evidence.entries, default=evidence.day)
        weekdays = (evidence.day - timedelta(weeks=back) for back in range(1, arrivals.WEEKS_BACK + 1))
        earlier = [evidence.entries.get(day, 0) for day in weekdays if day > first]
        count = evidence.entries.get(evidence.day, 0)
        verdict = arrivals.usual_count(count, earlier, evidence.day, f"Silver has {counted(count, 'entry')}", limits)
        yield Observation("entries_as_usual", None, *verdict)
    yield Observation("not_quiet", None, *arrivals.not_quiet(evidence.log.active, "row", evidence.now, limits))
    bad_rows = sum(evidence.dead_letters.counts.values())
    message = f"The DLQ has {counted(bad_rows, 'row')} of {', '.join(spec.sources)}."
    yield Observation("few_rows_in_dlq", None, bad_rows <= limits.dlq_rows, message)
    yield Observation("entries_on_time", None, *_entries_on_time(spec, evidence))


def _entries_on_time(spec: MetricSpec, evidence: Evidence) -> Verdict:
    """By the first measure. An entry does not say when it arrived, so lateness is read from the restatements."""
    limits, history, measure = spec.settings.monitors, evidence.history, spec.layout.measures[0]
    week = [history.published.get(evidence.day - timedelta(days=back)) for back in range(WEEK)]
    total = exact_sum([measure.zero, *(magnitude(day.figures.totals.get(measure.name, 0)) for day in week if day)])
    since = evidence.now - timedelta(days=WEEK)
    # In its first week, a metric's restatements are mostly its backlog coming in.
    if not total or history.versions[0].published_at > since:
        return Verdict(True, "It takes a week of publishing, with some entries, to judge.")
    late = [
        magnitude(difference(now.figures.totals, was.figures.totals).get(measure.name, 0))
        for day, versions in history.days.items()
        for was, now in pairwise(versions)
        if now.made.published_at > since
        and (now.made.published_at.date() - day).days > limits.late_days
        and now.made.rules == was.made.rules
    ]
    moved = exact_sum([measure.zero, *late])
    return Verdict(
        moved * 100 <= total * limits.late_pct,
        f"In the last week, {measure.name} moved by {format_amount(moved)} on days that were over "
        f"{counted(limits.late_days, 'day')} old. That week's own is {format_amount(total)}.",
    )
