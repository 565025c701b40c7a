"""Builds the app: the routes behind the guard, with every error rendered as a page or as JSON."""

from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from platform_assets.core.errors import CouldNotRun, Unavailable
from platform_assets.core.redaction import without_secrets
from platform_assets.services.files.wording import for_console
from platform_assets.web import home, openapi, sign_in
from platform_assets.web.dlq import api as dlq_api
from platform_assets.web.dlq import pages as dlq_pages
from platform_assets.web.files import api as files_api
from platform_assets.web.files import pages as files_pages
from platform_assets.web.files import undoing, uploading
from platform_assets.web.metrics import api as metrics_api
from platform_assets.web.metrics import pages as metrics_pages
from platform_assets.web.migrations import api as migrations_api
from platform_assets.web.migrations import pages as migrations_pages
from platform_assets.web.refusals import Refusal
from platform_assets.web.rendering import render
from platform_assets.web.security.guard import Guard
from platform_assets.web.security.rates import RateLimited
from platform_assets.web.site import Site

ROUTERS = (
    home.router,
    sign_in.router,
    openapi.router,
    files_api.router,
    uploading.router,
    undoing.router,
    files_pages.router,
    dlq_api.router,
    dlq_pages.router,
    metrics_api.router,
    metrics_pages.router,
    migrations_api.router,
    migrations_pages.router,
)


def build_app(site: Site) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.state.describe_api = cache(lambda: openapi.describe(ROUTERS))
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("platform_assets.web", "static")]))
    app.add_middleware(Guard, access=site.access, upload_mb=site.project.settings.console.upload_mb, refuse=_refuse)
    for kind in (Refusal, RequestValidationError, HTTPException, CouldNotRun, OSError):
        app.add_exception_handler(kind, _refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        response: Response = JSONResponse({"error": message}, status)
    else:
        response = render(request, "sign_in" if status == 401 else "refusal", status, message=message)
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(error.seconds)
    return response


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, for_console(str(error))
    if isinstance(error, RequestValidationError):  # What was sent is left out, since it may be a key.
        details = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        return 422, f"Correct the request. {'; '.join(details)}."
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}. Check the address and the method."
    if isinstance(error, Unavailable):
        return 503, str(error)
    return 500, without_secrets(str(error)) if isinstance(error, OSError) else str(error)
