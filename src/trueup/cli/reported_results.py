"""`trueup report`."""

from collections import Counter
from collections.abc import Sequence
from typing import IO, Any

import click

from trueup.cli.options import Call, env_option, json_option, option, suite_in_env, with_workspace
from trueup.cli.output import INVALID, count, echo, print_json, print_table, warn
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import read_long_json
from trueup.suites.dbt_results import is_from_dbt
from trueup.suites.gx.results import is_incomplete, result_reaches
from trueup.suites.gx.trimming import without_data
from trueup.suites.results import BANDS, Band
from trueup.suites.units import figure

MAX_RESULT_BYTES = 100_000_000

_WHICH_TARGET = (
    "dbt's results need --dbt-target, so that a run on a developer's tables is not taken for production's; "
    "name the target that builds the suites' tables, as in `dbt build --target prod` and `--dbt-target prod`"
)
_WHY_NOT_RUN = {
    "error": "it raised an error",
    "missing": "it is not in the result",
    "disabled": "it is switched off",
    "unsupported": "Great Expectations cannot run it",
}


@click.command()
@click.argument("result", nargs=-1, required=True, type=click.File("rb"))
@option("--suite", help="Its id or name. dbt's results find their suites without it.")
@env_option
@option("--dbt-target", metavar="NAME", help="Required for dbt's results: the target whose runs count.")
@option(
    "--fail-on", type=click.Choice(BANDS[1:]), default="fail", help="Exit 2 if a check is this bad, or worse."
)
@json_option
@with_workspace
def report(
    call: Call,
    result: Sequence[IO[bytes]],
    suite: str | None,
    env: str | None,
    dbt_target: str | None,
    fail_on: Band,
    as_json: bool,
) -> int:
    """Judge a validation result by its suite's thresholds.

    RESULT is a file, or - for standard input: one from Great Expectations, or dbt's run_results.json and
    sources.json. The workspace keeps the verdicts.
    """
    files = list(map(_read, result))
    if all(is_from_dbt(data) for _, data in files):
        from trueup.cli.dbt_results import report_dbt

        if not dbt_target:
            raise click.UsageError(_WHICH_TARGET)
        return report_dbt(call, files, suite, env, dbt_target, fail_on, as_json)
    if suite is None or len(files) > 1:
        raise click.UsageError("a result that is not dbt's is reported alone, and needs --suite")
    from trueup.services import results

    run = call(results.report, suite=suite_in_env(call, suite, env), validation=without_data(files[0][1]))
    failed = result_reaches(run.checks, fail_on) or is_incomplete(run.checks)
    if run.unmatched:
        warn(f"{count(run.unmatched, 'result')} matched no check of the suite")
    if all(check.status == "not_run" for check in run.checks):
        echo("no check was judged, so the result does not pass", err=True)
    if as_json:
        print_json(run)
    else:
        print_table(
            ["check", "status", "measured", "why not run"],
            (
                [
                    c.name,
                    c.status,
                    "" if c.metric is None else figure(c.metric),
                    c.detail or _WHY_NOT_RUN.get(c.reason or ""),
                ]
                for c in run.checks
            ),
        )
        statuses = Counter(check.status.replace("_", " ") for check in run.checks)
        tally = ", ".join(f"{number} {status}" for status, number in statuses.items())
        verdict = "incomplete" if failed and run.status == "pass" else run.status
        echo(f"{verdict}: {tally or 'no checks'}", fg="red" if failed else "green")
    return INVALID if failed else 0


def _read(file: IO[bytes]) -> tuple[str, Any]:
    """Its path and its data."""
    path = str(getattr(file, "name", "-"))
    content = file.read(MAX_RESULT_BYTES + 1)
    if len(content) > MAX_RESULT_BYTES:
        message = "larger than the limit of 100 MB; run Great Expectations with the result format SUMMARY"
        raise Refused(Problem(path=path, code="limit_exceeded", message=message))
    return path, read_long_json(path, content)
