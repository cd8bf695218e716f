"""Checks from `quality` rules: the standard's library of metrics, SQL, and Great Expectations passed through.

A rule's check is named after its `id`, else its `name`, else what it measures; never after a bound.
"""

import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from msgspec import UNSET, structs

from trueup.contracts.odcs import counting
from trueup.contracts.odcs import derived as types
from trueup.contracts.odcs.bounds import range_config
from trueup.contracts.odcs.derived import NESTED, Derived, Measure, not_exact, without_null
from trueup.contracts.odcs.elements import Property, SchemaObject
from trueup.contracts.odcs.nodes import Node, Note, is_number
from trueup.contracts.odcs.operators import limits_of, operators_of
from trueup.contracts.odcs.places import Place
from trueup.contracts.odcs.queries import value_outside
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL
from trueup.suites.checks import DeclaredCheck
from trueup.suites.results import ANY_SHARE
from trueup.suites.sql_text import NoExactCheck

_METRICS_OF_3_0 = {
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
    "nullCheck": "nullValues",
}
_COMPLETE_WITHOUT_OPERATOR = ("validValues", "nullCheck")
_DIMENSIONS = {
    spelling: ours
    for ours, spellings in {
        "accuracy": ("ac",),
        "completeness": ("cp", "coverage", "cv"),
        "consistency": ("cs",),
        "integrity": (),
        "timeliness": ("tm",),
        "uniqueness": ("uq",),
        "validity": ("conformity", "cf"),
    }.items()
    for spelling in (ours, *spellings)
}
_MILD_SEVERITIES = {"info": "info", "warn": "warning", "warning": "warning"}
_PERCENT = ("percent", "%")
_GX_ENGINES = ("greatexpectations", "gx")
_GX_FIELDS = {"type", "expectation_type", "kwargs", "id", "meta", "notes", "description", "severity"}
# The standard's own example writes `minValue`. In `column_A`, the capital stays.
_CAMEL_HUMP = re.compile(r"(?<=[a-z])([A-Z][a-z]+|[AB]$)")


def quality_checks(
    table: SchemaObject, tables: Mapping[str, SchemaObject], place: Place
) -> Iterator[Derived | Note]:
    """`tables` are all of the contract's, by lower-case physical name."""
    for column in (None, *table.properties.values()):
        for rule in (column or table).node.each("quality"):
            try:
                if rule.text("type") == "sql":
                    measures = [_in_sql("query", value_outside(rule, table, column, tables, place), rule)]
                else:
                    measures = _measures(rule, table, column, place)
            except NoExactCheck as reason:
                yield not_exact(rule.at, f"a quality rule of `{(column or table).name}`", reason)
            else:
                yield from (Derived(_as_check(measure, rule, column), rule.at) for measure in measures)


def _in_sql(label: str, query: str, rule: Node, threshold: int = 1, suffix: str = "") -> Measure:
    """A check that fires when the query finds `threshold` rows."""
    is_implied = threshold == 1 and rule.text("severity").lower() not in _MILD_SEVERITIES
    config = {"unexpected_rows_query": query}
    return Measure(label, CUSTOM_SQL, config, None if is_implied else float(threshold), suffix)


def _as_check(measure: Measure, rule: Node, column: Property | None) -> DeclaredCheck:
    own_name = rule.text("id") or rule.text("name")
    name = own_name + measure.suffix if own_name else measure.label
    mild = _MILD_SEVERITIES.get(rule.text("severity").lower())
    return DeclaredCheck(
        name=f"{column.name}: {name}" if column else name,
        expectation_type=measure.expectation_type,
        config={"severity": mild, **measure.config} if mild else measure.config,
        warn_threshold=_warning_threshold(measure) if mild else None,
        fail_threshold=None if mild else measure.threshold,
        dimension=_DIMENSIONS.get(rule.text("dimension").lower(), UNSET),
    )


def _warning_threshold(measure: Measure) -> float | None:
    """A check with no threshold fails and never warns. So use the least share that its `mostly` refuses."""
    check_type = CHECK_TYPES.get(measure.expectation_type)
    if measure.threshold is not None or not check_type or "mostly" not in check_type.optional:
        return measure.threshold
    mostly = measure.config.get("mostly", 1)
    allowed = float(100 - 100 * Decimal(str(mostly))) if is_number(mostly) else 0
    return max(math.nextafter(allowed, math.inf), ANY_SHARE)


