"""`trueup results` and `trueup rebaseline`."""

import click

from trueup.cli.options import (
    Call,
    env_option,
    json_option,
    option,
    suite_in_env,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import count, echo, print_json, print_table, when
from trueup.cli.verdicts import tally
from trueup.suites.results import STATUSES, Status, worst
from trueup.suites.units import measured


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
@team_option("results")
@env_option
@json_option
@with_workspace
def results(
    call: Call,
    statuses: tuple[Status, ...],
    suite: str | None,
    team: str | None,
    env: str | None,
    as_json: bool,
) -> None:
    """Show the latest result of each check, the worst suites first."""
    from trueup.services.results import across_suites

    found = call(across_suites, suite=suite and suite_in_env(call, suite, env), statuses=statuses, team=team)
    if was_typed("env"):
        found = [each for each in found if each.env == env]
    if as_json:
        print_json({"status": worst(each.status for each in found), "suites": found})
        return
    if not found:
        which = (
            f" with the status {' or '.join(statuses)}" if statuses else "; `trueup check --all` makes some"
        )
        echo(f"No results{f' of the team `{team}`' if team else ''}{which}.")
        return
    print_table(
        ["suite", "env", "team", "check", "status", "metric", "when (UTC)", "note"],
        (
            [each.name, each.env, each.team, it.name, it.status, metric, when(it.reported_at), note]
            for each in found
            for it in each.checks
            for metric, note in [measured(it, each.types[it.check_id])]
        ),
        unless_empty=["team"],
    )
    echo(f"{count(len(found), 'suite')}: {tally(check.status for each in found for check in each.checks)}")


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
