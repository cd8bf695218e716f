"""Trade a token for a cookie, and give it up again."""

import re
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Form, Request, Response

from trueup.services.errors import Forbidden, Unauthenticated
from trueup.web.auth import COOKIE, Posting, require_own_origin
from trueup.web.pages import page_router, render, see_other

_SECONDS_SIGNED_IN = 12 * 3600
# Browsers read `//host` and `/\host` as another site, and drop tabs and line ends before they look.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

router = page_router()


@router.get("/sign-in")
async def sign_in_form(request: Request, next: str = "/", ended: str = "") -> Response:
    error = "your token has expired or was revoked" if ended else None
    return render(request, "sign_in.html", next=_own_path(next), error=error)


@router.post("/sign-in", dependencies=[Depends(require_own_origin)])
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    token = token.strip()
    try:
        request.app.state.daemon.session_for(token).refuse_a_runner()
    except (Unauthenticated, Forbidden) as error:
        return render(request, "sign_in.html", 401, next=_own_path(next), error=error.message)
    response = see_other(_own_path(next))
    # Lax, so that a link from a chat message or an alert opens the page it names.
    response.set_cookie(
        COOKIE,
        quote(token, safe=""),
        _SECONDS_SIGNED_IN,
        secure=_over_tls(request),
        httponly=True,
        samesite="lax",
    )
    return response


@router.post("/sign-out")
async def sign_out(visit: Posting) -> Response:
    response = see_other("/sign-in")
    response.delete_cookie(COOKIE, secure=_over_tls(visit.request), httponly=True)
    return response


def _own_path(wanted: str) -> str:
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


def _over_tls(request: Request) -> bool:
    """Any sign is believed: a false one only makes the cookie stricter."""
    signs = (
        request.scope["scheme"],
        request.headers.get("x-forwarded-proto", ""),
        request.headers.get("origin", ""),
    )
    return any(sign.lower().startswith("https") for sign in signs)
