"""Users' text as a file to save. A browser never runs it, or takes it for a page."""

import re

from fastapi import Response

_UNSAFE = re.compile(r"[^A-Za-z0-9._+-]+")
_LONGEST_NAME = 120


def download(text: str, name: str, media_type: str = "text/plain") -> Response:
    """The name is made safe for a header, and for any file system."""
    safe = _UNSAFE.sub("_", name)[-_LONGEST_NAME:].lstrip(".-")
    headers = {"Content-Disposition": f'attachment; filename="{safe}"'}
    return Response(text.encode(errors="replace"), media_type=media_type, headers=headers)
