"""dbt's run_results.json and sources.json, and the checks that their results belong to.

The files hold messages that quote rows, compiled SQL and the newest value of a column. Only verdicts, counts
and ages are taken from them.
"""

import re
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from trueup.documents.problems import Problem, Refused
from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.catalog.values import is_number
from trueup.suites.model import Check
from trueup.suites.results import CheckResult, band

RESULT_INVALID = "result_invalid"

_RUN_TESTS = (None, "test", "build", "retry")
_END_OF_FILTER = ") dbt_subquery"
_MOST_FILTERS = 20
_COUNTS_AS_DBT_DOES = (
    CUSTOM_SQL,
    "expect_column_values_to_not_be_null",
    "expect_column_values_to_be_between",
)

_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Reported(Struct, frozen=True, omit_defaults=True):
    """All that leaves the pipeline of one result."""

    id: str
    status: Literal["pass", "warn", "fail", "error", "skipped"]
    failures: _Count | None = None
    hours: Annotated[float, Meta(ge=0, le=1e12)] | None = None  # a source's age
    # Digests of what its `where` may have been: none if it had none. None if the file does not tell.
    filters: tuple[str, ...] | None = None


class _Criteria(Struct):
    filter: str | None = None


class _Result(Struct):
    unique_id: str
    status: str
    failures: Any = None
    compiled_code: str | None = None
    max_loaded_at_time_ago_in_s: float | None = None
    criteria: _Criteria = msgspec.field(default_factory=_Criteria)


class _Arguments(Struct):
    which: str | None = None
    empty: Any = None
    sample: Any = None


class _File(Struct):
    results: list[_Result]
    args: _Arguments = msgspec.field(default_factory=_Arguments)


def stamp(unique_id: str, where: str | None) -> dict[str, str]:
    """For a check's `meta`. dbt's id covers a test's table and arguments, but not its `where`."""
    return {"dbt_id": unique_id} | ({"dbt_where": where} if where else {})


def stamp_of(check: Check) -> dict[str, str]:
    config = check.config_data() if '"dbt_id"' in check.config else None
    meta = config.get("meta") if isinstance(config, dict) else None
    return {key: it for key, it in meta.items() if isinstance(it, str)} if isinstance(meta, dict) else {}


def is_from_dbt(data: Any) -> bool:
    metadata = data.get("metadata") if isinstance(data, dict) else None
    return isinstance(metadata, dict) and "dbt_schema_version" in metadata


def read_results(path: str, data: Any) -> list[Reported]:
    """Those of tests and of sources. Raises `Refused`."""
    try:
        file = msgspec.convert(data, _File)
    except msgspec.ValidationError as error:
        raise _refused(path, f"not dbt's run_results.json or sources.json: {error}") from None
    tests = [each for each in file.results if each.unique_id.startswith("test.")]
    sources = [each for each in file.results if each.unique_id.startswith("source.")]
    if tests and file.args.which not in _RUN_TESTS:
        raise _refused(path, "it comes from a command that runs no test; use `dbt test` or `dbt build`")
    if file.args.empty or file.args.sample:
        raise _refused(path, "it comes from a run with --empty or --sample, which did not see every row")
    return [*map(_of_test, tests), *map(_of_source, sources)]


def result_of(check: Check, reported: Reported) -> CheckResult | None:
    """None if dbt tested something else under that id."""
    where = stamp_of(check).get("dbt_where")
    if reported.filters is not None and (
        _digest(where) not in reported.filters if where else reported.filters
    ):
        return None
    if reported.status == "skipped":
        return CheckResult(check.name, "not_run", "skipped")
    if reported.status == "error":
        return CheckResult(check.name, "error", "dbt could not run it; see dbt's log")
    thresholds = check.warn_threshold, check.fail_threshold, check.critical_threshold
    if reported.hours is not None:
        return CheckResult(check.name, band(reported.hours, thresholds, holds=True), None, reported.hours)
    # dbt says 0 of any test that passes, even of one that tolerated some rows.
    tolerates = min(filter(None, thresholds), default=1) > 1
    counts_alike = check.expectation_type in _COUNTS_AS_DBT_DOES and "mostly" not in check.config_data()
    count = reported.failures if counts_alike and (reported.failures or not tolerates) else None
    if count and check.expectation_type == CUSTOM_SQL:
        return CheckResult(check.name, band(count, thresholds, holds=False), None, count, None, count)
    metric = count if check.expectation_type == CUSTOM_SQL else None
    return CheckResult(check.name, reported.status, None, metric, None, count)


def _of_test(result: _Result) -> Reported:
    status: Any = result.status if result.status in ("pass", "warn", "fail", "error") else "skipped"
    try:
        failures = msgspec.convert(result.failures, _Count, strict=False)
    except msgspec.ValidationError:
        failures = None
    filters = _filters(result.compiled_code) if result.compiled_code else None
    return Reported(result.unique_id, status, failures, None, filters)


def _of_source(result: _Result) -> Reported:
    """Here dbt's `error` means stale."""
    seconds = result.max_loaded_at_time_ago_in_s
    filters = (_digest(result.criteria.filter),) if result.criteria.filter else ()
    if result.status not in ("pass", "warn", "error") or seconds is None or not is_number(seconds):
        return Reported(result.unique_id, "error", filters=filters)
    status: Any = "fail" if result.status == "error" else result.status
    return Reported(result.unique_id, status, None, min(max(0, seconds) / 3600, 1e12), filters)


def _filters(sql: str) -> tuple[str, ...]:
    """dbt writes `(select * from TABLE where FILTER) dbt_subquery`, and a filter may hold a `where` too."""
    before, found, _ = sql.partition(_END_OF_FILTER)
    starts = [each.end() for each in re.finditer(" where ", before)] if found else []
    return tuple(_digest(before[start:]) for start in islice(reversed(starts), _MOST_FILTERS))


def _digest(sql: str) -> str:
    return sha256(" ".join(sql.split()).encode(errors="replace")).hexdigest()[:16]


def _refused(path: str, message: str) -> Refused:
    return Refused(Problem(path=path, code=RESULT_INVALID, message=message))
