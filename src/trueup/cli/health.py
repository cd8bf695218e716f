"""`trueup results` and `trueup rebaseline`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from trueup.cli.options import Call, env_option, json_option, option, suite_in_env, was_typed, with_workspace
from trueup.cli.output import count, echo, print_json, print_table, when
from trueup.suites.results import STATUSES, Status, worst

if TYPE_CHECKING:
    from trueup.workspace.results import Result


@click.command()
@option(
    "--status",
    "statuses",
    of="results",
    multiple=True,
    type=click.Choice(STATUSES),
    help="Only checks with this status; repeatable.",
)
@option("--suite", of="results", help="Only this suite's, by id or name.")
@env_option
@json_option
@with_workspace
def results(
    call: Call, statuses: tuple[Status, ...], suite: str | None, env: str | None, as_json: bool
) -> None:
    """Show the latest result of each check, the worst suites first."""
    from trueup.services.results import across_suites

    found = call(across_suites, suite=suite and suite_in_env(call, suite, env), statuses=statuses)
    if was_typed("env"):
        found = [each for each in found if each.env == env]
    if as_json:
        print_json({"status": worst(each.status for each in found), "suites": found})
        return
    if not found:
        which = (
            f" with the status {' or '.join(statuses)}" if statuses else "; `trueup check --all` makes some"
        )
        echo(f"No results{which}.")
        return
    print_table(
        ["suite", "env", "check", "status", "metric", "when (UTC)", "note"],
        (
            [each.name, each.env, it.name, it.status, _metric(it), when(it.reported_at), _note(it)]
            for each in found
            for it in each.checks
        ),
    )
    tally = Counter(check.status for each in found for check in each.checks)
    words = ", ".join(f"{tally[it]:,} {it.replace('_', ' ')}" for it in reversed(STATUSES) if tally[it])
    echo(f"{count(len(found), 'suite')}: {words}")


@click.command()
@option("--suite", required=True, help="Its id or name.")
@option("--check", of="rebaseline", help="One monitor, by id or name.  [default: all of the suite's]")
@env_option
@json_option
@with_workspace
def rebaseline(call: Call, suite: str, check: str | None, env: str | None, as_json: bool) -> None:
    """Have drift and anomaly monitors forget what they have learnt.

    The next run takes the data as it then is for normal.
    """
    from trueup.services import runs

    names = call(runs.rebaseline, suite=suite_in_env(call, suite, env), check=check)
    if as_json:
        print_json({"checks": names})
    else:
        echo(f"Reset {count(len(names), 'baseline')}: {', '.join(names)}")


def _metric(result: "Result") -> str:
    return "" if result.metric is None else f"{result.metric:g}"


def _note(result: "Result") -> str:
    has_counts = result.unexpected_count is not None and result.element_count is not None
    counts = f"{result.unexpected_count:,} of {count(result.element_count or 0, 'row')}" if has_counts else ""
    return ": ".join(filter(None, (result.reason or counts, result.detail)))
