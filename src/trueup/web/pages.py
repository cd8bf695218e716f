"""What every page shares: its template's helpers, its headers, and how an error is shown."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

import jinja2
import structlog
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from trueup.config.sign_in import CALLBACK_PATH
from trueup.errors import CannotRun
from trueup.services.errors import Conflict, Forbidden, NotFound, ServiceError, Unauthenticated
from trueup.web import links, wording
from trueup.web.assets import asset_url
from trueup.web.auth import COOKIE, bearer_token
from trueup.web.health import draw_health, health_note
from trueup.web.states import draw_icon, draw_state

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_REFUSALS = {
    Forbidden: (403, "Not allowed"),
    NotFound: (404, "Not found"),
    Conflict: (409, "That cannot be done"),
}
_BAD_REQUEST = "That request is not valid"
_NO_SUCH_PAGE = {404: "there is no page at this address", 405: "this address cannot be opened like that"}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("trueup.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
# Jinja calls a filter several times as fast as a function or a macro, which counts in the rows of a list.
_templates.filters |= wording.FILTERS | {
    each.__name__: each for each in (draw_state, draw_health, health_note)
}
_templates.globals |= {
    each.__name__: each
    for each in (asset_url, links.url, links.resource_url, links.forge_of, draw_icon, draw_state)
}


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> Response:
    visit = getattr(request.state, "visit", None)
    page = _templates.get_template(template).render(
        context, visit=visit, me=visit and visit.session.caller, here=partial(links.varied, request)
    )
    return HTMLResponse(page.encode(errors="replace"), status)


def sign_in_page(request: Request, status: int, wanted: str, error: str | None) -> Response:
    oidc, provider_link = request.app.state.daemon.settings.oidc, None
    if oidc:  # the sign-in must begin on the host where it ends, which gets its cookie
        own_url = (oidc.redirect_url or "").removesuffix(CALLBACK_PATH)
        provider_link = own_url + links.url("sign-in", "oidc", next=wanted if wanted != "/" else None)
    return render(request, "sign_in.html", status, next=wanted, error=error, provider_link=provider_link)


def see_other(url: str) -> Response:
    return RedirectResponse(url, 303)


def refusal_page(request: Request, status: int, message: str) -> Response:
    """For a request that was turned away before it reached a page."""
    headings = dict(_REFUSALS.values()) | {429: "Too many requests", 500: "Something went wrong"}
    message = _NO_SUCH_PAGE.get(status, message)
    response = render(
        request, "error.html", status, heading=headings.get(status, _BAD_REQUEST), message=message
    )
    response.headers.update(_HEADERS)
    return response


def page_router() -> APIRouter:
    return APIRouter(route_class=_Page)


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                response = await handle(request)
            except Unauthenticated as error:
                response = _ask_to_sign_in(request, error)
            except Exception as error:
                status, heading, message = _explained(error)
                response = render(request, "error.html", status, heading=heading, message=message)
            response.headers.update(_HEADERS)
            return response

        return handle_as_page


def _ask_to_sign_in(request: Request, error: Unauthenticated) -> Response:
    if request.method != "GET" or bearer_token(request):
        response = sign_in_page(request, 401, "/", error.message)
        response.headers["WWW-Authenticate"] = 'Bearer realm="trueup"'
        return response
    wanted = links.varied(request)
    ended = "1" if COOKIE in request.cookies else None
    response = see_other(links.url("sign-in", next=wanted if wanted != "/" else None, ended=ended))
    if ended:
        response.delete_cookie(COOKIE, httponly=True)
    return response


def _explained(error: Exception) -> tuple[int, str, str]:
    match error:
        case ServiceError():
            return *_REFUSALS.get(type(error), (422, _BAD_REQUEST)), error.message
        case RequestValidationError():
            faults = (f"`{each['loc'][-1]}`: {each['msg']}" for each in error.errors())
            return 422, _BAD_REQUEST, "; ".join(faults)
        case HTTPException():
            return error.status_code, _BAD_REQUEST, error.detail
        case CannotRun():
            return 503, "Not available just now", str(error)
    structlog.get_logger().error("a page failed", exc_info=error)
    return 500, "Something went wrong", "the server's log has the cause"
