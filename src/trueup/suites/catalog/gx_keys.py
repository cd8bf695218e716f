"""The keys that every Great Expectations type takes, held to what Great Expectations 1.x can load."""

import re
from typing import Any

from trueup.suites.catalog import values as v
from trueup.suites.catalog.model import Config, Rule, Value, config_fault
from trueup.suites.catalog.values import list_of, nullable, one_of
from trueup.suites.checks import Fault
from trueup.suites.connections import Connection

OWN_PARSERS = ("great_expectations", "great_expectations__experimental__")
_MAX_CONDITIONS = 100

_LATIN_TEXT = r"(?!\s+[\"'])[\t !#-&(-~À-ÖØ-öø-ÿ]+"
_QUOTED = f"""(?:"{_LATIN_TEXT}"|'{_LATIN_TEXT}')"""
# All that those parsers read whole, without dropping a part of it.
OWN_CONDITION = (
    r'\s*col\("[^"\r\n]+"\)\s*(?:(?i:\.notnull\(\))|(?:[<>]=?|[=!]=)\s*'
    rf"(?:[+-]?[0-9]{{1,300}}(?:\.[0-9]*)?(?:[eE][+-]?[0-9]{{1,2}})?|{_QUOTED}|date\({_QUOTED}\)))\s*"
)
# How they take a condition apart. They skip the blanks at the start of a quoted text.
CONDITION_PARTS = (
    r'\s*col\("(?P<column>[^"]+)"\)\s*(?:(?i:\.notnull\(\))|(?P<operator>[<>]=?|[=!]=)\s*'
    r"""(?:(?:date\()?["']\s*(?P<text>[^"'\s][^"']*)["']\)?|(?P<number>[-+.0-9eE]+)))\s*"""
)

_COLUMN = v.record("a column", {"name": v.COLUMN})
_SCALAR = v.either(v.either(v.TEXT, v.NUMBER), v.BOOLEAN)
_ORDERINGS = one_of("==", "!=", "<", "<=", ">", ">=")


def _condition(name: str, **fields: Value) -> Value:
    return v.record("a condition", {"type": one_of(name), **fields})


_LEAVES = (
    _condition("nullity", column=_COLUMN, is_null=v.BOOLEAN),
    _condition("comparison", column=_COLUMN, operator=_ORDERINGS, parameter=_SCALAR),
    *(
        _condition("comparison", column=_COLUMN, operator=one_of("IN", "NOT_IN"), parameter=list_of(item, ""))
        for item in (v.TEXT, v.NUMBER)
    ),
    _condition("column_comparison", column=_COLUMN, operator=_ORDERINGS, other_column=_COLUMN),
    _condition("pass_through", pass_through_filter=v.TEXT),
)


def _leaf_count(condition: Any, joiners: tuple[str, ...] = ("or", "and")) -> float:
    """Infinite for what is no condition. An `or` may hold an `and`, and nothing else nests."""
    if type(condition) is dict and condition.get("type") in joiners:
        parts = condition.get("conditions")
        if len(condition) == 2 and type(parts) is list and parts:
            inner = joiners[joiners.index(condition["type"]) + 1 :]
            return sum(_leaf_count(part, inner) for part in parts)
    return 1 if any(leaf.accepts(condition) for leaf in _LEAVES) else float("inf")


def _condition_fault(config: Config, _: Connection) -> Fault | None:
    if config.get("condition_parser") not in OWN_PARSERS:
        return None
    condition = config.get("row_condition")
    if type(condition) is str and not re.fullmatch(OWN_CONDITION, condition):
        complaint = (
            'must be one test, as in `col("a") > 0` or `col("a").notnull()`, for this `condition_parser`'
        )
        return config_fault("row_condition", complaint)
    return None


_CONDITION_OBJECT = Value(
    lambda value: _leaf_count(value) <= _MAX_CONDITIONS,
    "a condition as Great Expectations 1.9 and later write it",
    {"type": "object", "required": ["type"]},
)
_FORMAT_NAME = one_of("BOOLEAN_ONLY", "BASIC", "SUMMARY", "COMPLETE")
_FORMAT_OPTIONS = Value(
    lambda value: type(value) is dict and _FORMAT_NAME.accepts(value.get("result_format")),
    "a mapping with one of these as its `result_format`",
    {"type": "object", "properties": {"result_format": _FORMAT_NAME.schema}, "required": ["result_format"]},
)
_WINDOW = v.record(
    "a window",
    {
        "constraint_fn": v.TEXT,
        "parameter_name": v.TEXT,
        "range": v.whole(0),
        "offset": v.record("an offset", {"positive": v.NUMBER, "negative": v.NUMBER}),
    },
    {"strict": v.BOOLEAN},
)

# These describe an expectation without changing what it tests.
LABELS = {
    "severity": one_of("critical", "warning", "info"),
    "description": nullable(v.TEXT),
    "notes": nullable(v.either(v.TEXT, list_of(v.TEXT, "a list of texts"))),
    "meta": nullable(v.MAPPING),
}
# These mean something only to the store or the run that wrote them.
BOOKKEEPING = {
    "id": nullable(v.TEXT),
    "batch_id": nullable(v.TEXT),
    "rendered_content": nullable(list_of(v.ANYTHING, "empty", most=0)),
}
GX_KEYS = {
    "row_condition": nullable(v.either(v.TEXT, _CONDITION_OBJECT)),
    "condition_parser": nullable(one_of(*OWN_PARSERS, "pandas", "spark")),
    "result_format": v.either(_FORMAT_NAME, _FORMAT_OPTIONS),
    "catch_exceptions": v.BOOLEAN,
    "windows": nullable(list_of(_WINDOW, "a list of Great Expectations windows")),
    **LABELS,
    **BOOKKEEPING,
}
READABLE_CONDITION = Rule(
    'With a `great_expectations` parser, a text `row_condition` is one test, as in `col("a") > 0`.',
    _condition_fault,
)
