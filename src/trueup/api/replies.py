"""What every route works with: the caller's session, and a JSON reply."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from msgspec import json

from trueup.documents.escaping import escaped_json
from trueup.documents.problems import Problem
from trueup.services.session import Rank, Session

_encode = json.Encoder().encode


async def _session(request: Request) -> Session:
    session: Session = request.state.session
    return session


def _session_with(role: Rank) -> Any:
    async def session_with_role(request: Request) -> Session:
        session = await _session(request)
        session.require(role)
        return session

    return Depends(session_with_role)


# The guard has found the caller before any route runs.
Authorized = Annotated[Session, Depends(_session)]
# With these a caller hears that the role is lacking before hearing what is wrong with the request.
Planner = Annotated[Session, _session_with("planner")]
Member = Annotated[Session, _session_with("member")]
AnyAdmin = Annotated[Session, _session_with("narrowed admin")]
Admin = Annotated[Session, _session_with("admin")]


def reply(
    data: Any, status: int = 200, headers: Mapping[str, str] | None = None, warnings: Sequence[Problem] = ()
) -> Response:
    """`data` is anything that msgspec can encode. A 204 has no body."""
    if status == 204:
        response = Response(None, status, headers)
    else:
        response = Response(escaped_json(_encode(data)), status, headers, "application/json")
    for warning in warnings:
        # A path or a name may hold anything, and a header only printable ASCII.
        text = warning.message.encode("unicode_escape").decode().replace("\\", "\\\\").replace('"', '\\"')
        response.headers.append("Warning", f'299 trueup "{text}"')
    return response
