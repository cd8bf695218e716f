"""The commands that steer a source: approve, suspend, resume, roll back and release."""

from typing import TYPE_CHECKING

import click

from trueup.cli.options import (
    DURATION,
    Call,
    Decorator,
    env_option,
    json_option,
    option,
    options,
    suite_in_env,
    was_typed,
    with_workspace,
)
from trueup.cli.output import count, echo, print_json, warn, when
from trueup.cli.reports import hold_lines, print_report
from trueup.services.errors import Conflict

if TYPE_CHECKING:
    from trueup.workspace.sources import Suspension

_name_option = option("--name", help="The source.  [default: the only one, or `default`]")


def _source_or_suite(command: str) -> Decorator:
    return options(
        click.argument("source", required=False),
        _name_option,
        option("--suite", of=command, help="One suite, by id or name, instead of a source."),
        env_option,
    )


@click.command()
@click.argument("hold_id", metavar="ID")
@json_option
@with_workspace
def approve(call: Call, hold_id: str, as_json: bool) -> None:
    """Let a held part of a plan through on the next pass."""
    from trueup.services import sources

    hold = call(sources.approve, hold_id=hold_id)
    if as_json:
        print_json(hold)
    else:
        click.echo("\n".join(hold_lines(hold)))
        echo("Approved. The next pass or round that is free to write applies it.", bold=True)


@click.command()
@_source_or_suite("suspend")
@option("--reason", required=True, help="Shown in the status and kept in the audit log.")
@option("--for", "seconds", type=DURATION, help="Such as 8h.  [default: until `resume`]")
@json_option
@with_workspace
def suspend(
    call: Call,
    source: str | None,
    name: str | None,
    suite: str | None,
    env: str | None,
    reason: str,
    seconds: float | None,
    as_json: bool,
) -> None:
    """Stop applying a source, or leave one suite alone. Drift is still reported."""
    from trueup.services import sources, suites

    _refuse_both(source, suite)

    def attempt(seen: str | None) -> "Suspension":
        if suite:
            named = suite_in_env(call, suite, env)
            return call(suites.suspend, suite=named, reason=reason, seconds=seconds, seen=seen)
        return call(sources.suspend, name=source or name, reason=reason, seconds=seconds, seen=seen)

    try:
        suspension = attempt(seen="")  # refused if somebody else has suspended it
    except Conflict as conflict:
        if conflict.code != "already_suspended":
            raise
        # A script must be able to stop a source, so the command tells and does not ask.
        suspension = attempt(seen=None)
        warn(f"{conflict.message}; yours replaces that suspension")
    if as_json:
        print_json(suspension)
    else:
        resumed = "`trueup resume --suite`" if suite else "`trueup resume`"
        until = f"{when(suspension.until)} UTC" if suspension.until else resumed
        echo(f"Suspended the {suspension.kind} {suite or suspension.subject} until {until}.")


@click.command()
@_source_or_suite("resume")
@json_option
@with_workspace
def resume(
    call: Call, source: str | None, name: str | None, suite: str | None, env: str | None, as_json: bool
) -> None:
    """End a suspension or a rollback."""
    from trueup.services import sources, suites

    _refuse_both(source, suite)
    if suite:
        resumed = call(suites.resume, suite=suite_in_env(call, suite, env))
    else:
        resumed = call(sources.resume, name=source or name)
    if as_json:
        print_json({"resumed": resumed})
    else:
        echo("Resumed. Passes follow git again." if resumed else "It was not suspended.")


@click.command()
@click.argument("revision")
@_name_option
@option("--force", of="rollback", is_flag=True, help="Do not look REVISION up in git first.")
@option("--dry-run", of="rollback", is_flag=True, help="Show what would change and what would stay.")
@json_option
@with_workspace
def rollback(call: Call, revision: str, name: str | None, force: bool, dry_run: bool, as_json: bool) -> None:
    """Hold a source at an earlier REVISION until `resume`.

    This ends the source's suspension, and in manual mode approves its own plan. Held deletions still wait.
    """
    from trueup.services import rollbacks

    if dry_run:
        (print_json if as_json else print_report)(call(rollbacks.plan_rollback, name=name, revision=revision))
        return
    pinned = call(rollbacks.rollback, name=name, revision=revision, force=force)
    if as_json:
        print_json({"pinned_revision": pinned})
    else:
        echo(f"From the next pass until `trueup resume`, the source is read at {pinned}.")
        echo("If the source was suspended, it is no longer.")


@click.command()
@click.argument("source")
@option("--destination", of="release", is_flag=True, help="SOURCE names a destination. Nothing is deleted.")
@json_option
@with_workspace
def release(call: Call, source: str, destination: bool, as_json: bool) -> None:
    """Forget a retired SOURCE, and leave its resources unowned."""
    from trueup.services import destinations, sources

    released = call(destinations.forget if destination else sources.release, name=source)
    if as_json:
        print_json({"released": released})
    elif destination:
        echo(f"Released {count(released, 'object')} at `{source}`. Nothing was deleted there.")
        echo("If a daemon has it in its configuration, it will adopt them again.")
    else:
        echo(f"Released {count(released, 'resource')}. Another source can now adopt them.")
        echo(f"If a daemon has `{source}` in its configuration, it will adopt them again.")


def _refuse_both(source: str | None, suite: str | None) -> None:
    if source and suite:
        raise click.UsageError("give either a SOURCE or --suite")
    if was_typed("env") and not suite:
        raise click.UsageError("--env goes with --suite; a source is picked by its name")
