"""Which changes to published days go out, which wait for a person, and which never do."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from platform_assets.core.settings import GmvSettings
from platform_assets.core.wording import counted
from platform_assets.gmv import journal
from platform_assets.gmv.history import Figures, PublishedDay, total


@dataclass(frozen=True)
class Approval:
    change_id: str
    by: str
    reason: str


@dataclass(frozen=True)
class Withheld:
    """A published day about which silver now says otherwise."""

    why: Literal["awaits review", "closed", "never restated"]
    published: PublishedDay
    current: Figures

    @property
    def gap(self) -> Decimal:
        return total(self.current) - total(self.published.figures)


def withheld(
    settings: GmvSettings, published: Mapping[date, PublishedDay], current: Mapping[date, Figures]
) -> dict[date, Withheld]:
    found = {}
    for day, was in published.items():
        if (now := current.get(day, {})) != was.figures:
            if settings.restate == "never":
                found[day] = Withheld("never restated", was, now)
            elif settings.closed_through and day <= settings.closed_through:
                found[day] = Withheld("closed", was, now)
            elif settings.restate == "review":
                found[day] = Withheld("awaits review", was, now)
    return found


def to_review(days: Mapping[date, Withheld]) -> dict[date, Withheld]:
    return {day: each for day, each in days.items() if each.why == "awaits review"}


def change_id(days: Mapping[date, Withheld]) -> str:
    """Names exactly the figures that await review, so that an approval covers no others."""
    return journal.digest(
        {day: each.current | {"": Decimal(each.published.version)} for day, each in to_review(days).items()}
    )[:10]


def told(days: Mapping[date, Withheld]) -> list[str]:
    said = []
    for why, verb in (("awaits review", "would move"), ("closed", "are off"), ("never restated", "are off")):
        if gaps := [each.gap for each in days.values() if each.why == why]:
            which = {
                "awaits review": "under review",
                "closed": "in closed months",
                "never restated": "kept as published",
            }[why]
            said.append(
                f"The figures of {counted(len(gaps), 'day')} {which} {verb} by {sum(gaps):+,} in all. See `gmv review`."
            )
    return said
