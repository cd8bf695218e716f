"""`trueup run`."""

from pathlib import Path
from typing import Any

import click

from trueup.cli.options import DURATION, database_options, database_url, option, prepared
from trueup.cli.source_options import address_from, policy_from, source_options


@click.command()
@click.argument("source", envvar="TRUEUP_SOURCE", required=False)
@source_options
@option("--interval", type=DURATION, default="30s", help="Between passes, when nothing asks for one sooner.")
@option("--listen", default="127.0.0.1:8080", metavar="HOST:PORT", help="For HTTP.")
@option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="debug logs idle passes too.",
)
@database_options
def run(
    source: str | None,
    interval: float,
    listen: str,
    log_level: str,
    db: str | None,
    state_dir: Path,
    **given: Any,
) -> None:
    """Keep the workspace true to SOURCE, and serve it over HTTP.

    There is a pass at start, on each change, and at every interval. Without a SOURCE it only serves.
    """
    from trueup.api.server import serve
    from trueup.daemon.logs import configure_logs
    from trueup.daemon.settings import Settings, SourceSettings

    configure_logs(log_level)
    policy = policy_from(given)
    sources = (
        (SourceSettings(given["name"], address_from(source, given), policy, interval),) if source else ()
    )
    serve(Settings(database_url(db, state_dir), prepared(state_dir), listen, policy.governance, sources))
