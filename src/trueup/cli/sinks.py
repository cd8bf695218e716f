"""`trueup skip`."""

import click

from trueup.cli.options import Call, json_option, option, with_workspace
from trueup.cli.output import echo, print_json


@click.command()
@click.argument("sink")
@click.argument("seq", type=click.IntRange(1))
@option("--reason", required=True, help="Kept in the audit log.")
@json_option
@with_workspace
def skip(call: Call, sink: str, seq: int, reason: str, as_json: bool) -> None:
    """Move a stuck SINK past the event numbered SEQ.

    It never gets that event, nor those that wait before it. `trueup status --url` gives the first that
    waits, and the daemon's `delivery failed` line all that it is trying to send.
    """
    from trueup.services import sinks

    skipped = call(sinks.skip, name=sink, through=seq, reason=reason)
    if as_json:
        print_json(skipped)
    else:
        events = f"event {seq}" if skipped.first == seq else f"events {skipped.first} to {seq}"
        echo(f"Skipped {events} for the sink {skipped.sink}.")
