"""The OpenAPI description, and a page that shows it with no script and no outside asset."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import jinja2
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import HTMLResponse
from msgspec import json

from trueup.api.guard import NEEDS_TOKEN

router = APIRouter(include_in_schema=False)

_REPLY_TYPE = "x-reply-type"
_reply_types: list[Any] = []

_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "Any user name, and the token as password."},
}
_REFUSED = {"description": "Refused. The body is an error in the format of this API."}


def returns(reply_type: Any, status: int = 200) -> dict[str, Any]:
    """A route's options, which describe its reply. FastAPI cannot read msgspec's types itself."""
    _reply_types.append(reply_type)
    return {"status_code": status, "responses": {status: {_REPLY_TYPE: len(_reply_types) - 1}}}


def describe(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        description = get_openapi(title=app.title, version=app.version, routes=app.routes)
        replies, parts = json.schema_components(
            _reply_types, ref_template="#/components/schemas/reply.{name}"
        )
        components = description["components"]
        components["schemas"] |= {f"reply.{name}": schema for name, schema in parts.items()}
        components["securitySchemes"] = _SCHEMES
        for unused in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(unused, None)
        for path, operations in description["paths"].items():
            for operation in operations.values():
                responses = operation["responses"]
                responses.pop("422", None)
                for response in responses.values():
                    if _REPLY_TYPE in response:
                        response["content"] = {
                            "application/json": {"schema": replies[response.pop(_REPLY_TYPE)]}
                        }
                if path.startswith(NEEDS_TOKEN):
                    operation["security"] = [{name: []} for name in _SCHEMES]
                    responses["4XX"] = _REFUSED
        app.openapi_schema = description
    return app.openapi_schema


@router.get("/docs")
def docs(request: Request) -> Response:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return HTMLResponse(_page(request.app), headers={"Content-Security-Policy": policy})


@lru_cache(maxsize=1)
def _page(app: FastAPI) -> str:
    description = describe(app)
    by_tag = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            by_tag[operation.get("tags", ["other"])[0]].append((method.upper(), path, operation))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("trueup.api", ""), autoescape=True, trim_blocks=True
    )
    return templates.get_template("docs.html").render(
        info=description["info"], by_tag=by_tag, schemas=description["components"]["schemas"]
    )