def _measures(rule: Node, table: SchemaObject, column: Property | None, place: Place) -> list[Measure]:
    kind = rule.text("type") or "library"
    if kind == "text":
        raise NoExactCheck(types.PROSE)
    if column and column.parent is not None:
        raise NoExactCheck(NESTED)
    if kind == "custom":
        return [_passed_through(rule, column)]
    if kind != "library":
        raise NoExactCheck("its `type` is unknown")
    metric = rule.text("metric") or rule.text("rule")
    metric = _METRICS_OF_3_0.get(metric, metric)
    if metric == "rowCount":
        if column:
            raise NoExactCheck("`rowCount` belongs on the schema object")
        return [_row_count(rule, place)]
    return _within_allowance(_offences(metric, rule, table, column), rule, place)


def _offences(metric: str, rule: Node, table: SchemaObject, column: Property | None) -> list[Measure]:
    """The checks that between them find each row that `metric` counts."""
    if metric not in ("nullValues", "missingValues", "invalidValues", "duplicateValues"):
        raise NoExactCheck("it names no `metric` of the standard's library")
    if metric == "duplicateValues" and (column is None or _argument(rule, "properties") is not None):
        return [_duplicates_across(_values(rule, "properties"), table)]
    if column is None:
        raise NoExactCheck(f"`{metric}` belongs on a property")
    on: dict[str, Any] = {"column": column.column}
    if metric == "nullValues":
        return [Measure("null values", types.NOT_NULL, on)]
    if metric == "duplicateValues":
        return [Measure("duplicate values", types.UNIQUE, on)]
    found = []
    if metric == "missingValues":
        listed = _values(rule, "missingValues")
        if values := without_null(listed):
            found.append(Measure("missing values", types.NOT_IN_SET, on | {"value_set": values}))
        if None in listed:
            found.append(Measure("missing values (null)", types.NOT_NULL, on, suffix=" (null)"))
        return found
    if _argument(rule, "validValues") is not None:
        values = without_null(_values(rule, "validValues"))
        found.append(Measure("invalid values", types.IN_SET, on | {"value_set": values}))
    if (regex := _argument(rule, "pattern")) is not None:
        suffix = " (pattern)" if found else ""
        found.append(Measure("invalid values (pattern)", types.MATCHES, on | {"regex": regex}, suffix=suffix))
    if not found:
        raise NoExactCheck("it needs `arguments.validValues` or `arguments.pattern`")
    return found


def _argument(rule: Node, name: str) -> Any:
    """3.0 had no `arguments`, and put them on the rule itself."""
    value = rule["arguments"].get(name)
    return rule.get(name) if value is None else value


def _values(rule: Node, name: str) -> list[Any]:
    values = _argument(rule, name)
    if not isinstance(values, list) or not values or any(isinstance(value, dict | list) for value in values):
        raise NoExactCheck(f"it needs `arguments.{name}`, a list of single values")
    return values


def _duplicates_across(names: list[Any], table: SchemaObject) -> Measure:
    parts: dict[str, str] = {}
    for name in names:
        part = table.find(name) if isinstance(name, str) else None
        if part is None or part.parent is not None:
            raise NoExactCheck(f"`arguments.properties` must name top-level properties of `{table.name}`")
        parts[part.name] = part.column
    label, columns = f"duplicate values of {', '.join(sorted(parts))}", list(parts.values())
    if len(columns) == 1:
        return Measure(label, types.UNIQUE, {"column": columns[0]})
    return Measure(label, types.UNIQUE_TOGETHER, {"column_list": columns})


def tolerance(rule: Node) -> tuple[bool, bool, float]:
    """Puts rules in order, from those that fail on the first offending row to those that only warn."""
    limit = max(filter(is_number, operators_of(rule).values()), default=0)
    is_share = limit > 0 and rule.text("unit").lower() in _PERCENT
    return rule.text("severity").lower() in _MILD_SEVERITIES, is_share, limit


def _in_percent(rule: Node) -> bool:
    unit = rule.get("unit")
    if unit is None or rule.text("unit").lower() in ("rows", "row"):
        return False
    if rule.text("unit").lower() in _PERCENT:
        return True
    raise NoExactCheck("its `unit` must be `rows` or `percent`")


