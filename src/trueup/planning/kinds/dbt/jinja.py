"""Jinja is parsed here, and never executed. Only literals, `var`, `ref` and `source` are given a value."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from trueup.planning.variables import Budget

if TYPE_CHECKING:
    from jinja2 import Environment, nodes

# Stands for a value that only dbt can work out. It is Jinja itself, so it stays that wherever it goes.
UNKNOWN = "{{ unknown }}"
_MOST_BITS = 1024

has_jinja = re.compile(r"\{[{%#]").search
_is_bare_call = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)").fullmatch

Relation = Callable[[str, list[Any], dict[str, Any]], str]  # `ref` or `source` and its arguments, to SQL


class OnlyDbtKnows(Exception):
    """A value cannot be worked out without running dbt. The text names what it takes, such as Jinja."""


def rendered(
    value: Any, variables: Mapping[str, Any], budget: Budget, relation: Relation | None = None
) -> Any:
    """The value with its Jinja worked out. Raises `OnlyDbtKnows`.

    With a `relation` it is a test's argument, in which a call without braces is Jinja too.
    """
    if isinstance(value, list):
        return [rendered(each, variables, budget, relation) for each in value]
    if not isinstance(value, str):
        return value
    if relation and _is_bare_call(value.rstrip()):
        value = f"{{{{ {value} }}}}"
    if not has_jinja(value):
        return value
    parts = []
    for node in _parts(value):
        parts.append(part := _value_of(node, variables, budget, relation))
        budget.spend(len(str(part)))  # one by one, as each may be as long as a file
    return parts[0] if len(parts) == 1 else "".join(map(str, parts))


def rendered_or_unknown(value: Any, variables: Mapping[str, Any], budget: Budget) -> Any:
    try:
        return rendered(value, variables, budget)
    except OnlyDbtKnows:
        return UNKNOWN


def config_calls(text: str) -> Iterator[dict[str, Any]]:
    """What each `config()` of a SQL file sets. Raises `OnlyDbtKnows` if not even the keys can be told."""
    from jinja2 import nodes

    template = _parsed(text)
    always = {id(part) for each in template.body if isinstance(each, nodes.Output) for part in each.nodes}
    for call in template.find_all(nodes.Call):
        if _name_of(call) != "config":
            continue
        pairs = [(keyword.key, keyword.value) for keyword in call.kwargs]
        for argument in (*call.args, *filter(None, (call.dyn_args, call.dyn_kwargs))):
            if not isinstance(argument, nodes.Dict):
                raise OnlyDbtKnows("Jinja")
            pairs += [(str(_literal(pair.key)), pair.value) for pair in argument.items]
        yield {key: _as_in_yaml(value) if id(call) in always else UNKNOWN for key, value in pairs}


def _as_in_yaml(node: "nodes.Node") -> Any:
    try:
        if _name_of(node) == "var":
            return f"{{{{ var({', '.join(map(repr, _arguments(node)[0]))}) }}}}"
        return _literal(node)
    except OnlyDbtKnows:
        return UNKNOWN


@cache
def _environment() -> "Environment":
    from jinja2 import Environment

    return Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])


def _parsed(text: str) -> "nodes.Template":
    from jinja2 import TemplateSyntaxError

    try:
        return _environment().parse(text)
    except (TemplateSyntaxError, RecursionError, ValueError):
        raise OnlyDbtKnows("Jinja that is not well-formed") from None


@lru_cache(maxsize=256)
def _parts(text: str) -> list["nodes.Node"]:
    from jinja2 import nodes

    parts: list[nodes.Node] = []
    for statement in _parsed(text).body:
        if not isinstance(statement, nodes.Output):
            raise OnlyDbtKnows("Jinja")
        parts += statement.nodes
    return parts


def _value_of(
    node: "nodes.Node", variables: Mapping[str, Any], budget: Budget, relation: Relation | None
) -> Any:
    from jinja2 import nodes

    if isinstance(node, nodes.TemplateData):
        return node.data
    name = _name_of(node)
    if name in ("ref", "source") and relation:
        return relation(name, *_arguments(node))
    if name != "var":
        return _literal(node)
    given, named = _arguments(node)
    if not given or not isinstance(given[0], str):
        raise OnlyDbtKnows("Jinja")
    value = variables.get(given[0], given[1] if given[1:] else named.get("default", UNKNOWN))
    if has_jinja(text := str(value)):
        budget.spend(len(text))
        raise OnlyDbtKnows(f"the variable `{given[0][:80]}`, which `vars` in trueup.yaml can give")
    return value


def _name_of(node: "nodes.Node") -> str | None:
    """The name of the function that the node calls, if it is a call."""
    from jinja2 import nodes

    return node.node.name if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) else None


def _arguments(call: Any) -> tuple[list[Any], dict[str, Any]]:
    if call.dyn_args or call.dyn_kwargs:
        raise OnlyDbtKnows("Jinja")
    return list(map(_literal, call.args)), {each.key: _literal(each.value) for each in call.kwargs}


def _literal(node: "nodes.Node") -> Any:
    """The value of a literal. Jinja's own `as_const` would also work out `9 ** 9 ** 9`."""
    from jinja2 import nodes

    if isinstance(node, nodes.Const) and _can_be_stored(node.value):
        return node.value
    if isinstance(node, nodes.List | nodes.Tuple):
        return list(map(_literal, node.items))
    if isinstance(node, nodes.Dict):
        return {str(_literal(pair.key)): _as_in_yaml(pair.value) for pair in node.items}
    raise OnlyDbtKnows("`env_var`" if _name_of(node) == "env_var" else "Jinja")


def _can_be_stored(value: Any) -> bool:
    """An escape can spell NUL or half a surrogate pair, and hex a number that is too long to write out."""
    if isinstance(value, int):
        return value.bit_length() <= _MOST_BITS
    return not isinstance(value, str) or not re.search("[\0\ud800-\udfff]", value)
