"""The API's OpenAPI description. FastAPI cannot see what the guard and the error handlers do, so that is added here."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from platform_assets.web.security.access import HEADER
from platform_assets.web.security.guard import BEFORE_SIGNING_IN
from platform_assets.web.security.rights import rights_of

_KEY = {
    "type": "apiKey",
    "in": "header",
    "name": HEADER,
    "description": "Each operation's `x-right` is the right that its key needs. On loopback, some rights need no key.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {"error": {"type": "string", "description": "What is wrong, and what to do."}},
}
_REFUSALS = {
    "401": "The key is missing or not known",
    "403": "The key does not have the right",
    "default": "The request was refused, or could not be carried out",
}

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    description: dict[str, Any] = request.app.state.describe_api()
    return description


def describe(routers: Iterable[APIRouter]) -> dict[str, Any]:
    routes = [each for router in routers for each in router.routes if isinstance(each, APIRoute)]
    document = get_openapi(title="Platform Assets", version=version("platform-assets"), routes=routes)
    schemas = document["components"]["schemas"]
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    schemas["Error"] = _ERROR
    document["components"]["securitySchemes"] = {"key": _KEY}
    for route in routes:
        if route.include_in_schema:
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route)
    return document


def _complete(operation: dict[str, Any], route: APIRoute) -> None:
    responses, content = (
        operation["responses"],
        {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
    )
    if "422" in responses and "422" not in map(str, route.responses):
        responses["422"]["content"] = content
    for status, meaning in _REFUSALS.items():
        responses.setdefault(status, {"description": meaning, "content": content})
    if route.path in BEFORE_SIGNING_IN:
        operation["security"] = []
        return
    right = " and ".join(sorted(rights_of(route.dependant))) or "read"
    operation["security"], operation["x-right"] = [{"key": []}], right
    operation["description"] = f"{operation.get('description', '')}\n\nNeeds the right to {right}.".lstrip()
