"""`trueup report`, for dbt's run_results.json and sources.json."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from trueup.cli.options import Call
from trueup.cli.output import INVALID, count, echo, print_json, print_table, warn
from trueup.cli.verdicts import tally
from trueup.documents.problems import Problem, Refused
from trueup.services import dbt_results
from trueup.services.errors import NotFound
from trueup.suites.dbt_results import RESULT_INVALID, Reported, newest, read_results
from trueup.suites.results import Band, CheckResult, reaches
from trueup.suites.units import figure

_MOST_NAMED = 5
_NO_MATCH = (
    "no result belongs to a check: either `trueup validate` warns that these are not checked, "
    "or dbt ran another commit than the one that is synced"
)


def report_dbt(
    call: Call,
    files: Sequence[tuple[str, Any]],
    suite: str | None,
    env: str | None,
    target: str,
    fail_on: Band,
    as_json: bool,
) -> int:
    """`files` are paths with their data."""
    found = _results_in(files, target)
    if aged := tuple(each.id for each in found if each.hours is not None):
        known = set(call(dbt_results.with_checks, ids=aged, suite=suite, env=env))
        found = [each if each.id in known else structs.replace(each, hours=None) for each in found]
    run = call(dbt_results.report, results=tuple(found), suite=suite, env=env)

    _warn(run.unmatched, "matched no check")
    _warn(run.outdated, "came after a newer one, which stands")
    judged = [(each.name, check) for each in run.suites for check in each.checks]
    statuses = [check.status for check in (*(check for _, check in judged), *run.unchecked)]
    # What was skipped might have been critical.
    failed = reaches(run.status, fail_on) or "not_run" in statuses
    if not run.suites and not failed:
        raise NotFound("result_unmatched", _NO_MATCH)
    if as_json:
        print_json(run)
        return INVALID if failed else 0
    rows = [[it.status, name, it.name, _note(it)] for name, it in judged if it.status != "pass"]
    rows += [[it.status, None, it.name, it.reason or "it has no check"] for it in run.unchecked]
    if rows:
        print_table(["status", "suite", "check", "note"], rows)
    outside = f", {len(run.unchecked):,} of them without a check" if run.unchecked else ""
    verdict = "incomplete" if run.status == "not_run" else run.status
    echo(
        f"{verdict}: {tally(statuses)} in {count(len(run.suites), 'suite')}{outside}",
        fg="red" if failed else "green",
    )
    return INVALID if failed else 0


def _results_in(files: Sequence[tuple[str, Any]], target: str) -> list[Reported]:
    """Those of tests and sources, and of whatever else failed."""
    every = newest(each for path, data in files for each in read_results(path, data, target)).values()
    if not (found := [each for each in every if each.may_have_check or each.status in ("fail", "error")]):
        message = "it has no result of a test or a source; did dbt select any?"
        raise Refused(Problem(path=files[0][0], code=RESULT_INVALID, message=message))
    return found


def _warn(ids: Sequence[str], what: str) -> None:
    if ids:
        named = ", ".join(ids[:_MOST_NAMED]) + (", ..." if ids[_MOST_NAMED:] else "")
        warn(f"{count(len(ids), 'result')} {what}: {named}")


def _note(check: CheckResult) -> str | None:
    return check.detail or (f"{figure(check.metric)} h old" if check.metric else check.reason)
