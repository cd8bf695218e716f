"""What no request body may hold, because a parser or a database would choke on it later."""

import json
import math
import re
from typing import Any

MAX_DEPTH = 100

_HOLDS_NUL = "holds a NUL character"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Flaw(Exception):
    pass


def flaw_of(body: bytes, content_type: str) -> str | None:
    """Never quotes the body."""
    if b"\0" in body:
        return _HOLDS_NUL
    try:
        text = body.decode("utf-8-sig")
        if body and "json" in content_type:
            _check_values(json.loads(text, object_pairs_hook=_without_repeats))
    except _Flaw as flaw:
        return str(flaw)
    except UnicodeDecodeError:
        return "is not UTF-8 text"
    except json.JSONDecodeError as error:
        return f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return "holds a number with too many digits"
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise _Flaw("repeats a key in one object")
    return mapping


def _check_values(root: Any) -> None:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                if "\0" in value:
                    raise _Flaw(_HOLDS_NUL)
                if not value.isascii() and _SURROGATE.search(value):
                    raise _Flaw("holds half of a surrogate pair")
            elif isinstance(value, dict):
                below += value
                below += value.values()
            elif isinstance(value, list):
                below += value
            elif isinstance(value, float) and not math.isfinite(value):
                raise _Flaw("holds a number that is not finite")
        if not below:
            return
        level = below
    raise _Flaw(_TOO_DEEP)
