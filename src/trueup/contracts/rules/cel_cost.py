"""Upper bounds, from a CEL expression's tree, on what it costs to check and to evaluate."""

import re
from bisect import bisect_left
from math import inf, prod
from typing import NamedTuple

from trueup.contracts.rules.cel_tree import Expr
from trueup.contracts.rules.sizes import MAX_SIZE, VALUE

MAX_NAMES = 500
MAX_TYPE_NODES = 250_000

_SHORT = 400  # characters: too few to reach either limit above, unless the text builds maps
_DEEPEST_LOOP = 4  # bounding a loop visits its body twice
_ACCUMULATOR = "@result"
_GIVES_A_SCALAR = re.compile(
    r"_([=!<>]=|&&|\|\||[-<>*/%])_|[!-]_|@in|@not_strictly_false|size|u?int|double|bool|timestamp|duration"
    r"|startsWith|endsWith|contains|indexOf|lastIndexOf|matches"
).fullmatch
_KEEPS_THE_SIZE = re.compile(
    r"_\+_|_\[_\]|_\?_:_|dyn|substring|charAt|trim|(lower|upper)Ascii|reverse"
).fullmatch
_SEARCH = frozenset({"contains", "indexOf", "lastIndexOf", "split", "replace"})
# How many times the size of its arguments a result may be. `format` prints up to 1,000 digits of a number.
_GROWTH = {"split": VALUE + 1, "format": 100}
_ANY_OTHER_GROWTH = 4  # quoting, encoding, conversions
_MOST_REPEATS = 1000  # RE2's own limit, for nested counts together
_REPEAT = re.compile(r"([0-9]{1,4}),?\}")


def is_plainly_cheap_to_check(text: str) -> bool:
    """Whether `too_costly_to_check` would find nothing, which saves parsing most rules twice."""
    return len(text) <= _SHORT and "{" not in text


def too_costly_to_check(tree: Expr) -> str | None:
    """The checker writes out the type of every node, and asks about unknown names a hundred at a time."""
    nodes = [expr for expr in tree.walk() if not _is_flat_constant(expr)]
    if len({expr.text for expr in nodes if expr.kind == "variable"}) > MAX_NAMES:
        return f"it uses more than {MAX_NAMES} names; write a field as `message.name`"
    # Each list or map can make a type one level deeper. Fed by a loop, a computed key can double it.
    containers = [expr for expr in nodes if expr.kind in ("list", "map")]
    doublings = 0
    if any(expr.kind == "loop" for expr in nodes):
        maps = (expr for expr in containers if expr.kind == "map")
        doublings = sum(any(key.kind != "constant" for key in expr.parts[::2]) for expr in maps)
    if len(nodes) * len(containers) * 2**doublings > MAX_TYPE_NODES:
        return "it builds too many lists and maps to be checked; split it into several rules"
    return None


def largest_safe_input(tree: Expr) -> int:
    """No input up to this size can make the expression do or give more than `MAX_SIZE`."""
    sizes = [0, *(2**power for power in range(MAX_SIZE.bit_length()))]
    unsafe = bisect_left(sizes, True, key=lambda size: not _cost(tree, size, {}, 0).work <= MAX_SIZE)
    return sizes[max(unsafe - 1, 0)]


def _is_flat_constant(expr: Expr) -> bool:
    if expr.kind in ("list", "map") and expr.parts:
        return all(part.kind == "constant" for part in expr.parts)
    return expr.kind == "constant"


class _Cost(NamedTuple):
    size: float  # of the result
    work: float  # all that is read and made on the way, with the result


def _cost(expr: Expr, given: int, items: dict[str, float], depth: int) -> _Cost:
    """`given` is the size of the input, and `items` that of each enclosing loop's item."""
    if expr.kind == "loop":
        return _loop_cost(expr, given, items, depth)
    parts = [_cost(part, given, items, depth) for part in expr.parts]
    sizes, work = [part.size for part in parts], sum(part.work for part in parts)
    size: float
    match expr.kind:
        case "constant":
            size = VALUE + len(expr.text)
        case "variable":
            size = VALUE if expr.text == _ACCUMULATOR else items.get(expr.text, given)
        case "field":
            return _Cost(sizes[0], work + VALUE)
        case "call":
            size = _result_size(expr.text, sizes)
            if expr.text in _SEARCH:
                work += prod(sizes[:2])
            elif expr.text == "matches" and len(sizes) == 2:
                work += (sizes[0] + 4 * VALUE) * _program_size(expr.parts[1], sizes[1])
        case _:
            size = VALUE + sum(sizes)
    return _Cost(size, work + size)


def _loop_cost(loop: Expr, given: int, items: dict[str, float], depth: int) -> _Cost:
    if depth == _DEEPEST_LOOP:
        return _Cost(inf, inf)
    over, start, condition, step, _ = loop.parts
    source = _cost(over, given, items, depth)
    body = Expr("list", parts=(condition, step))
    # The items' sizes add up to the range's. The worst case is one item of that size among the smallest.
    least, most = (_cost(body, given, items | {loop.text: size}, depth + 1) for size in (VALUE, source.size))
    count = source.size / VALUE
    work = source.work + count * least.work + most.work
    if start.kind != "list":
        return _Cost(VALUE, work)
    # For each item, `map` and `filter` copy the list so far, and the engine frees none of the copies.
    return _Cost(count * least.size + most.size, work + count * source.size)


def _result_size(function: str, sizes: list[float]) -> float:
    if _GIVES_A_SCALAR(function):
        return VALUE
    if _KEEPS_THE_SIZE(function):
        return sum(sizes)
    if function == "replace" and len(sizes) > 2:
        return sizes[0] * sizes[2]
    if function == "join":
        return prod(sizes)
    return VALUE + sum(sizes) * _GROWTH.get(function, _ANY_OTHER_GROWTH)


def _program_size(pattern: Expr, size: float) -> float:
    """What RE2 compiles a pattern to, and so the most that it does for each byte of text."""
    if pattern.kind != "constant":
        return inf
    counts = [int(count) or 1 for count in _REPEAT.findall(pattern.text)]
    repeats = prod(counts) if "){" in pattern.text else max(counts, default=1)
    has_unicode_class = "\\p" in pattern.text.lower()
    return size * min(repeats, _MOST_REPEATS) * (100 if has_unicode_class else 1)
