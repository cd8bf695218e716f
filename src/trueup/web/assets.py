"""The stylesheet, the scripts and the icon. They need no token, and a release's own URLs never go stale."""

from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

_TYPES = {
    "dashboard.css": "text/css",
    "live.js": "text/javascript",
    "copy.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}

router = APIRouter()


@router.get("/static/{name}")
async def asset(name: str, v: str = "") -> Response:
    if name not in _TYPES:
        raise HTTPException(404)
    # During an upgrade, a page from a new replica may ask an old one.
    keep = "max-age=31536000, immutable" if v == _digest(name) else "no-cache"
    return Response(_content(name), media_type=_TYPES[name], headers={"Cache-Control": keep})


def asset_url(name: str) -> str:
    return f"/static/{name}?v={_digest(name)}"


@cache
def _content(name: str) -> bytes:
    return (files("trueup.web") / "static" / name).read_bytes()


@cache
def _digest(name: str) -> str:
    return sha256(_content(name)).hexdigest()[:12]
