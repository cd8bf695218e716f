"""Compile and evaluate CEL, on Google's engine."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_encoders, ext_math, ext_strings

from trueup.contracts.rules.cel_functions import FORMAT_TESTS
from trueup.contracts.rules.cel_values import to_cel
from trueup.contracts.rules.errors import BadExpression, CannotEvaluate

# Takes the record, and the variables other than `message` that the expression may name.
Evaluate = Callable[[Mapping[str, Any], Mapping[str, Any]], Any]

_EXTENSIONS = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_encoders.ExtEncoders()]
_ERROR = cel.Type.ERROR

# Comments and literals come first, so that nothing inside one is taken for a name or a semicolon.
_TOKEN = re.compile(
    r"""//[^\n]*
    | \b[bB]?[rR][bB]?(\'\'\'|\"\"\"|'|").*?\1
    | [bB]?(\'\'\'|\"\"\"|'|")(?:\\.|[^\\])*?\2
    | \.\s*\w+ | \w+(?:\s*\()? | ;""",
    re.VERBOSE | re.DOTALL,
)
_USE_OF_MESSAGE = re.compile(r"\bmessage\b(?:\.(\w+)\b(?!\s*(?:\(|//)))?")
_COMPILE_ERROR = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_UNDECLARED = re.compile(r"undeclared reference to '\.?(\w+)")
# The checker refuses these, and the evaluator handles them as people expect: `size(x) > 0.5`, `c ? 1 : null`.
_CHECKER_TOO_STRICT = re.compile(r"'_\?_:_'|'_[<>=!]=?_' applied to '\((u?int|double), (u?int|double)\)'")

# The engine's own messages can quote the record, so they are only sorted into ours.
_REASONS = {
    "Key not found": "a field or key that it reads is missing",
    "No value with name": "a field that it reads is missing",
    "No matching overloads": "an operator or function met a null or a value of the wrong type",
    "Iteration budget": "it loops over 10,000 items or more",
    "regular expression": "its regular expression is not valid",
    "by zero": "it divides by zero",
    "overflow": "a number overflows",
    "out of range": "a number or an index is out of range",
}


@lru_cache(maxsize=1024)
def compile_guarded(text: str, exact: bool = False) -> tuple[Evaluate | None, Evaluate]:
    """The two halves of `guard ; expression`. Raises `BadExpression`."""
    guard, body = _halves_in_place(text)
    return _evaluator(guard, False) if guard.strip() else None, _evaluator(body, exact)


def check_guarded(text: str) -> None:
    """Raises `BadExpression`. It keeps no program: a pass checks thousands, and runs none."""
    guard, body = _halves_in_place(text)
    for half in (guard, body) if guard.strip() else (body,):
        _checked(half)


def with_message_prefix(text: str, bound: frozenset[str]) -> str:
    """The same rule for an engine that knows no bare field names, and cuts the guard at any semicolon."""

    def prefixed(half: str) -> str:
        fields = _checked(half)[0] - bound - {"message", "now"} if half.strip() else frozenset()
        return _TOKEN.sub(lambda token: f"message.{token[0]}" if token[0] in fields else token[0], half)

    guard, body = map(prefixed, _halves(text))
    return guard.replace(";", r"\x3b") + f";{body}" if guard or ";" in body else body


def _halves(text: str) -> tuple[str, str]:
    cut = next((token.start() for token in _TOKEN.finditer(text) if token[0] == ";"), None)
    return ("", text) if cut is None else (text[:cut], text[cut + 1 :])


def _halves_in_place(text: str) -> tuple[str, str]:
    """Blanks stand in for the guard, so that an error's position is one in the whole text."""
    guard, body = _halves(text)
    return guard, re.sub(".", " ", text[: len(text) - len(body)]) + body


def _evaluator(text: str, exact: bool) -> Evaluate:
    variables, passes_checker = _checked(text)
    run = _environment(variables).compile(text, disable_check=not passes_checker).eval
    names = tuple(variables - {"message"})
    # Handing a field to the engine costs more than most rules do, so it gets only those that the text names.
    fields = set(_USE_OF_MESSAGE.findall(text))
    whole = "" in fields

    def evaluate(message: Mapping[str, Any], scope: Mapping[str, Any]) -> Any:
        try:
            if whole:
                data = {"message": to_cel(message, exact)}
            else:
                data = {
                    "message": {field: to_cel(message[field], exact) for field in fields if field in message}
                }
            for name in names:
                if name in scope:
                    data[name] = to_cel(scope[name], exact)
                elif name in message:
                    data[name] = to_cel(message[name], exact)
                elif name == "now":
                    data[name] = to_cel(datetime.now(UTC))
            outcome = run(None, data)
            value = outcome.plain_value()
            if type(value) is not str or outcome.type() != _ERROR:
                return value
        except (RuntimeError, ValueError, TypeError, OverflowError) as error:
            value = str(error)
        reasons = (ours for theirs, ours in _REASONS.items() if theirs in value)
        raise CannotEvaluate(next(reasons, "it cannot be evaluated on this record"))

    return evaluate


def _checked(text: str) -> tuple[frozenset[str], bool]:
    """The names that it reads, and whether the checker has no objection at all. Raises `BadExpression`.

    Any name may be a field of the record, so the checker is first asked which names it does not know.
    """
    variables, unknown = frozenset[str](), {"message"}
    while not unknown <= variables:  # it reports only so many at a time
        variables |= unknown
        errors = _errors(text, variables)
        unknown = {match[1] for _, _, reason in errors if (match := _UNDECLARED.match(reason))}
    for line, column, reason in errors:
        if not _CHECKER_TOO_STRICT.search(reason):
            if function := _UNDECLARED.match(reason):
                reason = f"there is no function `{function[1]}`"
            raise BadExpression(f"{reason} (line {line}, column {column} of the expression)")
    return variables, not errors


def _errors(text: str, variables: frozenset[str]) -> list[tuple[str, str, str]]:
    try:
        _environment(variables).compile(text)
    except RuntimeError as error:
        return _COMPILE_ERROR.findall(str(error)) or [("1", "1", str(error).partition("\n")[0])]
    return []


@lru_cache(maxsize=256)
def _environment(variables: frozenset[str]) -> cel.Env:
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN), extensions=_EXTENSIONS, functions=FORMAT_TESTS
    )
