"""`trueup token`."""

from typing import Any

import click

from trueup import clock
from trueup.cli.options import DURATION, Call, json_option, option, team_option, with_workspace
from trueup.cli.output import echo, note, print_json, print_table, when


@click.group()
def token() -> None:
    """Create, list and revoke the tokens that HTTP asks for."""


@token.command()
@click.argument("user")
@option(
    "--role",
    type=click.Choice(["viewer", "planner", "member", "admin", "runner"]),
    default="viewer",
    help="A viewer reads, a planner also asks for plans, a member also writes, and an admin may do anything. "
    "A runner only takes and finishes runs.",
)
@option("--expires-in", "seconds", type=DURATION, default="90d", help="At most 365d.")
@option(
    "--team",
    of="token create",
    metavar="NAME",
    help="It changes only this team's resources, as one of its members.",
)
@option("--source", of="token create", metavar="NAME", help="It changes only what this source owns.")
@json_option
@with_workspace
def create(
    call: Call, user: str, role: Any, seconds: float, team: str | None, source: str | None, as_json: bool
) -> None:
    """Print a new token for USER. It cannot be shown again."""
    from trueup.services import tokens

    created = call(tokens.create, user=user, role=role, seconds=seconds, team=team, source=source)
    for text in created.notes:
        note(text)
    if as_json:
        print_json(created)
    else:
        record = created.record
        scope = ", ".join(filter(None, (role, team and f"team {team}", source and f"source {source}")))
        echo(f"Token {record.id} acts as {user} ({scope}) until {when(record.expires_at)} UTC.", err=True)
        echo(created.token)


@token.command("list")
@team_option("token list", "Only those that are narrowed to this team")
@json_option
@with_workspace
def list_(call: Call, team: str | None, as_json: bool) -> None:
    """List tokens: everybody's for an admin, else your own."""
    from trueup.services import tokens

    listed, now = call(tokens.list_tokens, team=team), clock.now()
    if as_json:
        print_json(listed)
        return
    rows = []
    for each in listed:
        state = "revoked" if each.revoked_at else "expired" if each.expires_at <= now else "active"
        scope = each.role, each.team, each.source
        rows.append([each.id, each.user, *scope, state, when(each.expires_at), each.created_by])
    headers = ["id", "user", "role", "team", "source", "state", "expires (UTC)", "created by"]
    print_table(headers, rows, unless_empty=["team", "source"])


@token.command()
@click.argument("token_id", metavar="ID")
@json_option
@with_workspace
def revoke(call: Call, token_id: str, as_json: bool) -> None:
    """End a token at once."""
    from trueup.services import tokens

    revoked = call(tokens.revoke, token_id=token_id)
    if as_json:
        print_json(revoked)
    else:
        echo(f"Revoked {revoked.user}'s token {revoked.id}.")
