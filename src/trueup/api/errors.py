"""The one place where an error becomes a reply, in the format of the API that was called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trueup.api.replies import reply
from trueup.documents.problems import Problem, Refused, spell
from trueup.errors import CannotRun
from trueup.services import errors
from trueup.workspace.database import Stale

VALIDATION_ERROR = "validation_error"
MOST_ERRORS = 100

_STATUSES = {errors.Unauthenticated: 401, errors.Forbidden: 403, errors.NotFound: 404, errors.Conflict: 409}


@dataclass
class Failure(Exception):
    """An error with its status. A route may raise one, for what only HTTP knows."""

    status: int
    code: str
    message: str
    detail: dict[str, Any] = field(default_factory=dict)
    problems: Sequence[Problem] = ()


Format = Callable[[Failure], Response]

_formats: dict[str, Format] = {}


def error_format(prefix: str) -> Callable[[Format], Format]:
    """Have the function render every error under `prefix`. The longest prefix wins."""
    return lambda render: _formats.setdefault(prefix, render)


@error_format("")
@error_format("/api/")
def _enveloped(failure: Failure) -> Response:
    detail = {"problems": failure.problems} | failure.detail if failure.problems else failure.detail
    error = {"code": failure.code, "message": failure.message, "detail": detail}
    return reply({"error": error}, failure.status)


def invalid_request(found: Sequence[tuple[str, Sequence[str | int], str]]) -> Failure:
    """Each is a kind of error, its place in the request, and a message."""
    listed = [{"type": type_, "loc": at, "msg": message} for type_, at, message in found[:MOST_ERRORS]]
    message = "; ".join(f"{spell(tuple(at))}: {message}" for _, at, message in found[:3])
    return Failure(422, VALIDATION_ERROR, message, {"errors": listed})


def render_error(path: str, error: Exception, format_: Format | None = None) -> Response:
    failure = _as_failure(error)
    response = (format_ or _formats[max(filter(path.startswith, _formats), key=len)])(failure)
    if failure.status == 429:
        response.headers["Retry-After"] = "1"
    if failure.status == 401:
        # Basic lets a browser ask for the token.
        response.headers["WWW-Authenticate"] = 'Basic realm="trueup", charset="UTF-8"'
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


async def handle_error(request: Request, error: Exception) -> Response:
    unparsed = isinstance(error, RequestValidationError) and isinstance(error.body, bytes)
    if unparsed and "json" not in request.headers.get("content-type", ""):
        error = invalid_request(
            [("json_invalid", ["body"], "must be sent as `Content-Type: application/json`")]
        )
    return render_error(request.scope["path"], error)


def _as_failure(error: Exception) -> Failure:
    match error:
        case Failure():
            return error
        case Refused():
            return _as_failure(errors.refusal(error.problems))
        case errors.ServiceError():
            status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
            return Failure(status, error.code, error.message, error.detail, getattr(error, "problems", ()))
        case RequestValidationError():
            return invalid_request([(each["type"], each["loc"], _unquoted(each)) for each in error.errors()])
        case HTTPException():
            return Failure(error.status_code, "http_error", error.detail)
        case Stale():
            return Failure(
                409, "edit_conflict", "another writer came first, and nothing was written; try again"
            )
        case CannotRun():
            return Failure(503, "unavailable", str(error))
    structlog.get_logger().error("a request failed", exc_info=error)
    return Failure(500, "internal_error", "something went wrong; the server's log has the cause")


def _unquoted(error: dict[str, Any]) -> str:
    """pydantic quotes the input in a few messages."""
    if error["type"] == "uuid_parsing":
        return "Input should be a valid UUID"
    if error["type"] == "union_tag_invalid":
        return f"Input should be one of {error['ctx']['expected_tags']}"
    return str(error["msg"]).removeprefix("Value error, ")
