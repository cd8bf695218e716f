"""A JSON reply, with its warnings as headers."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Response
from msgspec import json

from trueup.documents.escaping import escaped_json
from trueup.documents.problems import Problem

_encode = json.Encoder().encode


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
