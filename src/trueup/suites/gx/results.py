"""Read a Great Expectations validation result, and band each check by its thresholds.

A result is full of data: unexpected values, observed values, error texts that quote rows. Only verdicts,
counts and percentages are taken from it.
"""

import json
from collections import defaultdict
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from trueup.documents.problems import Problem, Refused
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL, GX_TYPES
from trueup.suites.catalog.values import is_number
from trueup.suites.gx.exporting import NAME_KEY, why_left_out

Band = Literal["pass", "warn", "fail", "critical"]
BANDS: tuple[Band, ...] = get_args(Band)

_GX_DEFAULTS = {"mostly": 1, "strict_min": False, "strict_max": False}


class CheckResult(Struct, frozen=True):
    name: str
    status: Band | Literal["not_run"]
    reason: str | None = None  # why it did not run: "error", "missing", "disabled" or "unsupported"
    metric: float | None = None  # the percentage of unexpected rows; for custom SQL, their number
    element_count: int | None = None
    unexpected_count: int | None = None


class Outcome(Struct, frozen=True):
    checks: list[CheckResult]  # one for each check of the suite, in its order
    unmatched: int  # results that belong to none of them


class _Expectation(Struct):
    type: str = ""
    expectation_type: str = ""  # before 1.0
    kwargs: dict[str, Any] = {}
    meta: dict[str, Any] | None = None


class _Result(Struct):
    success: bool | None
    expectation_config: _Expectation
    result: dict[str, Any] | None = None
    exception_info: dict[str, Any] | None = None


class _Validation(Struct):
    results: list[_Result]


def read_result(document: dict[str, Any], validation: Any) -> Outcome:
    """Judge the suite by what `to_json_dict()` gave. Raises `Refused` if that is no result of this suite."""
    results = _parse(validation)
    found: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, result in enumerate(results):
        found[_key_of_result(result.expectation_config)].append(index)
    checks = []
    matched: set[int] = set()
    for check in document.get("checks") or []:
        if reason := why_left_out(check):
            checks.append(CheckResult(check["name"], "not_run", reason))
            continue
        type_name = check["expectation_type"]
        own = found.get(("named", type_name, check["name"])) or found.get(
            _unnamed(type_name, check.get("config"))
        )
        matched.update(own or ())
        judged = (_judge(check, results[index]) for index in own or ())
        checks.append(max(judged, key=_gravity, default=CheckResult(check["name"], "not_run", "missing")))
    if not matched and (results or any(check.reason == "missing" for check in checks)):
        raise _refused("none of its results belongs to a check of this suite")
    return Outcome(checks, len(results) - len(matched))


def reaches(checks: list[CheckResult], band: Band) -> bool:
    """Whether any check is this bad. One that raised an error proved nothing, so it counts as `fail`."""
    return any(_gravity(check) >= BANDS.index(band) for check in checks)


def _gravity(check: CheckResult) -> int:
    if check.status == "not_run":
        return BANDS.index("fail") if check.reason == "error" else 0
    return BANDS.index(check.status)


def _refused(message: str) -> Refused:
    return Refused(Problem(code="result_invalid", message=message))


def _parse(validation: Any) -> list[_Result]:
    try:
        return msgspec.convert(validation, _Validation).results
    except msgspec.ValidationError as error:
        raise _refused(f"not a Great Expectations validation result: {error}") from None


def _key_of_result(expectation: _Expectation) -> tuple[str, ...]:
    type_name = expectation.type or expectation.expectation_type
    name = (expectation.meta or {}).get(NAME_KEY)
    return ("named", type_name, name) if isinstance(name, str) else _unnamed(type_name, expectation.kwargs)


def _unnamed(type_name: str, config: dict[str, Any] | None) -> tuple[str, ...]:
    """A suite that was converted, and still runs from its own file, is matched by what each check tests."""
    if type_name not in GX_TYPES:
        return ()
    keys = (*CHECK_TYPES[type_name].required, *CHECK_TYPES[type_name].optional, "row_condition")
    values = ((config or {}).get(key) for key in keys)
    tested = [
        None if value == _GX_DEFAULTS.get(key) else value for key, value in zip(keys, values, strict=True)
    ]
    return ("unnamed", type_name, json.dumps(_by_value(tested), sort_keys=True))


def _by_value(value: Any) -> Any:
    """Great Expectations writes the bound 0 as 0.0."""
    if isinstance(value, list):
        return [_by_value(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _judge(check: dict[str, Any], result: _Result) -> CheckResult:
    if result.success is None or _raised(result.exception_info or {}):
        return CheckResult(check["name"], "not_run", "error")
    figures = result.result or {}
    metric = figures.get(
        "observed_value" if check["expectation_type"] == CUSTOM_SQL else "unexpected_percent"
    )
    metric = float(metric) if metric is not None and is_number(metric) else None
    counts = (figures.get(key) for key in ("element_count", "unexpected_count"))
    element_count, unexpected_count = (n if type(n) is int and 0 <= n < 2**63 else None for n in counts)
    status = _band(check, metric, result.success)
    return CheckResult(check["name"], status, None, metric, element_count, unexpected_count)


def _raised(info: dict[str, Any]) -> bool:
    """The flag stands at the top, or under the name of each metric that could not be computed."""
    return any(isinstance(part, dict) and part.get("raised_exception") for part in (info, *info.values()))


def _band(check: dict[str, Any], metric: float | None, success: bool) -> Band:
    thresholds = {band: check.get(f"{band}_threshold") for band in BANDS[1:]}
    if metric is None or all(threshold is None for threshold in thresholds.values()):
        return "pass" if success else "fail"
    reached = (band for band, at in reversed(thresholds.items()) if at is not None and metric >= float(at))
    return next(reached, "pass")
