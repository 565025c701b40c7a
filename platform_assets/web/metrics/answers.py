"""What each page and its API route both answer with. Each function is a dependency, whose parameters are the query's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated

from fastapi import Depends, Query

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import quoted
from platform_assets.metrics.gold.reading import Period
from platform_assets.services.metrics import overview, periods
from platform_assets.services.metrics.catalog import metric_names
from platform_assets.services.metrics.drilldown import changes, entries, review
from platform_assets.services.metrics.selection import PAGE_ROWS
from platform_assets.web.bodies import EMPTY_AS_NONE
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import ThisProject

PageNumber = Annotated[int, Query(ge=1, le=10**9)]
From = Annotated[date | None, EMPTY_AS_NONE, Query(alias="from")]
To = Annotated[date | None, EMPTY_AS_NONE, Query(alias="to")]
Since = Annotated[datetime, Query(description="When the figures were reported. With no offset it is UTC.")]
Where = Annotated[list[str], Query(default_factory=list, description="Like `country=BR`, once for each dimension.")]
Split = Annotated[list[str], Query(default_factory=list, description="The dimensions to keep. Default: none.")]


def _known(name: str, project: ThisProject) -> str:
    if name not in metric_names(project):
        raise Refusal(404, f"There is no metric {quoted(name)}. The Metrics page lists those that there are.")
    return name


Name = Annotated[str, Depends(_known)]


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise Refusal(422, str(error)) from error


@dataclass(frozen=True)
class FigureQuery:
    split: Split
    where: Where
    first: From = None
    last: To = None
    by: Period = "day"

    def table(self, project: Project, name: str, page: int = 1, page_rows: int = PAGE_ROWS) -> periods.FigureTable:
        with refusing():
            chosen = (self.first, self.last, self.by, self.split, self.where)
            return periods.figure_table(project, name, *chosen, page, page_rows)


ThisQuery = Annotated[FigureQuery, Depends()]


def _figures(project: ThisProject, metric: Name, query: ThisQuery, page: PageNumber = 1) -> periods.FigureTable:
    return query.table(project, metric, page)


def _day(project: ThisProject, metric: Name, day: date, page: PageNumber = 1) -> overview.DayReport:
    with refusing():
        return overview.day_report(project, metric, day, page)


def _entries(
    project: ThisProject, metric: Name, where: Where, first: From = None, last: To = None, page: PageNumber = 1
) -> entries.Entries:
    if not (first and last):
        raise Refusal(422, "Give the first and the last day, as `from` and `to`.")
    with refusing():
        return entries.entries_of(project, metric, first, last, where, page)


def changes_of(
    project: ThisProject,
    metric: Name,
    since: Since,
    first: From = None,
    last: To = None,
    reason: str | None = None,
    page: PageNumber = 1,
) -> changes.Changes:
    with refusing():
        return changes.changes_since(project, metric, since, first, last, reason, page)


def _review(
    project: ThisProject, metric: Name, day: date | None = None, reason: str | None = None, page: PageNumber = 1
) -> review.Review:
    with refusing():
        return review.review_of(project, metric, day, reason, page)


TheFigures = Annotated[periods.FigureTable, Depends(_figures)]
TheDay = Annotated[overview.DayReport, Depends(_day)]
TheEntries = Annotated[entries.Entries, Depends(_entries)]
TheChanges = Annotated[changes.Changes, Depends(changes_of)]
TheReview = Annotated[review.Review, Depends(_review)]
