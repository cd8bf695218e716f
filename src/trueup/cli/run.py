"""`trueup run`."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trueup.cli.datasource_options import datasource_option, for_a_worker, on_change_option
from trueup.cli.options import DURATION, database_options, database_url, log_level_option, option, prepared
from trueup.cli.source_options import given_flags, source_options

if TYPE_CHECKING:
    from trueup.config.settings import Settings

# These have no flag, because `ps` would show it.
_SECRETS = ("admin_token", "webhook_secret")


@click.command()
@source_options
@option("--interval", type=DURATION, default="30s", help="Between passes, when nothing asks for one sooner.")
@option(
    "--mode",
    type=click.Choice(["auto", "manual", "observe"]),
    default="auto",
    help="manual: each plan waits for `approve`. observe: report drift, change nothing.",
)
@option("--webhook-secret-file", metavar="FILE", help="Take push webhooks that prove this secret.")
@option("--listen", default="127.0.0.1:8080", metavar="HOST:PORT", help="For HTTP.")
@datasource_option
@on_change_option
@log_level_option
@database_options
@click.pass_context
def run(
    context: click.Context,
    /,
    config: Path | None,
    datasource_flags: tuple[str, ...],
    on_change: bool,
    **given: Any,
) -> None:
    """Keep the workspace true to SOURCE, and serve it over HTTP.

    There is a pass at start, on each change, and at every interval. --config takes several sources; with
    none it only serves. With datasources, it also runs the suites. It takes up a changed --config
    by itself, and on SIGHUP.
    """
    # Until `serve` sets its own handler, there is no work to finish.
    earlier = signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
    context.call_on_close(lambda: signal.signal(signal.SIGTERM, earlier))
    if os.getpid() == 1:
        from trueup.daemon.pid1 import reap_orphans

        reap_orphans()
    from trueup.config.loading import load_settings
    from trueup.daemon.config_file import following

    flags = {key: value for key in _SECRETS if (value := os.environ.get(f"TRUEUP_{key.upper()}", "").strip())}
    flags |= given_flags(given)

    def load() -> "Settings":
        settings = load_settings(config, flags)
        datasources = for_a_worker(settings.datasources, datasource_flags, on_change)
        state_dir = prepared(settings.state_dir)
        database = database_url(settings.database, state_dir)
        return replace(settings, database=database, state_dir=state_dir, datasources=datasources)

    file = following(config, load)
    settings = load()

    from trueup.api.server import serve
    from trueup.daemon.logs import configure_logs

    configure_logs(settings.log_level)
    serve(settings, file)
