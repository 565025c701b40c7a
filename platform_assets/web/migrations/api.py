"""The routes that answer with JSON or a file."""

import asyncio
import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from platform_assets.migration.reports import report_files
from platform_assets.web.bodies import Text
from platform_assets.web.migrations import responses
from platform_assets.web.migrations.browsing import DifferenceFilter, DifferencePage, page_of
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.rights import Approver, Validator
from platform_assets.web.site import Site, ThisSite

router = APIRouter(tags=["Migrations"])


class StartRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    config: str
    instruction: Text | None = None
    force: StrictBool = False


class DecisionRequest(BaseModel):
    decision: Literal["approved", "rejected"]
    reason: Text = ""
    digest: str | None = Field(default=None, description="The run's `findings_digest`, as it was read.")
    later_runs_digest: str | None = Field(default=None, description="The run's `later_runs_digest`, as it was read.")


def _answers(model: Any, status: int = 200) -> dict[str, Any]:
    """Describes a route's answer, which is still sent as it is."""
    return {"status_code": status, "response_model": None, "responses": {status: {"model": model}}}


def _file(media_type: str) -> dict[str, Any]:
    return {"response_class": FileResponse, "responses": {200: {"content": {media_type: {}}}}}


def _links(run_id: str) -> dict[str, Any]:
    return {"runId": run_id, "reportUrl": f"/report/{quote(run_id)}", "statusUrl": f"/api/run/{quote(run_id)}/progress"}


@router.get("/api/status", **_answers(responses.ServerStatus))
def status(site: ThisSite) -> dict[str, Any]:
    """How many runs are in progress, and the latest run."""
    latest = next((each.summary for each in site.migrations.run_index.runs()), None)
    return {"status": "ok", "engine": "dagster", "running": site.migrations.launches.count(), "latest_run": latest}


@router.get("/api/go-live")
def go_live(site: ThisSite) -> list[responses.GoLive]:
    """For each config, whether it may go live, and the run that decides that."""
    return site.migrations.current(site.migrations.go_live(site.migrations.run_index.runs()))


@router.get("/api/runs", **_answers(list[responses.RunSummary]))
def runs(site: ThisSite) -> list[dict[str, Any]]:
    """Each run's summary, the latest first."""
    return [each.summary for each in site.migrations.run_index.runs()]


@router.get(
    "/api/run/{run_id}",
    response_model=None,
    responses={
        200: {"model": responses.RunReport | responses.RunWithoutVerdict},
        202: {"model": responses.RunWithoutVerdict, "description": "The run is in progress"},
    },
)
def run(site: ThisSite, run_id: str, response: Response) -> dict[str, Any]:
    """A run's report, with its config's go-live and the runs that came after it."""
    view = site.migrations.run_index.get(run_id)
    response.status_code = 202 if view.document["state"] == "running" else 200
    document = view.document | site.migrations.standing(view).model_dump()
    return document if view.has_verdict else document | {"log": site.migrations.launches.log(run_id)}


@router.get("/api/run/{run_id}/progress", **_answers(responses.RunProgress))
def progress(site: ThisSite, run_id: str) -> dict[str, Any]:
    """A run's summary, its stage and the end of its log."""
    view, log = site.migrations.run_index.get(run_id), site.migrations.launches.log(run_id)
    # With many tables, the first stage's line is no longer in the end of the log.
    first = 1 if " in the source, " in log else 0
    stage = max(map(int, re.findall(r"^Stage (\d):", log, re.MULTILINE)), default=first)
    return view.summary | {"stage": stage, "decision_lost": view.lost_decision, "log": log}


@router.get("/api/run/{run_id}/differences")
def differences(site: ThisSite, run_id: str, wanted: Annotated[DifferenceFilter, Query()]) -> DifferencePage:
    """One page of the differences that a run found."""
    return page_of(site.migrations.run_index.get(run_id).run, site.migrations.run_store, wanted)


@router.post("/api/run", **_answers(responses.RunLinks, 202))
def start(site: ThisSite, name: Validator, body: StartRequest) -> dict[str, Any]:
    """Starts a run of a config."""
    return _links(site.migrations.start(body.config, body.instruction or "", body.force, name))


@router.post("/api/run-report", **_answers(responses.EndedRun))
async def start_and_wait(site: ThisSite, name: Validator, body: StartRequest, response: Response) -> dict[str, Any]:
    """Starts a run, and waits for its PDF. If there is none, the error comes with the run's summary and `log`."""
    run_id = await run_in_threadpool(site.migrations.start, body.config, body.instruction or "", body.force, name)
    while site.migrations.launches.is_alive(run_id):
        await asyncio.sleep(0.2)
    view = await run_in_threadpool(site.migrations.run_index.get, run_id)
    if site.migrations.run_index.file(view, ".pdf"):
        return view.summary | _links(run_id) | {"downloadUrl": f"/download/{quote(run_id)}.pdf"}
    response.status_code = 422 if view.document["state"] == "not_started" else 500
    cause = {"error": "The run ended without a PDF. Its log says why.", "log": site.migrations.launches.log(run_id)}
    return view.summary | _links(run_id) | cause


@router.post("/api/approve/{run_id}", **_answers(responses.DecisionSent, 202))
def decide(site: ThisSite, name: Approver, run_id: str, body: DecisionRequest) -> dict[str, Any]:
    """Approves or rejects a run. It is a 409 if a digest is stale, or if the run awaits no decision."""
    if not body.reason:
        raise Refusal(422, "A decision is recorded with its reason. Give one.")
    site.migrations.decide(run_id, body.decision, name, body.reason, body.digest, body.later_runs_digest)
    return _links(run_id) | {"decision": body.decision, "approved_by": name}


def _download(site: Site, run_id: str, suffix: str, media_type: str) -> FileResponse:
    path = site.migrations.run_index.file(site.migrations.run_index.get(run_id), suffix)
    if not path:
        raise Refusal(404, f"This run has no {suffix} file. Its page lists the files that it has.")
    return FileResponse(path, media_type=media_type, filename=path.name)


@router.get("/download/{run_id}.pdf", **_file("application/pdf"))
def pdf(site: ThisSite, run_id: str) -> FileResponse:
    """A run's report as a PDF."""
    return _download(site, run_id, ".pdf", "application/pdf")


@router.get("/download/{run_id}.repair.sql", **_file("text/plain"))
def repair_script(site: ThisSite, run_id: str) -> FileResponse:
    """The SQL that would make the target's rows equal to the source's."""
    return _download(site, run_id, report_files.REPAIR, "text/plain")


@router.get("/download/{run_id}.ddl.sql", **_file("text/plain"))
def ddl_script(site: ThisSite, run_id: str) -> FileResponse:
    """The SQL that would add the structure that the target lacks."""
    return _download(site, run_id, report_files.DDL, "text/plain")
