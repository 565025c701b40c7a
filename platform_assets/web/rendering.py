"""Turns a template into a page."""

from functools import partial
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.migration.findings import DATABASE
from platform_assets.web import display
from platform_assets.web.migrations.go_live import status_label
from platform_assets.web.site import site_of

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("platform_assets.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"DATABASE": DATABASE, "links": ConsoleLinks()}
_templates.filters["status_label"] = status_label
for _name in ("pieces", "prose", "utc_time", "number", "duration", "words", "file_label"):
    _templates.filters[_name] = getattr(display, _name)


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """Every template gets `site`, `caller`, `url`, `links`, and `may`, as in `may("correct")`."""
    site, caller = site_of(request), request.state.caller
    common = {"site": site, "caller": caller, "url": request.url, "may": partial(site.access.allows, caller)}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(common | context), status)
