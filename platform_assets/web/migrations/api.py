"""The routes that answer with JSON or a file."""

import asyncio
import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, StrictBool

from platform_assets.web.bodies import Text
from platform_assets.web.migrations.browsing import Page, Selection, page_of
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
    digest: str | None = None


def _links(run_id: str) -> dict[str, Any]:
    return {"runId": run_id, "reportUrl": f"/report/{quote(run_id)}", "statusUrl": f"/api/run/{quote(run_id)}/progress"}


@router.get("/api/status")
def status(site: ThisSite) -> dict[str, Any]:
    latest = next(iter(site.migrations.run_index.summaries()), None)
    return {"status": "ok", "engine": "dagster", "running": site.migrations.launches.count(), "latest_run": latest}


@router.get("/api/runs")
def runs(site: ThisSite) -> list[dict[str, Any]]:
    return site.migrations.run_index.summaries()


@router.get("/api/run/{run_id}")
def run(site: ThisSite, run_id: str, response: Response) -> dict[str, Any]:
    view = site.migrations.run_index.get(run_id)
    response.status_code = 202 if view.document["state"] == "running" else 200
    if view.has_verdict:
        return view.document
    return view.document | {"log": site.migrations.launches.log(run_id)}


@router.get("/api/run/{run_id}/progress")
def progress(site: ThisSite, run_id: str) -> dict[str, Any]:
    view, log = site.migrations.run_index.get(run_id), site.migrations.launches.log(run_id)
    # With many tables, the first stage's line is no longer in the end of the log.
    first = 1 if " in the source, " in log else 0
    stage = max(map(int, re.findall(r"^Stage (\d):", log, re.MULTILINE)), default=first)
    return view.summary | {"stage": stage, "decision_lost": view.lost_decision, "log": log}


@router.get("/api/run/{run_id}/differences")
def differences(site: ThisSite, run_id: str, wanted: Annotated[Selection, Query()]) -> Page:
    return page_of(site.migrations.run_index.get(run_id).run, site.migrations.run_store, wanted)


@router.post("/api/run", status_code=202)
def start(site: ThisSite, _: Validator, body: StartRequest) -> dict[str, Any]:
    return _links(site.migrations.start(body.config, body.instruction or "", body.force))


@router.post("/api/run-report")
async def start_and_wait(site: ThisSite, _: Validator, body: StartRequest, response: Response) -> dict[str, Any]:
    run_id = await run_in_threadpool(site.migrations.start, body.config, body.instruction or "", body.force)
    while site.migrations.launches.is_alive(run_id):
        await asyncio.sleep(0.2)
    view = await run_in_threadpool(site.migrations.run_index.get, run_id)
    if site.migrations.run_index.file(view, ".pdf"):
        return view.summary | _links(run_id) | {"downloadUrl": f"/download/{quote(run_id)}.pdf"}
    response.status_code = 422 if view.document["state"] == "not_started" else 500
    cause = {"error": "The run ended without a PDF. Its log says why.", "log": site.migrations.launches.log(run_id)}
    return view.summary | _links(run_id) | cause


@router.post("/api/approve/{run_id}", status_code=202)
def decide(site: ThisSite, name: Approver, run_id: str, body: DecisionRequest) -> dict[str, Any]:
    if not body.reason:
        raise Refusal(422, "A decision is recorded with its reason. Give one.")
    site.migrations.decide(run_id, body.decision, name, body.reason, body.digest)
    return _links(run_id) | {"decision": body.decision, "approved_by": name}


def _download(site: Site, run_id: str, suffix: str, media_type: str) -> FileResponse:
    path = site.migrations.run_index.file(site.migrations.run_index.get(run_id), suffix)
    if not path:
        raise Refusal(404, f"This run has no {suffix} file. Its page lists the files that it has.")
    return FileResponse(path, media_type=media_type, filename=path.name)


@router.get("/download/{run_id}.pdf")
def pdf(site: ThisSite, run_id: str) -> FileResponse:
    return _download(site, run_id, ".pdf", "application/pdf")


@router.get("/download/{run_id}.repair.sql")
def repair_script(site: ThisSite, run_id: str) -> FileResponse:
    return _download(site, run_id, ".repair.sql", "text/plain")
