"""List suites, and the commands that take one suite document."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trueup.cli.options import (
    Call,
    Decorator,
    env_option,
    json_option,
    option,
    options,
    suite_in_env,
    team_option,
    with_workspace,
)
from trueup.cli.output import DRIFT, echo, print_json, print_problems, print_table
from trueup.cli.reports import check_lines
from trueup.documents.problems import did_you_mean
from trueup.documents.reading import decode, load

if TYPE_CHECKING:
    from trueup.services.suite_documents import Submitted

_file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))


def _apply_options(command: str) -> Decorator:
    return options(
        _file_argument,
        option("--suite", required=True, help="Its id or name."),
        env_option,
        option("--prune", of=command, is_flag=True, help="Delete the checks that the file does not have."),
        json_option,
        with_workspace,
    )


@click.command()
@team_option("suites")
@json_option
@with_workspace
def suites(call: Call, team: str | None, as_json: bool) -> None:
    """List the workspace's suites."""
    from trueup.services.suites import list_suites

    listed = call(list_suites, team=team)
    if as_json:
        print_json(listed)
    else:
        print_table(
            ["name", "connection", "env", "checks", "source", "team", "path", "id"],
            ([s.name, s.connection, s.env, s.check_count, s.source, s.team, s.path, s.id] for s in listed),
            unless_empty=["team"],
        )
        if team and not listed:
            others = sorted({each.team for each in call(list_suites) if each.team})
            echo(f"No suite has the team `{team}`{did_you_mean(team, others) or '.'}", err=True)


@click.command("import")
@_file_argument
@option("--connection", required=True, help="Its id or name; `default` always exists.")
@option("--env", help="The connection's env, if its name is in several.")
@json_option
@with_workspace
def import_(call: Call, file: Path, connection: str, env: str | None, as_json: bool) -> None:
    """Make a new suite, which no source owns, from FILE."""
    from trueup.services.suite_documents import import_suite

    suite = call(import_suite, submitted=submission(file), connection=connection, env=env)
    if as_json:
        print_json(suite)
    else:
        echo(f"imported suite {suite.id}: {suite.name}")


@click.command()
@_apply_options("drift")
def drift(**given: Any) -> int:
    """Show how a suite differs from FILE."""
    return DRIFT if _apply(dry_run=True, **given) else 0


@click.command()
@_apply_options("apply")
def apply(**given: Any) -> None:
    """Bring a suite in line with FILE."""
    _apply(dry_run=False, **given)


def submission(file: Path) -> "Submitted":
    from trueup.services.suite_documents import Submitted

    content = load(file)
    submitted = Submitted(str(file), decode(str(file), content))
    if b"\0" in content:
        submitted.parse()  # it names the line; a server would refuse the whole request
    return submitted


def _apply(
    call: Call, file: Path, suite: str, env: str | None, prune: bool, as_json: bool, dry_run: bool
) -> bool:
    from trueup.services import suite_documents

    suite = suite_in_env(call, suite, env)
    plan = call(suite_documents.apply, submitted=submission(file), suite=suite, prune=prune, dry_run=dry_run)
    print_problems(plan.warnings, "warning", err=True)
    if as_json:
        print_json(plan)
        return plan.changed
    for field in plan.suite_fields:
        echo(f"  ~ the suite's {field}")
    for line in check_lines(plan.checks, plan.unmanaged, "  "):
        click.echo(line)
    created, updated, deleted = (
        [c.action for c in plan.checks].count(a) for a in ("create", "update", "delete")
    )
    counts = f"{created} created, {updated} updated, {deleted} deleted"
    if plan.changed:
        echo(f"{'would change' if dry_run else 'changed'}: {counts}", bold=True)
    else:
        echo("no drift" if dry_run else "already up to date", bold=True)
    return plan.changed
