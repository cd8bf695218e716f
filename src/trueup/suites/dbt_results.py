"""dbt's run_results.json and sources.json, and the checks that their results belong to.

The files hold messages that quote rows, compiled SQL and the newest value of a column. Only verdicts, times
and ages are taken from them. `failures` is not: a `fail_calc` can make it a row's value, and the files do not
say which tests had one.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from trueup.documents.problems import Problem, Refused
from trueup.suites.catalog.values import is_number
from trueup.suites.model import Check
from trueup.suites.results import STATUSES, CheckResult, band, worst

RESULT_INVALID = "result_invalid"
EPHEMERAL_MARK = "dbt_ephemeral"  # in the `meta` of each check of such a model
ONLY_DBT_CAN_TEST = "ephemeral, so only dbt can test it"

_RUN_TESTS = (None, "test", "build", "retry")
_END_OF_FILTER = ") dbt_subquery"
_MOST_FILTERS = 20
_OTHER_FILE = re.compile(r"/(manifest|catalog)/v\d").search


class Reported(Struct, frozen=True, omit_defaults=True):
    """One of dbt's results, cut down to what may be sent to the workspace."""

    id: str
    status: Literal["pass", "warn", "fail", "error", "skipped"]
    ran_at: Annotated[float, Meta(ge=0)] | None = None  # in seconds since 1970
    hours: Annotated[float, Meta(ge=0, le=1e12)] | None = None  # a source's age
    # Digests of what its `where` may have been: none if it had none. None if the file does not tell.
    filters: tuple[str, ...] | None = None

    @property
    def may_have_check(self) -> bool:
        """Models, hooks and unit tests have none."""
        return self.id.startswith(("test.", "source."))


class _Step(Struct):
    completed_at: datetime | None = None


class _Criteria(Struct):
    filter: str | None = None


class _Result(Struct):
    unique_id: str
    status: str
    timing: list[_Step] = []
    compiled_code: str | None = None
    max_loaded_at_time_ago_in_s: float | None = None
    criteria: _Criteria = msgspec.field(default_factory=_Criteria)


class _Arguments(Struct):
    which: str | None = None
    target: str | None = None
    empty: Any = None
    sample: Any = None


class _Metadata(Struct):
    generated_at: datetime | None = None


class _File(Struct):
    metadata: _Metadata
    results: list[_Result]
    args: _Arguments = msgspec.field(default_factory=_Arguments)


def stamp(unique_id: str, where: str | None) -> dict[str, str]:
    """For a check's `meta`. dbt's id covers a test's table and arguments, but not its `where`."""
    return {"dbt_id": unique_id} | ({"dbt_where": where} if where else {})


def stamp_of(check: Check) -> dict[str, str]:
    return {key: it for key, it in _meta_of(check).items() if isinstance(it, str)}


def is_ephemeral(target: dict[str, Any] | None, checks: Iterable[Check]) -> bool:
    """Whether a suite is of a model that has no table, since it exists only inside dbt's queries."""
    return not target and any(_meta_of(check).get(EPHEMERAL_MARK) for check in checks)


def _meta_of(check: Check) -> dict[str, Any]:
    config = check.config_data() if '"dbt_id"' in check.config else None
    meta = config.get("meta") if isinstance(config, dict) else None
    return meta if isinstance(meta, dict) else {}


def is_from_dbt(data: Any) -> bool:
    metadata = data.get("metadata") if isinstance(data, dict) else None
    return isinstance(metadata, dict) and "dbt_schema_version" in metadata


