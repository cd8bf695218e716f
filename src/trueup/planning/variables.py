"""`${name}` in parsed values. A variable can replace a value, and never add a key or a check."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from msgspec import json

from trueup.documents.problems import Location, did_you_mean
from trueup.documents.reading import Document

NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
UNUSED = "variable_unused"
MAX_CHARACTERS = 100_000_000  # that one file may render to

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(" + NAME + r")\})?")
_ONLY_A_REFERENCE = re.compile(r"\$\{(" + NAME + r")\}").fullmatch
_IS_NAME = re.compile(NAME).fullmatch


class Misfit(Exception):
    """Something is wrong at a place inside a value."""

    def __init__(self, at: Location, message: str, code: str = "variable_invalid") -> None:
        self.at, self.message, self.code = at, message, code

    def inside(self, *outer: str | int) -> "Misfit":
        return Misfit((*outer, *self.at), self.message, self.code)


class Origin(NamedTuple):
    """Where a value is written, and the variables that it sees there."""

    document: Document
    at: Location
    scope: "Scope"


class Variable(NamedTuple):
    value: Any
    size: int
    origin: Origin | None = None  # None for the manifest's


class _Text(NamedTuple):
    start: str
    rest: tuple[tuple[str, str], ...]  # each variable, or nothing if it is misspelt, and the text after it


Scope = Mapping[str, Variable]
Sites: TypeAlias = "dict[Any, Sites] | _Text | None"


class Budget:
    """The characters that a file may still render to. Each use of a variable spends before it is made."""

    def __init__(self, spent: int = 0) -> None:
        self.left = MAX_CHARACTERS - spent

    def spend(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            message = f"this would render to more than the limit of {MAX_CHARACTERS:,} characters"
            raise Misfit((), message, "limit_exceeded")


def sites_in(value: Any) -> Sites:
    """Where in a value there is a `${`. It can be found once for all who fill the value in."""
    kind = type(value)
    if kind is not dict and kind is not list:
        return _parts(value) if kind is str and "${" in value else None
    items = value.items() if kind is dict else enumerate(value)
    return {key: sites for key, item in items if (sites := sites_in(item))} or None


def fill(value: Any, scope: Scope, budget: Budget) -> Any:
    """`value` with its variables replaced. It shares the parts that have none. Raises `Misfit`."""
    return fill_sites(value, sites_in(value), scope, budget)


def fill_sites(value: Any, sites: Sites, scope: Scope, budget: Budget) -> Any:
    if sites is None:
        return value
    if isinstance(sites, _Text):
        return _fill_text(sites, scope, budget)
    filled = value.copy()
    try:
        for key, inside in sites.items():
            filled[key] = fill_sites(value[key], inside, scope, budget)
    except Misfit as misfit:
        raise misfit.inside(key) from None
    return filled


def define(
    values: Mapping[str, Any],
    scope: Scope,
    budget: Budget,
    document: Document | None = None,
    at: Location = (),
) -> dict[str, Variable]:
    """Variables from a mapping whose values may use those of `scope`. Raises `Misfit`."""
    variables = {}
    for name, written in values.items():
        if name == "env" or not _IS_NAME(name):
            why = "is the env's name" if name == "env" else "must be letters, digits, `_` and `-`"
            raise Misfit((name,), f"`{name[:80]}` cannot name a variable: it {why}")
        if _holds_a_mapping(written):
            raise Misfit((name,), f"`{name}` is a mapping, and a variable holds a single value or a list")
        try:
            value = fill(written, scope, budget)
        except Misfit as misfit:
            raise misfit.inside(name) from None
        origin = Origin(document, (*at, name), scope) if document else None
        variables[name] = Variable(value, len(value if type(value) is str else json.encode(value)), origin)
    return variables


def scope_of(values: Mapping[str, Any]) -> dict[str, Variable]:
    """Variables from values that need no filling in."""
    return {name: Variable(value, len(json.encode(value))) for name, value in values.items()}


def names_in(text: str) -> frozenset[str]:
    """The names of the variables that a file's text mentions."""
    return frozenset(filter(None, _REFERENCE.findall(text) if "${" in text else ()))


def named_by(value: Any) -> str | None:
    """The variable that a value is, if it is exactly `${name}`."""
    found = _ONLY_A_REFERENCE(value) if isinstance(value, str) else None
    return found[1] if found else None


def _fill_text(text: _Text, scope: Scope, budget: Budget) -> Any:
    pieces = [text.start]
    for name, after in text.rest:
        try:
            variable = scope[name]
        except KeyError:
            raise _not_a_variable(name, scope) from None
        budget.spend(variable.size)
        value = variable.value
        if not (text.start or after or len(text.rest) > 1):
            return value
        if type(value) is not str and type(value) is not int:
            raise Misfit((), f"`{name}` is used inside text, so it must be text or a whole number; quote it")
        pieces += str(value), after
    return "".join(pieces)


def _not_a_variable(name: str, scope: Scope) -> Misfit:
    if not name:
        return Misfit(
            (), "`${` must start a `${name}`; there are no expressions, and `$${` is a literal `${`"
        )
    hint = did_you_mean(name, scope) or "; write `$${` for a literal `${`"
    return Misfit((), f"unknown variable `{name}`{hint}", "variable_unknown")


def _parts(text: str) -> _Text:
    literals: list[list[str]] = [[]]
    names, end = [], 0
    for found in _REFERENCE.finditer(text):
        literals[-1].append(text[end : found.start()])
        end = found.end()
        if found[0] == "$${":
            literals[-1].append("${")
        else:
            names.append(found[1] or "")
            literals.append([])
    literals[-1].append(text[end:])
    start, *afters = map("".join, literals)
    return _Text(start, tuple(zip(names, afters, strict=True)))


def _holds_a_mapping(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_a_mapping, value)))
