"""Which changes to published days go out, which wait for a person, and which never do."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from platform_assets.core.wording import counted
from platform_assets.metrics.figures import Figures, Totals, add_up, difference, format_totals
from platform_assets.metrics.history import provenance
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.metric import MetricSpec
from platform_assets.metrics.naming import Naming

_GAPS = {
    "awaits review": "under review would move",
    "closed": "in closed periods are off",
    "never restated": "kept as published are off",
}


@dataclass(frozen=True)
class Approval:
    change_id: str
    by: str
    reason: str


@dataclass(frozen=True)
class Withheld:
    """A published day for which silver now gives other figures."""

    why: Literal["awaits review", "closed", "never restated"]
    published: PublishedDay
    current: Figures

    @property
    def gap(self) -> Totals:
        return difference(self.current.totals, self.published.figures.totals)


def changed(
    spec: MetricSpec, published: Mapping[date, PublishedDay], current: Mapping[date, Figures]
) -> dict[date, Figures]:
    """What silver now gives for each published day that it differs on."""
    now = {day: current.get(day, spec.layout.empty) for day in published}
    return {day: figures for day, figures in now.items() if figures != published[day].figures}


def withheld(
    spec: MetricSpec, published: Mapping[date, PublishedDay], current: Mapping[date, Figures]
) -> dict[date, Withheld]:
    settings, found = spec.settings, {}
    for day, figures in changed(spec, published, current).items():
        if settings.restate == "never":
            found[day] = Withheld("never restated", published[day], figures)
        elif settings.closed_through and day <= settings.closed_through:
            found[day] = Withheld("closed", published[day], figures)
        elif settings.restate == "review":
            found[day] = Withheld("awaits review", published[day], figures)
    return found


def to_review(days: Mapping[date, Withheld]) -> dict[date, Withheld]:
    return {day: each for day, each in days.items() if each.why == "awaits review"}


def change_id(days: Mapping[date, Withheld]) -> str:
    """Names exactly the figures that await review, so that an approval covers no others."""
    waiting = to_review(days)
    figures = provenance.digest({day: each.current for day, each in waiting.items()})
    context = [(each.published.version, each.current.layout.names) for each in waiting.values()]
    return hashlib.sha256(f"{figures} {context}".encode()).hexdigest()[:10]


def describe_gaps(naming: Naming, days: Mapping[date, Withheld]) -> list[str]:
    messages = []
    for why, wording in _GAPS.items():
        gaps = [each.gap for each in days.values() if each.why == why]
        if gaps:
            messages.append(
                f"The figures of {counted(len(gaps), 'day')} {wording} by {format_totals(add_up(gaps), signed=True)} "
                f"in all. See `{naming.command('review')}`."
            )
    return messages
