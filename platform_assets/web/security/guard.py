"""What every request must pass before it reaches a route, so that no route can forget a check."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from platform_assets.core import limits
from platform_assets.core.redaction import without_secrets
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.access import HEADER, Access, is_loopback
from platform_assets.web.security.keys import Caller
from platform_assets.web.security.rates import RateLimit

log = logging.getLogger(__name__)

COOKIE = "platform_assets_session"
UPLOAD_TYPE = "application/octet-stream"
BEFORE_SIGNING_IN = {"/sign-in", "/api/session"}
_UNEXPECTED = "The console met an error that it did not expect. Try again, or ask whoever runs it to read its log."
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
    upload_mb: int
    refuse: Callable[[Request, Refusal], Response]
    _requests: RateLimit = field(default_factory=lambda: RateLimit(limits.REQUESTS_A_MINUTE, "requests"))
    _key_tries: RateLimit = field(
        default_factory=lambda: RateLimit(limits.KEY_TRIES_A_MINUTE, "sign-ins and wrong keys")
    )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        try:
            self._check(request)
            return await self.app(scope, receive, send_with_headers)
        except Refusal as error:
            refusal = error
        except ClientDisconnect:
            return None
        except Exception:  # Its text could quote anything, and uvicorn would log that as it is.
            log.error("A request failed.\n%s", without_secrets(traceback.format_exc()))
            refusal = Refusal(500, _UNEXPECTED)
        if not has_answered:
            await self.refuse(request, refusal)(scope, receive, send_with_headers)
        return None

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
        path = request.scope["path"]
        if path not in BEFORE_SIGNING_IN and not path.startswith("/static/"):
            self.access.require(request.state.caller, "read")
        has_body = "transfer-encoding" in request.headers or request.headers.get("content-length", "0") != "0"
        if request.method in ("POST", "PUT", "PATCH") or (mutating and has_body):
            self._check_body(request, path)
        if (request.method, path) == ("POST", "/api/session"):
            self._key_tries.spend(address)  # Counted before its key is read, so that many at once count.

    def _check_body(self, request: Request, path: str) -> None:
        """Uploads, and only they, are sent by PUT."""
        is_upload = request.method == "PUT"
        # A plain HTML form cannot send either type.
        content_type = UPLOAD_TYPE if is_upload else "application/json"
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != content_type:
            form = "the file's own bytes" if is_upload else "JSON"
            raise Refusal(415, f"Send the body as {form}, with Content-Type: {content_type}.")
        if "transfer-encoding" in request.headers:
            raise Refusal(411, "Send the body in one piece, with a Content-Length.")
        size = int(request.headers.get("content-length", 0))
        most = limits.CORRECTIONS_BODY if path.startswith("/api/dlq/") else limits.REQUEST_BODY
        if is_upload and size > self.upload_mb * limits.MB:
            raise Refusal(413, f"An upload may hold up to {self.upload_mb:,} MB. Put a larger file in the inbox.")
        if not is_upload and size > most:
            raise Refusal(413, f"A request may hold up to {most // 1024:,} KB. Shorten its text.")

    def _caller(self, request: Request, address: str) -> Caller | None:
        key = request.headers.get(HEADER)
        if not key:
            return self.access.signed_in(request.cookies.get(COOKIE, ""))
        # A valid key is rate limited too, or the response would still reveal that it is valid.
        self._key_tries.check(address)
        caller = self.access.holder_of(key)
        if not caller and self.access.has_keys:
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
        raise Refusal(403, "Another site's page may not use this server. Open the console itself.")


def _require_small_head(scope: Scope) -> None:
    size = len(scope["path"]) + len(scope["query_string"]) + sum(len(name + value) for name, value in scope["headers"])
    if size > limits.REQUEST_HEAD:
        most = f"{limits.REQUEST_HEAD // 1024} KB"
        raise Refusal(
            431, f"A request's address and headers may hold up to {most}. Shorten them, or clear the cookies."
        )
