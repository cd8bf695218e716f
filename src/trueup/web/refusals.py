"""What the guard needs of the dashboard before a page is called."""

from urllib.parse import unquote

from fastapi import Request, Response

from trueup.web.auth import COOKIE, bearer_token
from trueup.web.pages import _HEADERS, render


def token_of(request: Request) -> str:
    return bearer_token(request) or unquote(request.cookies.get(COOKIE, ""))


def refusal_page(request: Request, status: int, message: str) -> Response:
    response = render(request, "error.html", status, heading="Not allowed", message=message)
    response.headers.update(_HEADERS)
    return response
