"""JSON data: when two values are equal, and what no document or request may hold, for a database's sake."""

import math
import re
from typing import Any

from trueup.documents.problems import Location
from trueup.documents.yaml_events import HOLDS_NUL, NOT_FINITE

LARGEST = 2**62  # of a cursor, a count or an id: it must fit the database's columns
HALF_A_PAIR = "text holds half of a surrogate pair"

_SURROGATE = re.compile("[\ud800-\udfff]")


class RepeatedKey(ValueError):
    pass


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that raises `RepeatedKey`."""
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise RepeatedKey
    return mapping


def same_value(left: Any, right: Any) -> bool:
    """Equal as JSON: 1 is 1.0 and is not true, and the order of keys does not count."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_value(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_value, left, right))
    both_nan = left != left and right != right  # PostgreSQL lets an edit put one in a threshold
    return both_nan or (left == right and isinstance(left, bool) == isinstance(right, bool))


def first_forbidden(collection: Any, max_depth: int, depth: int = 0) -> tuple[Location, str] | None:
    """The location of the first thing that no document may hold, and why it may not."""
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
