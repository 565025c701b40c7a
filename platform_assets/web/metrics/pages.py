"""The routes that answer with a page."""

from datetime import date, datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.wording import counted
from platform_assets.metrics.figures import format_amount
from platform_assets.metrics.naming import naming_of
from platform_assets.services.metrics.overview import metric_states
from platform_assets.web.metrics import chart
from platform_assets.web.metrics.answers import (
    From,
    Name,
    PageNumber,
    TheDay,
    TheEntries,
    TheFigures,
    TheReview,
    To,
    changes_of,
)
from platform_assets.web.rendering import render
from platform_assets.web.site import ThisProject

router = APIRouter(prefix="/metrics", include_in_schema=False)


def _address(metric: str, page: str, first: date | None, last: date | None, filters: Any = None, **query: Any) -> str:
    where = [f"{name}={value}" for name, value in (filters or {}).items()]
    given = {name: value for name, value in {"from": first, "to": last, "where": where, **query}.items() if value}
    return f"{ConsoleLinks().metric(metric)}{page}?{urlencode(given, doseq=True)}"


def _page(request: Request, template: str, metric: str, **context: Any) -> HTMLResponse:
    naming = naming_of(metric)
    return render(
        request,
        f"metrics/{template}",
        metric=metric,
        title=naming.title,
        address=partial(_address, metric),
        format_amount=format_amount,
        counted=counted,
        **context,
    )


@router.get("")
def index(request: Request, project: ThisProject) -> HTMLResponse:
    return render(request, "metrics/index", states=metric_states(project), format_amount=format_amount)


@router.get("/{name}")
def figures(request: Request, metric: Name, table: TheFigures, measure: str = "") -> HTMLResponse:
    measure = measure if measure in table.measures else next(iter(table.measures), "")
    drawn = chart.lay_out(table.periods, measure) if table.periods else None
    spans = {span.date: span for span in table.periods}
    return _page(request, "figures", metric, table=table, measure=measure, chart=drawn, spans=spans)


@router.get("/{name}/days/{day}")
def day(request: Request, metric: Name, report: TheDay) -> HTMLResponse:
    return _page(request, "day", metric, report=report, table=report.figures)


@router.get("/{name}/entries")
def entries(request: Request, metric: Name, found: TheEntries) -> HTMLResponse:
    return _page(request, "entries", metric, found=found)


@router.get("/{name}/changes")
def changes(
    request: Request,
    project: ThisProject,
    metric: Name,
    since: datetime | None = None,
    first: From = None,
    last: To = None,
    reason: str | None = None,
    page: PageNumber = 1,
) -> HTMLResponse:
    found = changes_of(project, metric, since, first, last, reason, page) if since else None
    return _page(request, "changes", metric, found=found, first=first, last=last, reason=reason)


@router.get("/{name}/review")
def review(
    request: Request, metric: Name, found: TheReview, day: date | None = None, reason: str | None = None
) -> HTMLResponse:
    day = day if any(each.date == day for each in found.days) else None
    return _page(request, "review", metric, found=found, day=day, reason=reason)
