"""`trueup status` and `trueup history`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from trueup.cli.destinations import print_destinations, print_published
from trueup.cli.options import (
    Call,
    env_option,
    json_option,
    option,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import echo, print_json, print_problems, print_table, when
from trueup.cli.previews import MAY_HAVE_MOVED
from trueup.cli.reports import hold_lines, how_to_approve, short, waiver_lines
from trueup.cli.verdicts import tally

if TYPE_CHECKING:
    from trueup.services.sources import PastPass, Status
    from trueup.services.troubles import Troubles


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
