"""The routes that answer with a page."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse

from platform_assets.services.dlq.browse import Discards, OpenRows
from platform_assets.web.dlq import reading
from platform_assets.web.dlq.reading import Filters, OptionalNumber, ThisSource
from platform_assets.web.rendering import render
from platform_assets.web.site import ThisProject

router = APIRouter(prefix="/files/sources/{source_name}/bad-rows", include_in_schema=False)


@router.get("")
def bad_rows(
    request: Request,
    project: ThisProject,
    source: ThisSource,
    chosen: Filters,
    grid: Annotated[OpenRows, Depends(reading.open_rows)],
    saved: OptionalNumber = None,
) -> HTMLResponse:
    given = {"load": chosen.load_id, "column": chosen.column, "value": chosen.value, "cause": chosen.cause}
    return render(
        request,
        "dlq/grid",
        grid=grid,
        filters={name: value for name, value in given.items() if value is not None},
        result=reading.correction(project, source, saved) if saved else None,
        upload_mb=project.settings.console.upload_mb,
    )


@router.get("/discarded")
def discarded(request: Request, discards: Annotated[Discards, Depends(reading.discarded_rows)]) -> HTMLResponse:
    return render(request, "dlq/discarded", discards=discards)
