"""The routes that answer with a page."""

from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, HTMLResponse

from platform_assets.migration.config.families import STAGES
from platform_assets.migration.findings import DATABASE, RANK
from platform_assets.migration.reports import lag, report_files
from platform_assets.web import display
from platform_assets.web.browsing import Selection, page_of
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import ThisSite, site_of

RUNS_ON_A_PAGE = 50
_KIND_OF_RULE = {
    "missing_rows": "missing",
    "extra_rows": "extra",
    "duplicate_rows": "duplicate",
    "cell_values": "changed",
}

router = APIRouter()
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("platform_assets.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.globals["DATABASE"] = DATABASE
for _name in ("pieces", "status_label", "utc_time", "number", "duration", "words"):
    _templates.filters[_name] = getattr(display, _name)


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    common = {"site": site_of(request), "caller": request.state.caller}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(**common, **context), status)


@router.get("/")
def index(site: ThisSite, request: Request, page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    runs, end = site.run_index.summaries(), page * RUNS_ON_A_PAGE
    return render(request, "index", runs=runs[end - RUNS_ON_A_PAGE : end], page=page, more=len(runs) > end)


@router.get("/sign-in")
def sign_in(request: Request) -> HTMLResponse:
    return render(request, "sign_in", then="/")


@router.get("/report/{run_id}")
def report(site: ThisSite, request: Request, run_id: str) -> HTMLResponse:
    view, log = site.run_index.get(run_id), site.launches.log(run_id)
    if not view.has_verdict:
        return render(request, "progress", run=view.document, log=log, stages=STAGES)
    findings = [finding for family in view.document["agents"].values() for finding in family["failures"]]
    return render(
        request,
        "report",
        run=view.document,
        view=view,
        log=log,
        findings=sorted(
            findings, key=lambda each: (bool(each["accepted_by"] or each.get("waived")), -RANK[each["severity"]])
        ),
        is_live=lag.is_told_apart(view.run),
        kind_of_rule=_KIND_OF_RULE,
        pdf=site.run_index.file(view, ".pdf"),
        repair=view.document.get("repair_script") and site.run_index.file(view, ".repair.sql"),
        ddl=view.document.get("ddl_script") and site.run_index.file(view, report_files.DDL),
    )


@router.get("/report/{run_id}/differences")
def differences(site: ThisSite, request: Request, run_id: str, wanted: Annotated[Selection, Query()]) -> HTMLResponse:
    view = site.run_index.get(run_id)
    found = page_of(view.run, site.run_store, wanted)
    findings = view.run.findings if view.run else []
    return render(
        request,
        "differences",
        run=view.document,
        found=found,
        wanted=wanted,
        is_live=lag.is_told_apart(view.run),
        kinds=_KIND_OF_RULE.values(),
        columns=sorted({each.column for each in findings if each.rule == "cell_values" and each.column}),
        filters=urlencode(wanted.model_dump(exclude={"page"}, exclude_defaults=True)),
    )


@router.get("/download/{run_id}.ddl.sql")
def ddl_script(site: ThisSite, run_id: str) -> FileResponse:
    path = site.run_index.file(site.run_index.get(run_id), report_files.DDL)
    if not path:
        raise Refusal(404, "This run has no .ddl.sql file. Its page lists the files that it has.")
    return FileResponse(path, media_type="text/plain", filename=path.name)
