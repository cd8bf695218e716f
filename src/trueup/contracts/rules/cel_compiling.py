"""Check and compile CEL, on Google's engine."""

import re
from functools import cache, lru_cache

from cel_expr_python import cel

from trueup.contracts.rules.cel_cost import is_plainly_cheap_to_check, too_costly_to_check
from trueup.contracts.rules.cel_functions import FORMAT_TESTS
from trueup.contracts.rules.cel_tree import Expr, read_tree
from trueup.contracts.rules.errors import BadExpression

# Comments and literals come first, so that nothing inside one is taken for a name or a semicolon.
# One that is never closed runs to the end, or each quote in it would start another search.
_TOKEN = re.compile(
    r"""//[^\n]*
    | \b[bB]?[rR][bB]?(\'\'\'|\"\"\"|'|").*?(?:\1|\Z)
    | [bB]?(\'\'\'|\"\"\"|'|")(?:\\.|[^\\])*?(?:\2|\\?\Z)
    | \.\s*\w+ | \w+(?:\s*\()? | ;""",
    re.VERBOSE | re.DOTALL,
)
_COMPILE_ERROR = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_UNDECLARED = re.compile(r"undeclared reference to '\.?(\w+)")
# The checker refuses these, and the evaluator handles them as people expect: `size(x) > 0.5`, `c ? 1 : null`.
_CHECKER_TOO_STRICT = re.compile(
    r"found no matching overload for ('_\?_:_'|'_[<>=!]=?_' applied to '\((u?int|double), (u?int|double)\)')"
)

_Error = tuple[str, str, str]  # the line, the column and the reason


def check_guarded(text: str) -> None:
    """Raises `BadExpression`. It keeps no program: a pass checks thousands, and runs none."""
    guard, body = halves_in_place(text)
    for half in (guard, body) if guard.strip() else (body,):
        checked(half)


def with_message_prefix(text: str, bound: frozenset[str]) -> str:
    """The same rule for an engine that knows no bare field names, and cuts the guard at any semicolon."""

    def prefixed(half: str) -> str:
        fields = checked(half)[0] - bound - {"message", "now"} if half.strip() else frozenset()
        return _TOKEN.sub(lambda token: f"message.{token[0]}" if token[0] in fields else token[0], half)

    guard, body = map(prefixed, _halves(text))
    return guard.replace(";", r"\x3b") + f";{body}" if guard or ";" in body else body


def _halves(text: str) -> tuple[str, str]:
    cut = next((token.start() for token in _TOKEN.finditer(text) if token[0] == ";"), None)
    return ("", text) if cut is None else (text[:cut], text[cut + 1 :])


def halves_in_place(text: str) -> tuple[str, str]:
    """Blanks stand in for the guard, so that an error's position is one in the whole text."""
    guard, body = _halves(text)
    return guard, re.sub(".", " ", text[: len(text) - len(body)]) + body


@lru_cache(maxsize=1024)
def program(text: str) -> cel.Expression:
    """Raises `BadExpression`."""
    variables, passes_checker = checked(text)
    return _environment(variables).compile(text, disable_check=not passes_checker)


def syntax_tree(text: str) -> Expr:
    """Raises `BadExpression`. Unlike checking, parsing takes time in proportion to the text."""
    try:
        return read_tree(_environment(frozenset()).compile(text, disable_check=True).serialize())
    except RuntimeError as error:
        raise _located(*_listed(error)[0]) from None


def checked(text: str) -> tuple[frozenset[str], bool]:
    """The names that it reads, and whether the checker has no objection at all. Raises `BadExpression`."""
    if not is_plainly_cheap_to_check(text) and (reason := too_costly_to_check(syntax_tree(text))):
        raise BadExpression(reason)
    # The extensions take 7 MB in each process that reads documents, and most rules call none of them.
    variables, errors = _variables_and_errors(text, with_extensions=False)
    if errors:
        variables, errors = _variables_and_errors(text, with_extensions=True)
    for line, column, reason in errors:
        if not _CHECKER_TOO_STRICT.match(reason):
            if function := _UNDECLARED.match(reason):
                reason = f"there is no function `{function[1]}`"
            raise _located(line, column, reason)
    return variables, not errors


def _variables_and_errors(text: str, with_extensions: bool) -> tuple[frozenset[str], list[_Error]]:
    """Any name may be a field of the record, so each one that the checker does not know is declared."""
    variables, unknown = frozenset[str](), {"message"}
    while not unknown <= variables:  # it reports only so many at a time
        variables |= unknown
        errors = _errors(text, _environment(variables, with_extensions))
        unknown = {match[1] for _, _, reason in errors if (match := _UNDECLARED.match(reason))}
    return variables, errors


def _errors(text: str, environment: cel.Env) -> list[_Error]:
    try:
        environment.compile(text)
    except RuntimeError as error:
        return _listed(error)
    return []


def _listed(error: RuntimeError) -> list[_Error]:
    return _COMPILE_ERROR.findall(str(error)) or [("1", "1", str(error).partition("\n")[0])]


def _located(line: str, column: str, reason: str) -> BadExpression:
    return BadExpression(f"{reason} (line {line}, column {column} of the expression)")


@lru_cache(maxsize=256)
def _environment(variables: frozenset[str], with_extensions: bool = True) -> cel.Env:
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=_extensions() if with_extensions else [],
        functions=FORMAT_TESTS,
    )


@cache
def _extensions() -> list[cel.CelExtensionBase]:
    from cel_expr_python.ext import ext_encoders, ext_math, ext_strings

    return [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_encoders.ExtEncoders()]
