"""Read a Great Expectations validation result, and band each check by its thresholds.

A result is full of data: unexpected values, observed values, error texts that quote rows. Only verdicts,
counts and percentages are taken from it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from trueup.documents.problems import Problem, Refused
from trueup.suites.catalog.types import CUSTOM_SQL, GX_TYPES
from trueup.suites.catalog.values import is_number
from trueup.suites.gx.arguments import what_it_tests
from trueup.suites.gx.exporting import NAME_KEY, SUITE_KEY, why_left_out
from trueup.suites.model import MAX_NAME, THRESHOLDS
from trueup.suites.results import BANDS, Band, CheckResult, band, percent

# Their percentage is of all rows. Any other's leaves out the rows that it passed over: `missing_count`.
_JUDGE_EVERY_ROW = ("expect_column_values_to_be_null", "expect_column_values_to_not_be_null")
_CHANGED = "the result is of a check of this name that tests something else; export the suite again"


class MatchedResults(Struct, frozen=True):
    checks: list[CheckResult]  # one for each check of the suite, in its order
    unmatched: int  # results that belong to none of them


class _Expectation(Struct):
    type: str = ""
    expectation_type: str = ""  # before 1.0
    kwargs: dict[str, Any] = {}
    meta: dict[str, Any] | None = None

    def stamp(self, key: str) -> str | None:
        value = (self.meta or {}).get(key)
        return value if isinstance(value, str) else None


class _Result(Struct):
    success: bool | None
    expectation_config: _Expectation
    result: dict[str, Any] | None = None
    exception_info: dict[str, Any] | None = None


class _Validation(Struct):
    results: list[_Result]
    suite_name: str | None = None
    meta: dict[str, Any] | None = None  # has the suite's name before 1.0


def read_result(
    document: dict[str, Any],
    validation: Any,
    suite_id: str | None = None,
    has_suite_named: Callable[[str], bool] = lambda _: False,
) -> MatchedResults:
    """Judge the suite by what `to_json_dict()` gave. Raises `Refused` if that is no result of this suite."""
    parsed = _parse(validation)
    _refuse_another_suites(parsed, document["name"], suite_id, has_suite_named)
    results = parsed.results
    found = _by_name_and_test(results)
    names = {name for name, _ in found}
    checks = []
    matched: set[int] = set()
    for check in document.get("checks") or []:
        name = check["name"]
        if reason := why_left_out(check):
            checks.append(CheckResult(name, "not_run", reason))
            continue
        test = what_it_tests(check["expectation_type"], check.get("config") or {})
        # A suite that was converted, and still runs from its own file, has no names.
        own = found.get((name, test)) or found.get((None, test), [])
        matched.update(own)
        missing = CheckResult(name, "not_run", "missing", detail=_CHANGED if name in names else None)
        checks.append(max((_judge(check, results[index]) for index in own), key=_gravity, default=missing))
    if not matched and (results or any(check.reason == "missing" for check in checks)):
        hint = "; they test something else, so export it again" if any(c.detail for c in checks) else ""
        raise _refused(f"none of its results belongs to a check of this suite{hint}")
    return MatchedResults(checks, len(results) - len(matched))


def result_reaches(checks: list[CheckResult], band: Band) -> bool:
    """Whether the result is this bad. An error, a missing check or no verdict at all counts as `fail`."""
    gravity = max(map(_gravity, checks)) if _has_a_verdict(checks) else BANDS.index("fail")
    return gravity >= BANDS.index(band)


def is_incomplete(checks: list[CheckResult]) -> bool:
    """What was never run might have been critical, so such a result passes no gate."""
    return not _has_a_verdict(checks) or any(check.reason == "missing" for check in checks)


def _has_a_verdict(checks: list[CheckResult]) -> bool:
    return any(check.status in BANDS for check in checks)


def _gravity(check: CheckResult) -> int:
    if check.status in BANDS:
        return BANDS.index(check.status)
    return 0 if check.reason in ("disabled", "unsupported") else BANDS.index("fail")


def _refused(message: str) -> Refused:
    return Refused(Problem(code="result_invalid", message=message))


def _parse(validation: Any) -> _Validation:
    try:
        return msgspec.convert(validation, _Validation)
    except msgspec.ValidationError as error:
        raise _refused(f"not a Great Expectations validation result: {error}") from None


def _refuse_another_suites(
    validation: _Validation, name: str, suite_id: str | None, has_suite_named: Callable[[str], bool]
) -> None:
    """Suites from one template, or one suite's envs, have the very same checks on different data."""
    expectations = [result.expectation_config for result in validation.results]
    if suite_id and (ids := {each.stamp(SUITE_KEY) for each in expectations} - {None}):
        if ids != {suite_id}:
            raise _refused("it comes from an export of another suite, or of another env or workspace")
        return
    ran = validation.suite_name or (validation.meta or {}).get("expectation_suite_name")
    if not isinstance(ran, str) or ran[:MAX_NAME] == name:
        return
    # An export bears its suite's name. A file that was converted need not: the suite may have been renamed.
    if any(each.stamp(NAME_KEY) for each in expectations) or has_suite_named(ran[:MAX_NAME]):
        raise _refused(f"it is a result of the suite `{ran[:MAX_NAME]}`, not of `{name}`")


def _by_name_and_test(results: list[_Result]) -> dict[tuple[str | None, str], list[int]]:
    found = defaultdict(list)
    for index, result in enumerate(results):
        expectation = result.expectation_config
        if (type_name := expectation.type or expectation.expectation_type) in GX_TYPES:
            try:
                test = what_it_tests(type_name, expectation.kwargs)
            except RecursionError:
                raise _refused("an expectation's arguments are nested too deeply") from None
            found[expectation.stamp(NAME_KEY), test].append(index)
    return found


def _judge(check: dict[str, Any], result: _Result) -> CheckResult:
    if result.success is None or _raised(result.exception_info or {}):
        return CheckResult(check["name"], "not_run", "error")
    figures = result.result or {}
    metric = _metric(check["expectation_type"], figures)
    thresholds = [None if check.get(field) is None else float(check[field]) for field in THRESHOLDS]
    status = band(metric, thresholds, holds=result.success)
    counts = _count(figures, "element_count"), _count(figures, "unexpected_count")
    return CheckResult(check["name"], status, None, metric, *counts)


def _metric(type_name: str, figures: dict[str, Any]) -> float | None:
    if type_name == CUSTOM_SQL:
        return _number(figures, "observed_value")
    rows, unexpected = _count(figures, "element_count"), _count(figures, "unexpected_count")
    passed_over = 0 if type_name in _JUDGE_EVERY_ROW else _count(figures, "missing_count")
    if rows is not None and unexpected is not None and passed_over is not None and passed_over < rows:
        return percent(unexpected, rows - passed_over)
    # Great Expectations divides first, so its 29 in 100 is 28.999999999999996.
    reported = _number(figures, "unexpected_percent")
    return None if reported is None else float(f"{reported:.15g}")


def _number(figures: dict[str, Any], key: str) -> float | None:
    return float(figures[key]) if is_number(figures.get(key)) else None


def _count(figures: dict[str, Any], key: str) -> int | None:
    value = figures.get(key)
    return value if type(value) is int and 0 <= value < 2**63 else None


def _raised(info: dict[str, Any]) -> bool:
    """The flag stands at the top, or under the name of each metric that could not be computed."""
    return any(isinstance(part, dict) and part.get("raised_exception") for part in (info, *info.values()))
