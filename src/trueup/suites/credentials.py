"""Keep credentials out of a connection's settings. Runs take theirs from a datasource.

A credential can go by any name, so only what says where the data lies is kept.
"""

import re
from typing import Any

_PLACES = frozenset(
    {"host", "port", "account", "account_url", "workspace_url", "endpoint_url", "region", "project"}
    | {"warehouse", "catalog", "database", "dataset", "schema", "namespace", "bucket", "container"}
)
# A name or a bare address: no user, path, query or `key=value`.
_PLAIN = re.compile(r"(\w{1,20}://)?[\w.,:$ -]{1,255}/?")


def without_credentials(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key in _PLACES and _is_plain(value)}


def _is_plain(value: Any) -> bool:
    return type(value) in (str, int) and bool(_PLAIN.fullmatch(str(value)))
