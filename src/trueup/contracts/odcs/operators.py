"""A rule's operators, such as `mustBeLessThan`, as a condition in SQL."""

from collections.abc import Callable
from typing import Any

from trueup.contracts.odcs.nodes import Node
from trueup.suites.catalog.values import is_number
from trueup.suites.sql_text import NoExactCheck

_EQUALITIES = {"mustBe": "=", "mustNotBe": "<>"}
_SIGNS = _EQUALITIES | {
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
}
# The standard defines `mustBeBetween` as `mustBeGreaterThan` with `mustBeLessThan`.
_RANGES = {"mustBeBetween": "{0} > {1} AND {0} < {2}", "mustNotBeBetween": "({0} <= {1} OR {0} >= {2})"}

Operators = dict[str, Any]


def operators_of(rule: Node) -> Operators:
    return {field: value for field, value in rule.value.items() if field.startswith("must")}


def limits_of(operators: Operators, *, numbers_only: bool = True) -> list[Any]:
    """Every value that they compare with. Raises `NoExactCheck` if they cannot be read."""
    if not operators:
        raise NoExactCheck("it needs an operator, such as `mustBe: 0`")
    limits = []
    for operator, limit in operators.items():
        if operator in _RANGES:
            is_pair = isinstance(limit, list) and len(limit) == 2 and all(map(is_number, limit))
            if not is_pair or limit[0] > limit[1]:
                raise NoExactCheck(f"`{operator}` must be two numbers, the smaller first")
            limits += limit
        elif operator not in _SIGNS:
            raise NoExactCheck(f"`{operator[:80]}` is not one of the standard's operators")
        elif is_number(limit) or (
            not numbers_only and operator in _EQUALITIES and type(limit) in (bool, str)
        ):
            limits.append(limit)
        else:
            raise NoExactCheck(f"`{operator}` must be a number")
    return limits


def condition(operators: Operators, measured: str, spell: Callable[[Any], str]) -> str:
    """True where `measured` meets them all. They have been through `limits_of`."""
    return " AND ".join(
        _RANGES[operator].format(measured, *map(spell, limit))
        if operator in _RANGES
        else f"{measured} {_SIGNS[operator]} {spell(limit)}"
        for operator, limit in sorted(operators.items())
    )
