"""The routes that answer with a page."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from platform_assets.core.errors import CouldNotRun
from platform_assets.ingestion.load.log_search import LoadFilter
from platform_assets.services.files.loads import find_loads
from platform_assets.services.files.wording import for_console
from platform_assets.services.sources import current_sources
from platform_assets.web.files import api, undoing, uploading
from platform_assets.web.files.api import LoadId, LoadQuery
from platform_assets.web.rendering import render
from platform_assets.web.security.rights import Corrector
from platform_assets.web.site import ThisProject, ThisSite

router = APIRouter(include_in_schema=False, prefix="/files")

RECENT_LOADS = 10


def _page(request: Request, template: str, /, **context: object) -> HTMLResponse:
    return render(request, f"files/{template}", for_console=for_console, **context)


@router.get("")
def files_page(request: Request, project: ThisProject) -> HTMLResponse:
    return _page(request, "index", files=api.get_files(project))


@router.get("/sources/{name}")
def source_page(request: Request, name: str, project: ThisProject) -> HTMLResponse:
    source = api.get_source(name, project)
    recent = find_loads(project, LoadFilter(source=name), rows=RECENT_LOADS) if source.state else None
    upload_mb = project.settings.console.upload_mb
    return _page(request, "source", name=name, source=source, recent=recent, upload_mb=upload_mb)


@router.get("/loads")
def loads_page(request: Request, query: Annotated[LoadQuery, Query()], project: ThisProject) -> HTMLResponse:
    names = []
    with suppress(CouldNotRun):  # The log can be read while a source's file is broken.
        names = [source.table_name for source in current_sources(project)]
    return _page(request, "loads", found=api.get_loads(query, project), query=query, source_names=names)


@router.get("/loads/{load_id}")
def load_page(
    request: Request, load_id: LoadId, site: ThisSite, project: ThisProject, metrics: str = ""
) -> HTMLResponse:
    return _page(request, "load", found=api.get_load(load_id, site, project), metrics_are_behind=metrics == "behind")


@router.get("/loads/{load_id}/undo")
def undo_page(request: Request, load_id: LoadId, by: Corrector, site: ThisSite, project: ThisProject) -> HTMLResponse:
    return _page(request, "undo", preview=undoing.preview_undo(load_id, by, site, project).preview)


@router.get("/uploads/{upload_id}")
def upload_page(request: Request, upload_id: str, project: ThisProject) -> HTMLResponse:
    return _page(request, "upload", upload=uploading.get_upload(upload_id, project))
