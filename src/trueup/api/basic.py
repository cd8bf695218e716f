"""HTTP's Basic scheme, in which only the password counts."""

import base64


def basic_password(credentials: str) -> bytes:
    """Empty if there is none."""
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
