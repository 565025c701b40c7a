"""Signing in and out."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from platform_assets.web.rendering import render
from platform_assets.web.security.access import SESSION_SECONDS
from platform_assets.web.security.guard import COOKIE
from platform_assets.web.site import ThisSite

router = APIRouter(tags=["Session"])


class SignInRequest(BaseModel):
    key: str


class SessionState(BaseModel):
    signed_in: bool


@router.get("/sign-in", include_in_schema=False)
def sign_in_page(request: Request) -> HTMLResponse:
    return render(request, "sign_in", then="/")


@router.post("/api/session")
async def sign_in(site: ThisSite, request: Request, body: SignInRequest, response: Response) -> SessionState:
    """Gives a browser a cookie that stands for the key."""
    token, secure = site.access.sign_in(body.key), request.url.scheme == "https"
    response.set_cookie(COOKIE, token, max_age=SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)
    return SessionState(signed_in=True)


@router.delete("/api/session")
async def sign_out(site: ThisSite, request: Request, response: Response) -> SessionState:
    """Ends the browser's session."""
    site.access.sign_out(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
    return SessionState(signed_in=False)