def read_results(path: str, data: Any, target: str) -> list[Reported]:
    """`target` is the one that dbt must have been given. Raises `Refused`."""
    if other := _OTHER_FILE(str(data["metadata"]["dbt_schema_version"])):
        raise _refused(path, f"it is dbt's {other[1]}, which has no results; give run_results.json")
    try:
        file = msgspec.convert(data, _File)
    except msgspec.ValidationError as error:
        raise _refused(path, f"not dbt's run_results.json or sources.json: {error}") from None
    args = file.args
    if args.which not in _RUN_TESTS:
        raise _refused(path, "it comes from a command that runs no test; use `dbt test` or `dbt build`")
    if args.empty or args.sample:
        raise _refused(path, "it comes from a run with --empty or --sample, which did not see every row")
    # sources.json has no `args`, and names no target.
    is_of_sources = all(each.unique_id.startswith("source.") for each in file.results)
    if (args.which or not is_of_sources) and args.target != target:
        given = f"the target `{args.target[:80]}`" if args.target else "no --target"
        raise _refused(path, f"dbt ran with {given}, and only a run with `--target {target}` counts")
    return [
        (_of_source if each.unique_id.startswith("source.") else _of_node)(each, _ran_at(each, file))
        for each in file.results
    ]


def newest(results: Iterable[Reported]) -> dict[str, Reported]:
    """By id, the last that dbt did not skip. Of two that ran at once, the worse."""

    def rank(each: Reported) -> tuple[bool, float, int]:
        return each.status != "skipped", each.ran_at or 0, STATUSES.index(verdict_of(each.id, each).status)

    return {each.id: each for each in sorted(results, key=rank)}


def verdict_of(name: str, reported: Reported) -> CheckResult:
    """As dbt gave it."""
    if reported.status == "skipped":
        return CheckResult(name, "not_run", "skipped")
    if reported.status == "error":
        return CheckResult(name, "error", "dbt could not run it; see dbt's log")
    return CheckResult(name, reported.status)


def result_of(check: Check, reported: Reported) -> CheckResult | None:
    """Never better than dbt's own. None if dbt tested something else under that id."""
    where = stamp_of(check).get("dbt_where")
    if reported.filters is not None and (
        _digest(where) not in reported.filters if where else reported.filters
    ):
        return None
    verdict = verdict_of(check.name, reported)
    if reported.hours is None or verdict.reason:
        return verdict
    thresholds = check.warn_threshold, check.fail_threshold, check.critical_threshold
    status = worst([verdict.status, band(reported.hours, thresholds, holds=True)])
    return CheckResult(check.name, status, None, reported.hours)


def _ran_at(result: _Result, file: _File) -> float | None:
    """A long run writes its file well after its first test."""
    time = (result.timing[-1].completed_at if result.timing else None) or file.metadata.generated_at
    return max(0, time.replace(tzinfo=time.tzinfo or UTC).timestamp()) if time else None


def _of_node(result: _Result, ran_at: float | None) -> Reported:
    statuses: dict[str, Any] = {each: each for each in ("pass", "warn", "fail", "skipped")}
    # A test that was only compiled is a `success` too.
    is_test = result.unique_id.startswith("test.")
    statuses |= dict.fromkeys(("success", "no-op", "reused"), "skipped" if is_test else "pass")
    filters = _filters(result.compiled_code) if is_test and result.compiled_code else None
    return Reported(result.unique_id, statuses.get(result.status, "error"), ran_at, None, filters)


def _of_source(result: _Result, ran_at: float | None) -> Reported:
    """Here dbt's `error` means stale."""
    seconds = result.max_loaded_at_time_ago_in_s
    filters = (_digest(result.criteria.filter),) if result.criteria.filter else ()
    if result.status not in ("pass", "warn", "error") or seconds is None or not is_number(seconds):
        return Reported(result.unique_id, "error", ran_at, None, filters)
    status: Any = "fail" if result.status == "error" else result.status
    return Reported(result.unique_id, status, ran_at, min(max(0, seconds) / 3600, 1e12), filters)


def _filters(sql: str) -> tuple[str, ...]:
    """dbt writes `(select * from TABLE where FILTER) dbt_subquery`, and a filter may hold a `where` too."""
    before, found, _ = sql.partition(_END_OF_FILTER)
    starts = [each.end() for each in re.finditer(" where ", before)] if found else []
    return tuple(_digest(before[start:]) for start in islice(reversed(starts), _MOST_FILTERS))


def _digest(sql: str) -> str:
    return sha256(" ".join(sql.split()).encode(errors="replace")).hexdigest()[:16]


def _refused(path: str, message: str) -> Refused:
    return Refused(Problem(path=path, code=RESULT_INVALID, message=message))
