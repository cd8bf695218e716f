"""`trueup worker`."""

import os
import signal
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trueup.cli.datasource_options import datasource_options, for_a_worker, on_change_option
from trueup.cli.options import calling, database_options, log_level_option, option, url_option
from trueup.cli.source_options import given_flags
from trueup.errors import CannotRun

if TYPE_CHECKING:
    from trueup.config.settings import Settings
    from trueup.daemon.config_file import ConfigFile
    from trueup.daemon.run_worker import RunWorker

_SECONDS_TO_STOP = 9


@click.command()
@datasource_options
@on_change_option
@option("--listen", "probes", of="worker", metavar="HOST:PORT", help="Serve /healthz there.")
@log_level_option
@database_options
@url_option
def worker(
    config: Path | None,
    datasource_flags: tuple[str, ...],
    on_change: bool,
    probes: str | None,
    url: str | None,
    **given: Any,
) -> None:
    """Run the suites that are due, on its datasources.

    Any number of workers share the work. With --url, TRUEUP_TOKEN needs the role runner.
    """
    if os.getpid() == 1:
        from trueup.daemon.pid1 import reap_orphans

        reap_orphans()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        earlier = signal.signal(number, lambda _number, _frame: stopping.set())
        click.get_current_context().call_on_close(partial(signal.signal, number, earlier))

    from trueup.config.loading import load_worker
    from trueup.daemon.config_file import following
    from trueup.daemon.logs import configure_logs
    from trueup.daemon.run_worker import RunWorker

    flags = given_flags(given)

    def load() -> "Settings":
        settings = load_worker(config, flags, needs_database=not url or "database" in flags)
        return replace(settings, datasources=for_a_worker(settings.datasources, datasource_flags, on_change))

    file = following(config, load)
    settings = load()
    if not settings.datasources:
        raise click.UsageError("a worker needs a datasource: give --config FILE or --datasource NAME=URL")
    if url and "database" not in flags:
        from trueup.cli.remote import open_client

        open_client(url).close()  # a bad URL or no token is not worth trying again
    elif not settings.database and not (settings.state_dir / "workspace.db").exists():
        raise click.UsageError(f"there is no workspace in {settings.state_dir}; give --url or --db")
    configure_logs(settings.log_level)
    with calling(settings.database, settings.state_dir, url, is_worker=True) as call:
        _work_until(
            stopping, RunWorker(call, settings.datasources, settings.run_lease), probes, settings, file
        )


def _work_until(
    stopping: threading.Event,
    worker: "RunWorker",
    probes: str | None,
    settings: "Settings",
    file: "ConfigFile | None",
) -> None:
    from trueup.daemon.config_file import POLL_SECONDS, reload
    from trueup.daemon.probes import serve_health

    def take_up(new: "Settings", _changes: list[str]) -> None:
        nonlocal settings
        if not new.datasources:
            raise CannotRun("a worker needs a datasource")
        worker.change_to(new.datasources, new.run_lease)
        settings = new

    if probes:
        serve_health(probes, worker.thread.is_alive)
    worker.start()
    while worker.thread.is_alive() and not worker.refused and not stopping.wait(POLL_SECONDS):
        if file:
            file.look(lambda wanted: reload(settings, wanted, take_up))
    worker.stop()
    worker.thread.join(_SECONDS_TO_STOP)
    if not stopping.is_set():
        raise worker.refused or CannotRun("the worker's thread has died")
