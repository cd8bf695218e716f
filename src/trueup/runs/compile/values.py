"""Tests of a column against values from a document.

Some engines compare anything with anything, so that the text `02` is in `[2]`. Here each value is written in
its column's own type, and one that has no such form is an error, on every engine.
"""

import operator
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from trueup.runs.compile.model import all_of
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import NUMBERS, TIMES, CheckError, Column, Family
from trueup.suites.catalog.values import as_moment, is_number

_EXACT_DIGITS = 37


def unfit(column: Column, needed: str) -> CheckError:
    note = f" ({column.note})" if column.note else ""
    return CheckError(f"`{column.name}` is of type {column.type}{note}, but the check needs {needed}")


def text_of(column: Column) -> str:
    if column.text_sql is None and column.family not in ("text", "unknown"):
        raise unfit(column, "text")
    return column.text_sql or column.sql


def number_of(column: Column) -> str:
    if column.family not in NUMBERS and column.family != "unknown":
        raise unfit(column, "numbers")
    return column.sql


def comparable(*columns: Column) -> list[Column]:
    if len({sort_of(column.family) for column in columns} - {"unknown"}) <= 1:
        return list(columns)
    # Codes in a text file may be all digits in one column, and not in another.
    if all(column.text_sql and not column.note for column in columns):
        note = "unlike the other column"
        return [Column(each.name, each.type, "text", text_of(each), note=note) for each in columns]
    types = (f"`{each.name}` is {each.type}" + (f" ({each.note})" if each.note else "") for each in columns)
    raise CheckError(f"the columns cannot be compared: {', '.join(types)}")


def key_of(column: Column, dialect: Dialect) -> str:
    """What to compare or group the column by."""
    return dialect.exact_text.format(column.sql) if column.family == "text" else column.sql


def compared(left: Column, sign: str, right: Column, dialect: Dialect) -> str:
    """As in PostgreSQL, NaN equals itself and is above every other number."""
    # Text that was meant as numbers or times would be put in the wrong order.
    if sign not in ("=", "<>") and (odd := next((each for each in (left, right) if each.note), None)):
        raise unfit(odd, "numbers or times")
    test = f"{key_of(left, dialect)} {sign} {key_of(right, dialect)}"
    if dialect.is_nan is None or "float" not in (left.family, right.family):
        return test
    a, b = (
        dialect.is_nan.format(each.sql) if each.family == "float" else f"({each.sql} <> {each.sql})"
        for each in (left, right)
    )
    return f"CASE WHEN {a} OR {b} THEN {a} {sign} {b} ELSE {test} END"


def compared_to(column: Column, sign: str, value: Any, dialect: Dialect) -> str:
    test = compared(column, sign, _constant(column, value, dialect), dialect)
    if type(bound := _spelt(value)) in (int, float, Decimal) and not -(2**63) <= bound <= 2**63 - 1:
        # No integer reaches this number, so Spark works the answer out in advance, and gives it to nulls too.
        return f"CASE WHEN {column.sql} IS NOT NULL THEN {test} END"
    return test


def _constant(column: Column, value: Any, dialect: Dialect) -> Column:
    return Column("", column.type, column.family, literal(column, value, dialect))


def sort_of(family: Family) -> str:
    return "number" if family in NUMBERS else "time" if family in TIMES else family


def members(column: Column, values: Iterable[Any], dialect: Dialect) -> tuple[str, list[str]]:
    """What reads the column, and each different value that is not null."""
    values = [value for value in values if value is not None]
    column = as_written_if_text(column, values)
    literals = (key_of(_constant(column, value, dialect), dialect) for value in values)
    return key_of(column, dialect), list(dict.fromkeys(literals))


def as_written_if_text(column: Column, values: Iterable[Any]) -> Column:
    """In a text file, `007` and `7` are different codes, even where every code that it has is a number."""
    if column.text_sql and column.family not in TIMES and all(type(value) is str for value in values):
        return Column(column.name, column.type, "text", column.text_sql)
    return column


def is_in(column: Column, values: Iterable[Any], dialect: Dialect) -> str:
    """Null for a null, like any comparison."""
    value, literals = members(column, values, dialect)
    if not literals:
        return f"CASE WHEN {value} IS NOT NULL THEN FALSE END"
    return f"{value} IN ({', '.join(literals)})"


def is_between(column: Column, bounds: Iterable[tuple[str, Any]], dialect: Dialect) -> str:
    """Each bound is an operator, and a number or time unless it is None."""
    if column.family not in (*NUMBERS, *TIMES, "unknown"):
        raise unfit(column, "numbers or times")
    given = [(sign, _spelt(bound)) for sign, bound in bounds if bound is not None]
    return all_of(*(compared_to(column, sign, bound, dialect) for sign, bound in given))


def bounds_of(config: dict[str, Any]) -> list[tuple[str, Any]]:
    return [
        (">" if config.get("strict_min") else ">=", config.get("min_value")),
        ("<" if config.get("strict_max") else "<=", config.get("max_value")),
    ]


def holds_between(number: float, bounds: Iterable[tuple[str, Any]]) -> bool:
    tests = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
    return all(tests[sign](number, bound) for sign, bound in bounds if bound is not None)


def literal(column: Column, value: Any, dialect: Dialect) -> str:
    family = _family_of(value) if column.family == "unknown" else column.family
    if family == "text" and type(value) is str:
        return dialect.text(value)
    if family == "boolean" and type(value) in (bool, str) and str(value).upper() in ("TRUE", "FALSE"):
        return str(value).upper()
    if type(value) is bool and "boolean" in column.other_type_names:  # MySQL's are small integers
        return str(int(value))
    spelt = _spelt(value)
    if family in NUMBERS and _family_of(spelt) == "decimal":
        return number_in(dialect, spelt, is_float=family == "float")
    if family in TIMES and type(spelt) is datetime:
        in_utc = spelt.astimezone(UTC).replace(tzinfo=None) if spelt.tzinfo else spelt
        return dialect.moment(in_utc, has_zone=family == "instant")
    needed = {"text": "text", "boolean": "true or false", "decimal": "numbers", "timestamp": "times"}
    raise unfit(column, needed.get(_family_of(value), "a value that is no list or mapping"))


def number(value: float | Decimal, *, is_float: bool = False) -> str:
    """With an exponent it is a float, and without one it is exact."""
    exact = Decimal(str(value))
    if is_float or abs(exact.adjusted()) > _EXACT_DIGITS or len(f"{exact:f}") > _EXACT_DIGITS:
        return written if "e" in (written := repr(float(exact) + 0)) else f"{written}e0"
    if exact != exact.to_integral():
        return f"{exact:f}".rstrip("0")
    return f"{int(exact)}" if abs(exact) < 2**63 else f"{int(exact)}.0"


def number_in(dialect: Dialect, value: float | Decimal, *, is_float: bool) -> str:
    written = number(value, is_float=is_float)
    return dialect.decimal.format(written) if "." in written and "e" not in written else written


def _spelt(value: Any) -> Any:
    """Text that spells a number or a time, as that."""
    if type(value) is not str:
        return value
    try:
        return spelt if (spelt := Decimal(value)).is_finite() and is_number(float(spelt)) else value
    except InvalidOperation:
        return as_moment(value) or value


def _family_of(value: Any) -> Family:
    if is_number(value) or type(value) is Decimal:
        return "decimal"
    families: dict[type, Family] = {str: "text", bool: "boolean", datetime: "timestamp"}
    return families.get(type(value), "other")
