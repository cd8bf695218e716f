"""Take credentials out of a connection's settings. Nothing dials a connection, so none is ever needed."""

import re
from typing import Any

_SECRET_KEY = re.compile(
    r"pass|pwd|secret|token|cred|private|signature|authorization|bearer|jwt|cookie|header|cert|dsn"
    r"|conn(ection)?[\W_]?str|key(?!space)|account[\W_]?(json|info)|(?<![a-z])(pw|pat|sas|sig|auth)$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    r"""://[^/@:]*:[^@]{0,500}@|https?://[^/@]*@|-----BEGIN|(password|pwd|secret|token|key|sig|signature)["']?\s?[=:]""",
    re.IGNORECASE,
)


def without_credentials(value: Any) -> Any:
    """Drops, at any depth, what is named like a credential and any text that embeds one."""
    if isinstance(value, dict):
        kept = ((key, item) for key, item in value.items() if not (_SECRET_KEY.search(key) or _embeds(item)))
        return {key: without_credentials(item) for key, item in kept}
    if isinstance(value, list):
        return [without_credentials(item) for item in value if not _embeds(item)]
    return value


def _embeds(value: Any) -> bool:
    if isinstance(value, dict):  # {name: password, value: ...}
        return "value" in value and bool(_SECRET_KEY.search(str(value.get("name", ""))))
    return isinstance(value, str) and bool(_SECRET_TEXT.search(value))
