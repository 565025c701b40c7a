"""The home page: what needs attention in each part of the console."""

import logging
import traceback
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.redaction import without_secrets
from platform_assets.services.files.states import overview
from platform_assets.services.metrics.overview import metric_states
from platform_assets.web.migrations import pages as migration_pages
from platform_assets.web.rendering import render
from platform_assets.web.site import ThisSite

log = logging.getLogger(__name__)

LATEST_RUNS = 10
Part = TypeVar("Part")

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(site: ThisSite, request: Request, page: Annotated[int | None, Query(ge=1)] = None) -> HTMLResponse:
    """With `page` it is the list of migration runs."""
    if page:
        return migration_pages.index(site, request, page)
    errors: dict[str, str] = {}

    def read(name: str, part: Callable[[], Part]) -> Part | None:
        """A part that fails says so in its own place, and the others still show."""
        try:
            return part()
        except CouldNotRun as error:
            errors[name] = str(error)
        except Exception:
            log.error("The home page could not read %s.\n%s", name, without_secrets(traceback.format_exc()))
            errors[name] = "This part could not be read. Ask whoever runs the console to read its log."
        return None

    runs = read("migrations", site.migrations.run_index.runs) or []
    return render(
        request,
        "home",
        files=read("files", lambda: overview(Project.open(site.project.root))),
        metrics=read("metrics", lambda: metric_states(Project.open(site.project.root))),
        go_live=read("migrations", lambda: site.migrations.go_live(runs)) or {},
        runs=runs[:LATEST_RUNS],
        run_count=len(runs),
        errors=errors,
    )
