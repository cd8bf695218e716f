"""`row_condition`: the rows that an expectation looks at."""

import re
from decimal import Decimal
from typing import Any

from trueup.runs.compile.model import Config, Scope, Unsupported, all_of, any_of
from trueup.runs.compile.values import as_written_if_text, comparable, compared, compared_to, is_in
from trueup.suites.catalog.gx_keys import CONDITION_PARTS, OWN_CONDITION

_OPERATORS = {"==": "=", "!=": "<>"}
_FOREIGN = "its `row_condition` is for pandas or Spark; write it for the `great_expectations` parser"


def condition_of(config: Config, scope: Scope) -> str | None:
    if config.get("windows"):
        raise Unsupported("`windows` need Great Expectations' own history")
    condition = config.get("row_condition")
    if type(condition) is dict:
        return _test(condition, scope)
    if not condition:
        return None
    parts = re.fullmatch(OWN_CONDITION, condition) and re.fullmatch(CONDITION_PARTS, condition)
    if not parts or config.get("condition_parser") in ("pandas", "spark"):
        raise Unsupported(_FOREIGN)
    name, operator, text, number = parts.groups()
    if operator is None:
        return f"{scope.column(name).sql} IS NOT NULL"
    return _comparison(scope, name, operator, text if number is None else Decimal(number))


def _test(condition: dict[str, Any], scope: Scope) -> str:
    match condition:
        case {"type": "and", "conditions": parts}:
            return f"({all_of(*(_test(part, scope) for part in parts))})"
        case {"type": "or", "conditions": parts}:
            return any_of(*(_test(part, scope) for part in parts))
        case {"type": "nullity", "column": {"name": name}, "is_null": is_null}:
            return f"{scope.column(name).sql} IS {'NULL' if is_null else 'NOT NULL'}"
        case {"type": "comparison", "column": {"name": name}, "operator": operator, "parameter": value}:
            return _comparison(scope, name, operator, value)
        case {"type": "column_comparison", "column": left, "operator": operator, "other_column": right}:
            left, right = comparable(scope.column(left["name"]), scope.column(right["name"]))
            return compared(left, _OPERATORS.get(operator, operator), right, scope.dialect)
    raise Unsupported(_FOREIGN)


def _comparison(scope: Scope, name: str, operator: str, value: Any) -> str:
    column = scope.column(name)
    if operator in ("IN", "NOT_IN"):
        test = is_in(column, value, scope.dialect)
        return test if operator == "IN" else f"NOT ({test})"
    column = as_written_if_text(column, [value]) if operator in _OPERATORS else column
    return compared_to(column, _OPERATORS.get(operator, operator), value, scope.dialect)
