"""`trueup report`, for dbt's run_results.json and sources.json."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from trueup.cli.options import Call, suite_in_env, was_typed
from trueup.cli.output import INVALID, count, echo, print_json, print_table
from trueup.services import dbt_results
from trueup.suites.dbt_results import read_results
from trueup.suites.results import STATUSES, Band, CheckResult, reaches

_MOST_NAMED = 5


def report_dbt(
    call: Call,
    files: Sequence[tuple[str, Any]],
    suite: str | None,
    env: str | None,
    fail_on: Band,
    as_json: bool,
) -> int:
    """`files` are paths with their data."""
    found = [each for path, data in files for each in read_results(path, data)]
    ids = tuple(each.id for each in found)
    if suite:
        suite, env = suite_in_env(call, suite, env), None
    known = set(call(dbt_results.with_checks, ids=ids, suite=suite, env=env))
    if env and not known and not was_typed("env"):  # TRUEUP_ENV may be a daemon's
        env, known = None, set(call(dbt_results.with_checks, ids=ids))
    results = tuple(it if it.id in known else structs.replace(it, failures=None, hours=None) for it in found)
    run = call(dbt_results.report, results=results, suite=suite, env=env)

    if unmatched := run.unmatched:
        named = ", ".join(unmatched[:_MOST_NAMED]) + (", ..." if unmatched[_MOST_NAMED:] else "")
        echo(f"warning: {count(len(unmatched), 'result')} matched no check: {named}", err=True)
    tally = Counter(check.status for each in run.suites for check in each.checks)
    # What was skipped might have been critical.
    failed = reaches(run.status, fail_on) or "not_run" in tally
    if as_json:
        print_json(run)
        return INVALID if failed else 0
    if rows := [
        [check.status, each.name, check.name, _note(check)]
        for each in run.suites
        for check in each.checks
        if check.status != "pass"
    ]:
        print_table(["status", "suite", "check", "note"], rows)
    words = ", ".join(f"{tally[it]:,} {it.replace('_', ' ')}" for it in reversed(STATUSES) if tally[it])
    echo(f"{run.status}: {words} in {count(len(run.suites), 'suite')}", fg="red" if failed else "green")
    return INVALID if failed else 0


def _note(check: CheckResult) -> str | None:
    if check.unexpected_count:
        return count(check.unexpected_count, "row")
    return f"{check.metric:,.1f} h old" if check.metric else check.reason
