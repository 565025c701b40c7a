"""The routes that answer with JSON or a file."""

import asyncio
import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, StrictBool, StringConstraints

from platform_assets.core import limits
from platform_assets.web.access import SESSION_SECONDS
from platform_assets.web.browsing import Page, Selection, page_of
from platform_assets.web.guard import COOKIE
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import Site, ThisSite

router = APIRouter()


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("take out the NUL character")
    return text


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.INSTRUCTION_LENGTH), AfterValidator(_without_nul)
]


class StartRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    config: str
    instruction: Text | None = None
    force: StrictBool = False


class DecisionRequest(BaseModel):
    decision: Literal["approved", "rejected"]
    reason: Text = ""
    digest: str | None = None


class SignInRequest(BaseModel):
    key: str


def _links(run_id: str) -> dict[str, Any]:
    return {"runId": run_id, "reportUrl": f"/report/{quote(run_id)}", "statusUrl": f"/api/run/{quote(run_id)}/progress"}


@router.get("/api/status")
def status(site: ThisSite) -> dict[str, Any]:
    latest = next(iter(site.run_index.summaries()), None)
    return {"status": "ok", "engine": "dagster", "running": site.launches.count(), "latest_run": latest}


@router.get("/api/runs")
def runs(site: ThisSite) -> list[dict[str, Any]]:
    return site.run_index.summaries()


@router.get("/api/run/{run_id}")
def run(site: ThisSite, run_id: str, response: Response) -> dict[str, Any]:
    view = site.run_index.get(run_id)
    response.status_code = 202 if view.document["state"] == "running" else 200
    if view.has_verdict:
        return view.document
    return view.document | {"log": site.launches.log(run_id)}


@router.get("/api/run/{run_id}/progress")
def progress(site: ThisSite, run_id: str) -> dict[str, Any]:
    view, log = site.run_index.get(run_id), site.launches.log(run_id)
    # With many tables, the first stage's line is no longer in the end of the log.
    first = 1 if " in the source, " in log else 0
    stage = max(map(int, re.findall(r"^Stage (\d):", log, re.MULTILINE)), default=first)
    return view.summary | {"stage": stage, "decision_lost": view.lost_decision, "log": log}


@router.get("/api/run/{run_id}/differences")
def differences(site: ThisSite, run_id: str, wanted: Annotated[Selection, Query()]) -> Page:
    return page_of(site.run_index.get(run_id).run, site.run_store, wanted)


@router.post("/api/run", status_code=202)
def start(site: ThisSite, body: StartRequest) -> dict[str, Any]:
    return _links(site.start(body.config, body.instruction or "", body.force))


@router.post("/api/run-report")
async def start_and_wait(site: ThisSite, body: StartRequest, response: Response) -> dict[str, Any]:
    run_id = await run_in_threadpool(site.start, body.config, body.instruction or "", body.force)
    while site.launches.is_alive(run_id):
        await asyncio.sleep(0.2)
    view = await run_in_threadpool(site.run_index.get, run_id)
    if site.run_index.file(view, ".pdf"):
        return view.summary | _links(run_id) | {"downloadUrl": f"/download/{quote(run_id)}.pdf"}
    response.status_code = 422 if view.document["state"] == "not_started" else 500
    cause = {"error": "The run ended without a PDF. Its log says why.", "log": site.launches.log(run_id)}
    return view.summary | _links(run_id) | cause


@router.post("/api/approve/{run_id}", status_code=202)
def decide(site: ThisSite, request: Request, run_id: str, body: DecisionRequest) -> dict[str, Any]:
    name = site.access.approver(request.state.caller)
    if not body.reason:
        raise Refusal(422, "A decision is recorded with its reason. Give one.")
    site.decide(run_id, body.decision, name, body.reason, body.digest)
    return _links(run_id) | {"decision": body.decision, "approved_by": name}


@router.post("/api/session")
async def sign_in(site: ThisSite, request: Request, body: SignInRequest, response: Response) -> dict[str, Any]:
    token, secure = site.access.sign_in(body.key), request.url.scheme == "https"
    response.set_cookie(COOKIE, token, max_age=SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)
    return {"signed_in": True}


@router.delete("/api/session")
async def sign_out(site: ThisSite, request: Request, response: Response) -> dict[str, Any]:
    site.access.sign_out(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
    return {"signed_in": False}


def _download(site: Site, run_id: str, suffix: str, media_type: str) -> FileResponse:
    path = site.run_index.file(site.run_index.get(run_id), suffix)
    if not path:
        raise Refusal(404, f"This run has no {suffix} file. Its page lists the files that it has.")
    return FileResponse(path, media_type=media_type, filename=path.name)


@router.get("/download/{run_id}.pdf")
def pdf(site: ThisSite, run_id: str) -> FileResponse:
    return _download(site, run_id, ".pdf", "application/pdf")


@router.get("/download/{run_id}.repair.sql")
def repair_script(site: ThisSite, run_id: str) -> FileResponse:
    return _download(site, run_id, ".repair.sql", "text/plain")
