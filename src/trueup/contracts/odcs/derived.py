"""What a part of a contract turns into: a check, or a note that says why there is none."""

from typing import Any

from msgspec import Struct

from trueup.contracts.odcs.nodes import Note
from trueup.documents.problems import Location
from trueup.suites.checks import DeclaredCheck
from trueup.suites.sql_text import NoExactCheck

NOT_NULL = "expect_column_values_to_not_be_null"
UNIQUE = "expect_column_values_to_be_unique"
UNIQUE_TOGETHER = "expect_compound_columns_to_be_unique"
IN_SET = "expect_column_values_to_be_in_set"
NOT_IN_SET = "expect_column_values_to_not_be_in_set"
MATCHES = "expect_column_values_to_match_regex"
BETWEEN = "expect_column_values_to_be_between"
LENGTH_BETWEEN = "expect_column_value_lengths_to_be_between"
ROW_COUNT = "expect_table_row_count_to_be_between"

NESTED = "checks run on columns, and this is inside one"
PROSE = "it is prose"


class Measure(Struct):
    """One check of a rule."""

    label: str
    expectation_type: str
    config: dict[str, Any]
    threshold: float | None = None
    # Added to the check's name, when a rule that has a name of its own gives two checks.
    suffix: str = ""


class Derived(Struct, frozen=True):
    check: DeclaredCheck
    at: Location


def derived(at: Location, name: str, expectation_type: str, **config: Any) -> Derived:
    return Derived(DeclaredCheck(name, expectation_type, config=config), at)


def unchecked(at: Location, what: str, why: str, *, understood: bool = False) -> Note:
    return Note(at, f"{what} is not checked: {why}", understood or why in (NESTED, PROSE))


def not_exact(at: Location, what: str, reason: NoExactCheck) -> Note:
    return unchecked(at, what, str(reason), understood=reason.understood)


def without_null(values: list[Any]) -> list[Any]:
    """A check on a set of values passes over nulls, and in SQL a null in the set makes it match nothing."""
    return [value for value in values if value is not None]
