"""The options that give a command datasources. Without --config, this loads next to nothing."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from trueup.cli.options import option, options
from trueup.config.datasources import Datasources, given_datasources

# It has no variable of its own: TRUEUP_DATASOURCE_NAME gives one URL, which may hold spaces.
datasource_option = click.option(
    "--datasource",
    "datasource_flags",
    multiple=True,
    metavar="NAME=URL",
    help="Where a connection's data is; repeatable. TRUEUP_DATASOURCE_NAME keeps the URL out of `ps`.",
)
datasource_options = options(
    datasource_option,
    option("--config", type=click.Path(dir_okay=False, path_type=Path), help="A file that lists datasources."),
)
on_change_option = option("--on-change", is_flag=True, help="Also run a suite after a pass changes it.")


def load_datasources(config: Path | None, flags: Iterable[str], on_change: bool = False) -> Datasources:
    """No other secret of the file need be at hand."""
    given = given_datasources(flags, os.environ, on_change)
    if config is None:
        return given
    from trueup.config.loading import load_listed_datasources

    return replace(given, listed=load_listed_datasources(config))


def check_urls(datasources: Datasources) -> None:
    """So that a worker that could never run a check does not start."""
    from trueup.errors import CannotRun
    from trueup.runs.engines import check_url

    for name, url in datasources.urls().items():
        try:
            check_url(url)
        except CannotRun as error:
            raise CannotRun(f"{name}: {error}") from None
