"""`trueup token`."""

from typing import Any

import click

from trueup import clock
from trueup.cli.options import DURATION, Call, json_option, option, with_workspace
from trueup.cli.output import echo, print_json, print_table, when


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
@json_option
@with_workspace
def create(call: Call, user: str, role: Any, seconds: float, as_json: bool) -> None:
    """Print a new token for USER. It cannot be shown again."""
    from trueup.services import tokens

    created = call(tokens.create, user=user, role=role, seconds=seconds)
    if as_json:
        print_json(created)
    else:
        record = created.record
        echo(f"Token {record.id} acts as {user} ({role}) until {when(record.expires_at)} UTC.", err=True)
        echo(created.token)


@token.command("list")
@json_option
@with_workspace
def list_(call: Call, as_json: bool) -> None:
    """List tokens: everybody's for an admin, else your own."""
    from trueup.services import tokens

    listed, now = call(tokens.list_tokens), clock.now()
    if as_json:
        print_json(listed)
        return
    rows = []
    for each in listed:
        state = "revoked" if each.revoked_at else "expired" if each.expires_at <= now else "active"
        rows.append([each.id, each.user, each.role, state, when(each.expires_at), each.created_by])
    print_table(["id", "user", "role", "state", "expires (UTC)", "created by"], rows)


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