def _within_allowance(measures: list[Measure], rule: Node, place: Place) -> list[Measure]:
    """The measures, set to let through as many offending rows as the rule does; or else SQL that does."""
    operators, percent = operators_of(rule), _in_percent(rule)
    if not operators and rule.get("rule") in _COMPLETE_WITHOUT_OPERATOR:
        return measures
    limit, *_ = limits = limits_of(operators)
    below = list(operators) == ["mustBeLessThan"]
    at_most = list(operators) == ["mustBeLessOrEqualTo"] or operators == {"mustBe": 0}
    if ((below or at_most) and limit < 0) or (below and limit == 0) or (percent and max(limits) > 100):
        raise NoExactCheck("its limit must be a number that some data could meet, and at most 100 percent")
    first = measures[0]
    too_many = math.ceil(limit) if below else math.floor(limit) + 1
    if not (below or at_most) or (percent and limit and len(measures) > 1):
        query = (counting.share_outside if percent else counting.count_outside)(measures, operators, place)
        measure = _in_sql(first.label, query, rule, suffix=first.suffix)
    # No threshold here: one of 0 would always fire.
    elif limit == 0 or (not percent and too_many == 1):
        return measures
    elif not percent:
        measure = _in_sql(first.label, counting.offending_rows(measures, place), rule, too_many, first.suffix)
    # A threshold fires at the limit and `mostly` passes at it, so each fits one of the two operators.
    elif below:
        measure = structs.replace(first, threshold=float(limit))
    else:
        mostly = float(1 - Decimal(str(limit)) / 100)
        measure = structs.replace(first, config=first.config | {"mostly": mostly})
    return [measure]


def _row_count(rule: Node, place: Place) -> Measure:
    if _in_percent(rule):
        raise NoExactCheck("a row count has no percentage")
    operators = operators_of(rule)
    limits_of(operators)  # refuses what cannot be read
    lower: list[tuple[Any, bool]] = []
    upper: list[tuple[Any, bool]] = []
    has_gap = False
    for operator, limit in operators.items():
        if operator == "mustBeBetween":
            lower.append((limit[0], True))
            upper.append((limit[1], True))
        elif operator == "mustBe":
            lower.append((limit, False))
            upper.append((limit, False))
        elif operator.startswith("mustBeGreater") or (operator, limit) == ("mustNotBe", 0):
            lower.append((limit, operator != "mustBeGreaterOrEqualTo"))
        elif operator.startswith("mustBeLess"):
            upper.append((limit, operator == "mustBeLessThan"))
        else:
            has_gap = True
    if has_gap or len(lower) > 1 or len(upper) > 1:
        return _in_sql("row count", counting.row_count_outside(operators, place), rule)
    label = "row count" if lower and upper else "minimum row count" if lower else "maximum row count"
    return Measure(label, types.ROW_COUNT, range_config(next(iter(lower), None), next(iter(upper), None)))


def _passed_through(rule: Node, column: Property | None) -> Measure:
    if re.sub("[-_ ]", "", rule.text("engine").lower()) not in _GX_ENGINES:
        raise NoExactCheck("of the custom engines, only Great Expectations is understood")
    expectation = rule["implementation"]
    if isinstance(expectation.value, str):
        try:
            expectation = Node(read_document("", expectation.value).data)
        except Refused:
            raise NoExactCheck("its `implementation` is not a mapping in YAML or JSON") from None
    kind = expectation.text("type") or expectation.text("expectation_type")
    arguments = expectation.get("kwargs") or {}
    if not kind or not isinstance(arguments, dict) or not expectation.value.keys() <= _GX_FIELDS:
        raise NoExactCheck(
            "its `implementation` must be one expectation: a `type`, and its arguments in `kwargs`"
        )
    if operators_of(rule):
        raise NoExactCheck("an expectation takes no operator; use `mostly` in its `kwargs`")
    config = {_snake_case(name): value for name, value in arguments.items()}
    if len(config) < len(arguments):
        raise NoExactCheck("its `kwargs` give one argument in two spellings")
    if column and kind.startswith("expect_column_") and not kind.startswith("expect_column_pair_"):
        config = {"column": column.column} | config
    named = [config.get(field) for field in ("column", "column_A", "column_B")]
    named += sorted(Node(config).texts("column_list"))
    others = [name for name in named if isinstance(name, str) and not (column and name == column.column)]
    return Measure(f"{kind} on {', '.join(others)}" if others else kind, kind, config)


def _snake_case(name: str) -> str:
    return _CAMEL_HUMP.sub(lambda hump: f"_{hump[1].lower() if len(hump[1]) > 1 else hump[1]}", name)
