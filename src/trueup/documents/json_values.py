"""What JSON allows, and neither a document nor a request may hold: a database would choke on it later."""

import math
import re
from typing import Any

from trueup.documents.problems import Location
from trueup.documents.yaml_events import HOLDS_NUL, NOT_FINITE

HALF_A_PAIR = "text holds half of a surrogate pair"

_SURROGATE = re.compile("[\ud800-\udfff]")


class RepeatedKey(ValueError):
    pass


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook`."""
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise RepeatedKey
    return mapping


def first_forbidden(collection: Any, max_depth: int, depth: int = 0) -> tuple[Location, str] | None:
    """Where it is, and why it is forbidden."""
    if depth == max_depth:
        return (), f"nested more than {max_depth} levels deep"
    if isinstance(collection, dict) and (reason := _forbidden_in_text("".join(collection))):
        return (), reason
    for step, value in collection.items() if isinstance(collection, dict) else enumerate(collection):
        if isinstance(value, str):
            if reason := _forbidden_in_text(value):
                return (step,), reason
        elif isinstance(value, float):
            if not math.isfinite(value):
                return (step,), NOT_FINITE
        elif isinstance(value, (dict, list)) and (inner := first_forbidden(value, max_depth, depth + 1)):
            return (step, *inner[0]), inner[1]
    return None


def _forbidden_in_text(text: str) -> str | None:
    if "\0" in text:
        return HOLDS_NUL
    return HALF_A_PAIR if not text.isascii() and _SURROGATE.search(text) else None
