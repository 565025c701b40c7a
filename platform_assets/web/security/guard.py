"""What every request must pass before it reaches a route, so that no route can forget a check."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from platform_assets.core import limits
from platform_assets.web.access import HEADER, Access, Caller, is_loopback
from platform_assets.web.rates import RateLimit
from platform_assets.web.refusals import Refusal

COOKIE = "platform_assets_session"
_BEFORE_SIGNING_IN = {"/sign-in", "/api/session", "/static/dashboard.css", "/static/dashboard.js", "/static/icon.svg"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class Guard:
    app: ASGIApp
    access: Access
    refuse: Callable[[Request, Refusal], Response]
    _requests: RateLimit = field(default_factory=lambda: RateLimit(limits.REQUESTS_A_MINUTE, "requests"))
    _key_tries: RateLimit = field(
        default_factory=lambda: RateLimit(limits.KEY_TRIES_A_MINUTE, "sign-ins and wrong keys")
    )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        try:
            self._check(request)
        except Refusal as refusal:
            return await self.refuse(request, refusal)(scope, receive, send_with_headers)
        return await self.app(scope, receive, send_with_headers)

    def _check(self, request: Request) -> None:
        request.state.caller, mutating = None, request.method not in ("GET", "HEAD")
        if self.access.local:
            _require_local_name(request.headers.get("host", ""))
        _require_own_page(request, mutating)
        # On loopback, a program could name any address in X-Forwarded-For.
        address = "" if self.access.local or not request.client else request.client.host
        self._requests.spend(address)
        _require_small_head(request.scope)
        request.state.caller = self._caller(request, address)
        if request.scope["path"] not in _BEFORE_SIGNING_IN:
            self.access.admit(request.state.caller, mutating)
        if request.method == "POST":
            _require_small_json(request)
            if request.scope["path"] == "/api/session":  # Counted before its key is read, so that many at once count.
                self._key_tries.spend(address)

    def _caller(self, request: Request, address: str) -> Caller | None:
        key = request.headers.get(HEADER)
        if not key:
            return self.access.signed_in(request.cookies.get(COOKIE, ""))
        # A valid key is rate limited too, or the response would still reveal that it is valid.
        self._key_tries.check(address)
        caller = self.access.holder_of(key)
        if not caller and (self.access.has_api_key or self.access.has_approvers):
            self._key_tries.spend(address)
        return caller


def _require_local_name(host: str) -> None:
    """Stops DNS rebinding: another site can point its name at 127.0.0.1, and a browser then treats its pages as ours."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise Refusal(403, "This server answers only to localhost and its loopback address. Open it by one of those.")


def _require_own_page(request: Request, mutating: bool) -> None:
    headers = request.headers
    if not mutating and headers.get("sec-fetch-dest") == "document":
        return  # A link that was followed. The page that held it cannot see the answer.
    foreign_origin = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if foreign_origin or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Refusal(403, "Another site's page may not use this server. Open the dashboard itself.")


def _require_small_head(scope: Scope) -> None:
    size = len(scope["path"]) + len(scope["query_string"]) + sum(len(name + value) for name, value in scope["headers"])
    if size > limits.REQUEST_HEAD:
        most = f"{limits.REQUEST_HEAD // 1024} KB"
        raise Refusal(
            431, f"A request's address and headers may hold up to {most}. Shorten them, or clear the cookies."
        )


def _require_small_json(request: Request) -> None:
    # A plain HTML form cannot send this type.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, "Send the body as JSON, with Content-Type: application/json.")
    if "transfer-encoding" in request.headers:
        raise Refusal(411, "Send the body in one piece, with a Content-Length.")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BODY:
        raise Refusal(413, f"A request may hold up to {limits.REQUEST_BODY // 1024} KB. Shorten its text.")
