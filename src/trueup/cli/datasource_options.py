"""The options that give a command datasources. Without --config, this loads next to nothing."""

import os
from collections.abc import Sequence
from pathlib import Path

from trueup.cli.options import FILE, option, options
from trueup.config.datasources import Datasources
from trueup.errors import CannotRun

datasource_option = option(
    "--datasource",
    "datasource_flags",
    multiple=True,
    metavar="NAME=URL",
    help="Where a connection's data is; repeatable. TRUEUP_DATASOURCE_NAME keeps the URL out of `ps`.",
)
datasource_options = options(
    datasource_option,
    option("--config", type=FILE, help="A file that lists datasources."),
)
on_change_option = option("--on-change", is_flag=True, help="Also run a suite after a pass changes it.")


def load_datasources(config: Path | None, flags: Sequence[str]) -> Datasources:
    """From the file, the flags and the variables. No other secret of the file need be at hand."""
    listed = Datasources()
    if config:
        from trueup.config.loading import load_listed_datasources

        listed = load_listed_datasources(config)
    return listed.with_given(flags, os.environ, on_change=False)


def for_a_worker(listed: Datasources, flags: Sequence[str], on_change: bool) -> Datasources:
    """Each URL is looked at now, so that a worker that could never run a check does not start."""
    datasources = listed.with_given(flags, os.environ, on_change)
    for name, url in datasources.urls().items():
        from trueup.runs.engines import check_url

        try:
            check_url(url)
        except CannotRun as error:
            raise CannotRun(f"{name}: {error}") from None
    return datasources
