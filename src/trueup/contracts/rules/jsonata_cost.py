"""An upper bound on what a JSONata expression costs, for the plain part of the language.

The engine shows no syntax tree, so this reads tokens. Each piece of an expression gets a factor: it makes and
reads at most that many times the size of its context. Pieces side by side add up, and the steps of a path
multiply. What is not listed here has no bound: functions of one's own, variables, ranges, `$pad` and more.
"""

import re
from collections import deque

from trueup.contracts.rules.sizes import MAX_SIZE, VALUE

_MAX_TOKENS, _MAX_DEPTH = 1000, 20
_TOKEN = re.compile(
    r"""(?P<literal> "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | [0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)? )
    | (?P<word> (?:and|or|in|function)\b )
    | (?P<name> `[^`]*` | [A-Za-z_][A-Za-z0-9_]* | \$(?![\w$]) )
    | (?P<function> \$(?:abs|append|average|base64decode|base64encode|boolean|ceil|contains|count|exists|floor
        |length|lowercase|max|merge|millis|min|not|number|reverse|round|split|string|substring|substringAfter
        |substringBefore|sum|trim|type|uppercase)(?=\() )
    | \.\. | \*\* | /\* | [!<>]= | \S""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">=", "in"})
_OPERATORS = _COMPARISONS | {*"+-*/%&?:,;", "and", "or"}
_ESCAPING = 6  # `&` writes a list or an object as JSON
# How many times the size of its arguments a function's result may be.
_GROWTH = {"$string": 64, "$split": VALUE + 1}
_ANY_OTHER_GROWTH = 3

_Tokens = deque[tuple[str | None, str]]


class _Unbounded(Exception):
    pass


def largest_safe_input(text: str) -> int:
    """No input up to this size can make the expression, which compiles, do or give more than `MAX_SIZE`."""
    tokens: _Tokens = deque()
    for token in _TOKEN.finditer(text):
        tokens.append((token.lastgroup, token[0]))
        if len(tokens) > _MAX_TOKENS:
            return 0
    tokens.append((None, ""))
    try:
        return int(MAX_SIZE / _sequence(tokens, "", 0)[0])
    except _Unbounded:
        return 0


def _sequence(tokens: _Tokens, closer: str, depth: int) -> tuple[float, set[str]]:
    """The factor of everything up to `closer`, and the operators between its operands."""
    if depth > _MAX_DEPTH:
        raise _Unbounded
    total, operators = 1.0, set[str]()
    while tokens[0][1] != closer:
        while tokens[0][1] in ("-", "?", ":"):  # a sign, or the rest of `??` or `?:`
            tokens.popleft()
        total += _path(tokens, depth)
        if tokens[0][1] in _OPERATORS:
            operators.add(tokens.popleft()[1])
        elif tokens[0][1] != closer:
            raise _Unbounded
    tokens.popleft()
    return total * (_ESCAPING if "&" in operators else 1), operators


def _path(tokens: _Tokens, depth: int) -> float:
    factor = _operand(tokens, depth)
    while (following := tokens[0][1]) in (".", "[", "{"):
        if following == "[":
            factor *= _filter(tokens, depth)
            continue
        if following == ".":
            tokens.popleft()
        factor *= _operand(tokens, depth)
    return factor


def _filter(tokens: _Tokens, depth: int) -> float:
    tokens.popleft()
    is_index = tokens[0][1] == "]" or (tokens[0][0] == "literal" and tokens[1][1] == "]")
    factor, operators = _sequence(tokens, "]", depth + 1)
    if is_index:
        return 1
    # A filter that gives a list of positions repeats an item as often as the data asks.
    if "?" in operators or operators.isdisjoint(_COMPARISONS):
        raise _Unbounded
    return factor


def _operand(tokens: _Tokens, depth: int) -> float:
    kind, text = tokens.popleft()
    if kind == "name":
        return 1
    if kind == "literal":
        return 1 + len(text) / VALUE
    if kind == "function":
        return _GROWTH.get(text, _ANY_OTHER_GROWTH) * _operand(tokens, depth)
    if text in _CLOSERS:
        return _sequence(tokens, _CLOSERS[text], depth + 1)[0]
    raise _Unbounded
