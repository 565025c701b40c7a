"""The routes that answer with JSON or a file."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from pydantic import Field, StringConstraints

from platform_assets.core import limits
from platform_assets.core.console_links import ConsoleLinks
from platform_assets.services.metrics.drilldown.changes import Changes
from platform_assets.services.metrics.drilldown.entries import Entries
from platform_assets.services.metrics.drilldown.review import Review, approved_version, waiting_change_id
from platform_assets.services.metrics.overview import DayReport, MetricState, metric_states
from platform_assets.services.metrics.periods import FigureTable
from platform_assets.services.metrics.read import latest_version
from platform_assets.web.bodies import Body, Text
from platform_assets.web.metrics import downloads
from platform_assets.web.metrics.answers import (
    Name,
    TheChanges,
    TheDay,
    TheEntries,
    TheFigures,
    TheReview,
    ThisQuery,
    refusing,
)
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.rights import Approver
from platform_assets.web.site import ThisProject, ThisSite

router = APIRouter(prefix="/api/metrics", tags=["Metrics"])

_MOVED_ON = "This is no longer the change that awaits review, so nothing was published. Load the page again."


class RestatementApproval(Body):
    change_id: Annotated[str, StringConstraints(pattern="^[0-9a-f]{10}$")]
    reason: Annotated[Text, Field(min_length=1)]


@dataclass(frozen=True)
class ApprovedRestatement:
    version: int
    pageUrl: str


@router.get("")
def list_metrics(project: ThisProject) -> list[MetricState]:
    """Each metric's latest figure, and whether all its days can be trusted."""
    return metric_states(project)


@router.get("/{name}")
def metric_figures(figures: TheFigures) -> FigureTable:
    """Published figures by period and dimension, with whether each can be trusted."""
    return figures


@router.get("/{name}/download", response_class=Response)
def download_figures(
    project: ThisProject,
    metric: Name,
    query: ThisQuery,
    form: Annotated[Literal["xlsx", "csv"], Query(alias="format")] = "xlsx",
) -> Response:
    """The same figures, all pages of them, as a file that is safe to open in a spreadsheet."""
    return downloads.as_file(query.table(project, metric, page_rows=limits.DOWNLOAD_ROWS), form)


@router.get("/{name}/days/{day}")
def metric_day(report: TheDay) -> DayReport:
    """One day's figures, and each version of it with who approved it."""
    return report


@router.get("/{name}/entries")
def metric_entries(entries: TheEntries) -> Entries:
    """The entries that add up to a published figure, each with its file and line."""
    return entries


@router.get("/{name}/changes")
def metric_changes(changes: TheChanges) -> Changes:
    """What has changed since a given time: by reason, by day and by entry."""
    return changes


@router.get("/{name}/review")
def metric_review(review: TheReview) -> Review:
    """The changes to published days that await review, or that are never published."""
    return review


@router.post("/{name}/approve")
def approve_restatement(
    by: Approver, approval: RestatementApproval, site: ThisSite, project: ThisProject, metric: Name
) -> ApprovedRestatement:
    """Publishes the change that the review showed. It is refused if that change has moved on."""
    with refusing():
        if waiting_change_id(project, metric) != approval.change_id:
            raise Refusal(409, _MOVED_ON)
    before = latest_version(project, metric)
    output = site.commands.run("metric approve", metric, approval.change_id, by=by, reason=approval.reason)
    made = approved_version(project, metric, before.version, by)
    if not made:
        raise Refusal(409, f"The change was not published. {output.stderr}".strip())
    if not output.is_ok:
        raise Refusal(409, f"The change is published, but the run met an error. {output.stderr}")
    since = urlencode({"since": before.published_at.isoformat()})
    return ApprovedRestatement(made, f"{ConsoleLinks().metric(metric)}/changes?{since}")
