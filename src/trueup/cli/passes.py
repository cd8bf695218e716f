"""`trueup sync` and `trueup plan`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from trueup.cli import markdown, reports
from trueup.cli.options import (
    chosen_format,
    database_options,
    database_url,
    insist_on_a_named_workspace,
    json_option,
    option,
    options,
    prepared,
)
from trueup.cli.output import DRIFT, REFUSED, print_json, progress_bar
from trueup.cli.source_options import address_from, policy_from, source_options
from trueup.reconcile.report import Report

_pass_options = options(
    click.argument("source", envvar="TRUEUP_SOURCE"),
    source_options,
    option("--full", is_flag=True, help="Judge every document, changed or not."),
    database_options,
    json_option,
)


@click.command()
@_pass_options
def sync(as_json: bool, **given: Any) -> int:
    """Bring the workspace in line with SOURCE, once.

    SOURCE is a git URL, a bare repository, or a folder. A folder is read as it is on disk, unless --ref is
    given.
    """
    report = _one_pass(dry_run=False, **given)
    if as_json:
        print_json(report)
    else:
        reports.print_report(report)
    return REFUSED if report.needs_a_person else 0


@click.command()
@_pass_options
@option(
    "--format",
    "format_",
    of="plan",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="markdown suits a pull request's comment.",
)
def plan(as_json: bool, format_: str, **given: Any) -> int:
    """Show what `sync` would do, and change nothing."""
    report = _one_pass(dry_run=True, **given)
    chosen = chosen_format(format_, as_json)
    if chosen == "json":
        print_json(report)
    elif chosen == "markdown":
        click.echo(markdown.render(report))
    else:
        reports.print_report(report)
    return REFUSED if report.needs_a_person else DRIFT if report.changed else 0


def _one_pass(
    source: str, db: str | None, state_dir: Path, full: bool, dry_run: bool, **given: Any
) -> Report:
    from trueup.reconcile.job import Job
    from trueup.reconcile.passes import reconcile
    from trueup.sources.opening import open_source
    from trueup.workspace.database import open_workspace

    insist_on_a_named_workspace()
    name = given["name"]
    opened = open_source(address_from(source, given), prepared(state_dir) / "git" / name)
    with progress_bar() as progress, closing(open_workspace(database_url(db, state_dir))) as workspace:
        return reconcile(
            workspace, Job(name, opened, policy_from(given), dry_run, full, progress=progress)
        ).report
