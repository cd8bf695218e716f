"""`trueup pull`."""

import os
import shlex
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from trueup.cli.options import option
from trueup.cli.output import count, echo
from trueup.errors import CannotRun

# These have no flag, because `ps` would show it. TRUEUP_TOKEN is for a trueup server, and is never sent here.
_SECRETS = ("token", "client_secret")


@click.command()
@click.argument("url")
@option(
    "--type",
    of="pull",
    type=click.Choice(["confluent", "apicurio", "dataq"]),
    required=True,
    help="What is at URL.",
)
@option(
    "-o",
    "--output",
    of="pull",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write to. No file there is replaced.",
)
@option("--username", of="pull", help="For Basic authentication, with the token as its password.")
@option("--token-file", of="pull", metavar="FILE", help="Holds the token; or set TRUEUP_PULL_TOKEN.")
@option("--oauth-url", of="pull", metavar="URL", help="Gives tokens for OAuth client credentials.")
@option("--oauth-scope", of="pull", help="To ask for there.")
@option("--client-id", of="pull", help="For --oauth-url.")
@option("--client-secret-file", of="pull", metavar="FILE", help="Or set TRUEUP_PULL_CLIENT_SECRET.")
@option("--cluster-id", of="pull", help="For OAuth at Confluent Cloud.")
@option("--identity-pool-id", of="pull", help="For OAuth at Confluent Cloud.")
@option("--cert-file", of="pull", metavar="FILE", help="A client certificate.")
@option("--key-file", of="pull", metavar="FILE", help="Its key, if that is not in the same file.")
@option("--ca-file", of="pull", metavar="FILE", help="The certificates to trust.")
@option("--rate", of="pull", type=float, help="Calls a second.  [default: the type's own]")
def pull(output: Path, **flags: Any) -> None:
    """Start a repository from a live registry or DataQ server.

    Syncing that repository and publishing it to the same server changes nothing there.
    """
    from trueup.config.publishing import server_of
    from trueup.destinations.adapters import system_for
    from trueup.destinations.client import Client, NotLetIn
    from trueup.destinations.wrong_server import naming_a_wrong_server

    secrets = {key: os.environ.get(f"TRUEUP_PULL_{key.upper()}", "").strip() or None for key in _SECRETS}
    server = server_of(flags | secrets)
    system = system_for(server.type)
    with closing(Client(server)) as client:
        try:
            with naming_a_wrong_server(client):
                pulled = system.pull(client)
        except NotLetIn as error:
            if secrets["token"] or any(flags[key] for key in ("token_file", "oauth_url", "cert_file")):
                raise
            advice = "no credentials were given: set TRUEUP_PULL_TOKEN, or give --token-file"
            raise CannotRun(f"{error.answer}; {advice}") from None
    _write(output, pulled.files)
    for warning in pulled.warnings:
        echo(f"warning: {warning}", err=True, fg="yellow")
    echo(f"Wrote {count(pulled.resources, system.kind)} in {count(len(pulled.files), 'file')} to {output}")
    echo(f"Next: trueup validate {shlex.quote(str(output))}")


def _write(folder: Path, files: dict[str, str]) -> None:
    """Every path is checked before any file is written."""
    root = folder.resolve()
    for path, text in files.items():
        if not (file := (root / path).resolve()).is_relative_to(root):
            raise CannotRun(f"{path} would lie outside {folder}")
        if file.exists() and file.read_bytes() != text.encode():
            raise CannotRun(f"{folder / path} exists and differs; pull into a new folder")
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
