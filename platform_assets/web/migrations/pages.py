"""The routes that answer with a page."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from platform_assets.migration.config.families import STAGES
from platform_assets.migration.findings import RANK
from platform_assets.migration.reports import lag, report_files
from platform_assets.web.migrations.browsing import DifferenceFilter, page_of
from platform_assets.web.rendering import render
from platform_assets.web.site import ThisSite

RUNS_ON_A_PAGE = 50
_KIND_OF_RULE = {
    "missing_rows": "missing",
    "extra_rows": "extra",
    "duplicate_rows": "duplicate",
    "cell_values": "changed",
}

router = APIRouter(include_in_schema=False)


@router.get("/migrations")
def index(site: ThisSite, request: Request, page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    runs, end = site.migrations.run_index.runs(), page * RUNS_ON_A_PAGE
    return render(
        request,
        "migrations/index",
        runs=runs[end - RUNS_ON_A_PAGE : end],
        go_live=site.migrations.go_live(runs),
        page=page,
        more=len(runs) > end,
    )


@router.get("/report/{run_id}")
def report(site: ThisSite, request: Request, run_id: str) -> HTMLResponse:
    view, log = site.migrations.run_index.get(run_id), site.migrations.launches.log(run_id)
    if not view.has_verdict:
        return render(request, "migrations/progress", run=view.document, log=log, stages=STAGES)
    findings = [finding for family in view.document["agents"].values() for finding in family["failures"]]
    return render(
        request,
        "migrations/report",
        run=view.document,
        view=view,
        standing=site.migrations.standing(view),
        log=log,
        findings=sorted(
            findings, key=lambda each: (bool(each["accepted_by"] or each.get("waived")), -RANK[each["severity"]])
        ),
        is_live=lag.is_told_apart(view.run),
        kind_of_rule=_KIND_OF_RULE,
        pdf=site.migrations.run_index.file(view, ".pdf"),
        repair=view.document.get("repair_script") and site.migrations.run_index.file(view, ".repair.sql"),
        ddl=view.document.get("ddl_script") and site.migrations.run_index.file(view, report_files.DDL),
    )


@router.get("/report/{run_id}/differences")
def differences(
    site: ThisSite, request: Request, run_id: str, wanted: Annotated[DifferenceFilter, Query()]
) -> HTMLResponse:
    view = site.migrations.run_index.get(run_id)
    found = page_of(view.run, site.migrations.run_store, wanted)
    findings = view.run.findings if view.run else []
    return render(
        request,
        "migrations/differences",
        run=view.document,
        found=found,
        wanted=wanted,
        is_live=lag.is_told_apart(view.run),
        kinds=_KIND_OF_RULE.values(),
        columns=sorted({each.column for each in findings if each.rule == "cell_values" and each.column}),
        filters=urlencode(wanted.model_dump(exclude={"page"}, exclude_defaults=True)),
    )
