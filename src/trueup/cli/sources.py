"""The commands that show and steer sources."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import click

from trueup.cli.destinations import print_destinations, print_published
from trueup.cli.options import (
    DURATION,
    Call,
    Decorator,
    env_option,
    json_option,
    option,
    options,
    suite_in_env,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import count, echo, print_json, print_problems, print_table, when
from trueup.cli.previews import MAY_HAVE_MOVED
from trueup.cli.reports import hold_lines, how_to_approve, print_report, short, waiver_lines
from trueup.cli.verdicts import tally
from trueup.services.errors import Conflict

if TYPE_CHECKING:
    from trueup.services.sources import PastPass, Status
    from trueup.services.troubles import Troubles

_name_option = option("--name", help="The source.  [default: the only one, or `default`]")


def _source_or_suite(command: str) -> Decorator:
    return options(
        click.argument("source", required=False),
        _name_option,
        option("--suite", of=command, help="One suite, by id or name, instead of a source."),
        env_option,
    )


@click.command()
@option("--name", of="status", help="Only this source, and its destinations.")
@option("--resource", of="status", metavar="NAME", help="Where this one is published, with its ids there.")
@team_option("status", "Only this team's holds, problems, orphans, drift and checks")
@env_option
@json_option
@with_workspace
def status(
    call: Call, name: str | None, resource: str | None, team: str | None, env: str | None, as_json: bool
) -> None:
    """Show the state of each source and destination."""
    from msgspec import structs

    from trueup.services import audit, destinations, results, sources, troubles

    if resource:
        if was_typed("team"):
            raise click.UsageError("give either --resource or --team")
        resource_id = call(audit.resource_id, name=resource, env=env, source=name)
        (print_json if as_json else print_published)(call(destinations.published_as, resource_id=resource_id))
        return
    if was_typed("env"):
        raise click.UsageError("--env goes with --resource; a source is picked by its name")
    found = call(sources.status, name=name, team=team)
    fed = [each for each in call(destinations.status, team=team) if not name or name in each.revisions]
    health = call(results.checks_by_source, team=team)
    if as_json:
        print_json(
            [
                structs.asdict(s)
                | {"checks": health.get(s.name, {})}
                | {"destinations": [it for it in fed if s.name in it.revisions]}
                for s in found
            ]
        )
        return
    if team and not found:
        echo(f"No source has a team `{team}`.")
    elif not found:
        echo("No source has been synced into this workspace yet. Try: trueup sync SOURCE")
    else:
        print_table(
            ["source", "state", "env", "revision", "last success (UTC)", *found[0].resources],
            (
                [s.name, s.state, s.env, short(s.revision), when(s.last_success_at), *s.resources.values()]
                for s in found
            ),
        )
        if team is not None:
            echo("These states and counts are of whole sources. Only the details are by team.")
        for source in found:
            _print_details(source)
        for source in found:
            if words := tally(Counter(health.get(source.name)).elements()):
                echo(f"Checks of {source.name}: {words}. `trueup results` lists them.")
    print_destinations(fed)
    _print_troubles(call(troubles.of_daemon))


@click.command()
@option("--name", of="history", help="Only this source.")
@option("--limit", of="history", type=click.IntRange(1, 1000), default=20, help="How many passes.")
@json_option
@with_workspace
def history(call: Call, name: str | None, limit: int, as_json: bool) -> None:
    """Show past passes that changed something, failed or recovered."""
    from trueup.services import sources

    passes = call(sources.history, name=name, limit=limit)
    if as_json:
        print_json(passes)
    else:
        print_table(
            ["time (UTC)", "source", "result", "revision", "by", "what"],
            (
                [
                    when(p.at),
                    p.source,
                    p.result,
                    short(p.revision),
                    p.rolled_back_by or ", ".join(p.authors),
                    _gist(p),
                ]
                for p in passes
            ),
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
    if suite:
        attempt = partial(call, suites.suspend, suite=suite_in_env(call, suite, env))
    else:
        attempt = partial(call, sources.suspend, name=source or name)
    try:
        suspension = attempt(reason=reason, seconds=seconds, seen="")
    except Conflict as conflict:
        if conflict.code != "already_suspended":
            raise
        # A script must be able to stop a source, so the command tells and does not ask.
        suspension = attempt(reason=reason, seconds=seconds)
        echo(f"warning: {conflict.message}; yours replaces that suspension", err=True)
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


def _print_details(source: "Status") -> None:
    suspension = source.suspension
    until = (suspension and when(suspension.until)) or "resumed"
    held = {(each.path, each.name) for hold in source.held for each in hold.resources}
    drifted = [it for it in source.pending if (it.path, it.name) not in held]
    orphans = [it for it in source.orphans if (it.path, it.name) not in held]
    remarks = [
        source.state == "unconfigured"
        and f"No running daemon has it. Its resources stay. To retire it: trueup release {source.name}",
        source.error and f"The last pass failed: {source.error}",
        "stale" in source.conditions
        and f"No pass since {when(source.last_attempt_at)} UTC. Is its daemon running?",
        suspension and f"Suspended by {suspension.actor} until {until}: {suspension.reason}",
        source.pinned_revision
        and f"Rolled back to {source.pinned_revision} by {source.pinned_by} until resumed",
        source.paused and not suspension and f"Nothing is applied, because {source.paused}",
        *(f"Drifted: {entry.kind} {entry.name} ({entry.path})" for entry in drifted),
        *(
            f"{MAY_HAVE_MOVED if it.refused_in else 'No longer declared'}: {it.kind} {it.name} ({it.path})"
            for it in orphans
        ),
        *(f"Approved by {hold.by}, and not yet applied: {hold.id}" for hold in source.approved),
    ]
    if not (any(remarks) or source.held or source.problems or source.warnings):
        return
    echo()
    echo(f"{source.name} ({source.location})", bold=True)
    for remark in filter(None, remarks):
        echo(str(remark))
    for hold in source.held:
        click.echo("\n".join([*hold_lines(hold), how_to_approve(hold)]))
    for line in waiver_lines(source.waivable):
        click.echo(line)
    print_problems(source.warnings, "warning")
    print_problems(source.refusals)


def _print_troubles(found: "Troubles") -> None:
    if found.config_since:
        why = found.config_problem or "an admin can see why"
        echo(
            f"The configuration file has not been in force since {when(found.config_since)} UTC: {why}",
            fg="red",
        )
    for sink in found.sinks:
        stuck = f"The sink {sink.name} has not taken event {sink.seq}, of {when(sink.since)} UTC."
        echo(f"{stuck} The daemon's log says why; `trueup skip` moves it on.", fg="red")


def _gist(past: "PastPass") -> str:
    if past.error:
        return past.error + (f" ({past.repeats} times)" if past.repeats > 1 else "")
    held = {each.id for hold in past.held for each in hold.resources}
    counts = {
        "created": past.summary.create,
        "updated": past.summary.update,
        "deleted": past.summary.delete,
        "changed hands": len(past.ownership),
        "orphaned": sum(it.id not in held and not it.refused_in for it in past.orphans),
        "held": sum(len(hold.resources) for hold in past.held),
        "waiting": 0 if past.held else len(past.pending),
        "refused": len({problem.path for problem in past.refusals}),
    }
    remarks = [f"{number:,} {what}" for what, number in counts.items() if number]
    remarks += ["put back an edit"] if any(entry.cause == "drift" for entry in past.resources) else []
    remarks += ["rollback"] if past.rolled_back_by else []
    remarks += [f"approved by {each.by}" for each in past.approved]
    return ", ".join(remarks) or "in sync"
