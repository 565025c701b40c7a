"""A reason not to rely on some of a metric's days, and the verdict that such reasons add up to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, get_args

from platform_assets.core.console_links import ConsoleLinks

# From best to worst.
Status = Literal["trusted", "unpublished", "provisional", "unchecked", "outdated"]

LINKS = ConsoleLinks()
MOST_LINKS = 5


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Concern:
    kind: str
    status: Status  # What it makes of a figure. One that leaves it `trusted` is only worth knowing.
    title: str
    why: str
    advice: str
    links: list[Link] = field(default_factory=list)
    days: list[date] | None = None  # In order. None if it may be any day.


@dataclass(frozen=True)
class TrustStatus:
    status: Status
    concerns: list[int]  # Positions in the answer's list of concerns.


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=get_args(Status).index, default="trusted")


class Trust:
    def __init__(self, concerns: Iterable[Concern], published: Collection[date]) -> None:
        self.concerns = sorted(concerns, key=lambda each: -get_args(Status).index(each.status))
        self._published = published
        self._days = [None if each.days is None else frozenset(each.days) for each in self.concerns]

    def of(self, days: Collection[date]) -> TrustStatus:
        """The verdict on a sum over these days."""
        found = [at for at, own in enumerate(self._days) if own is None or not own.isdisjoint(days)]
        found = [at for at in found if self.concerns[at].status != "trusted"]
        if not any(day in self._published for day in days):
            return TrustStatus("unpublished", found)
        statuses = (self.concerns[at].status for at in found)
        # A sum that lacks a day which is due will still grow.
        return TrustStatus(worst("provisional" if each == "unpublished" else each for each in statuses), found)
