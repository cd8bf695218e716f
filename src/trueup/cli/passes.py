"""`trueup sync` and `trueup plan`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from trueup.cli import markdown, reports
from trueup.cli.options import (
    calling_there,
    chosen_format,
    database_options,
    database_url,
    insist_on_a_named_workspace,
    json_option,
    option,
    options,
    prepared,
    url_option,
    user_name,
    was_typed,
    workspace_to_write,
)
from trueup.cli.output import DRIFT, REFUSED, print_json, progress_bar
from trueup.cli.publish import exit_code, print_answers
from trueup.cli.source_options import given_flags, source_options
from trueup.config.policies import governance_from, policy_from
from trueup.config.settings import Settings, SourceSettings
from trueup.sources.address import SourceAddress

if TYPE_CHECKING:
    from trueup.destinations.report import Report
    from trueup.reconcile.job import Job
    from trueup.reconcile.preview import Preview
    from trueup.workspace.database import Workspace

_pass_options = options(
    source_options,
    option("--full", is_flag=True, help="Plan every document, changed or not."),
    database_options,
    json_option,
)


@click.command()
@_pass_options
def sync(as_json: bool, **given: Any) -> int:
    """Bring the workspace in line with SOURCE, once.

    SOURCE is a git URL, a bare repository, or a folder. A folder is read as it is on disk, unless --ref is
    given. With --config it may be left out. Under the --name of a daemon's source, that daemon's guards hold.
    """
    from trueup.reconcile.passes import reconcile

    with _local_job(workspace_to_write, **given) as (workspace, job):
        report = reconcile(workspace, job).report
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
@option(
    "--show-values", of="plan", is_flag=True, help="Also show old and new values, which may be sensitive."
)
@url_option
def plan(as_json: bool, format_: str, show_values: bool, url: str | None, **given: Any) -> int:
    """Show what `sync` would do, and change nothing.

    With --url and no SOURCE, the daemon plans --ref of its source --name, with its own settings.
    With --config, each destination of the source is asked whether it would accept the change.
    """
    if url and (was_typed("url") or not (given["source"] or given["config"])):
        plan = _Plan(_planned_there(url, show_values, given))
    else:
        plan = _planned_here(show_values, given)
    report, chosen = plan.report, chosen_format(format_, as_json)
    if chosen == "json":
        print_json(report)
    elif chosen == "markdown":
        click.echo(markdown.render(report, plan.answers, plan.unasked))
    else:
        reports.print_report(report)
        print_answers(plan.answers, plan.unasked)
    return max(plan.code, REFUSED if report.needs_a_person else DRIFT if report.changed else 0)


class _Plan(NamedTuple):
    report: "Preview"
    answers: Sequence["Report"] = ()  # of destinations
    unasked: Mapping[str, str] = {}
    code: int = 0  # the exit code that those answers ask for


def _planned_here(show_values: bool, given: dict[str, Any]) -> _Plan:
    from trueup.services.passes import preview
    from trueup.workspace.trials import as_if_migrated

    with _local_job(as_if_migrated, **given) as (workspace, job):
        job = replace(job, revision=given["ref"])
        if not given["config"]:
            return _Plan(preview(workspace, job, show_values=show_values))

        from trueup.config.publishing import destinations_of
        from trueup.services.forecasts import forecast

        destinations, unasked = destinations_of(given["config"], job.name)
        report = forecast(workspace, job, destinations, unasked, show_values=show_values)
    written_to = {each.name for each in destinations if each.mode != "observe"}
    code = exit_code([each for each in report.destinations if each.destination in written_to])
    return _Plan(report, report.destinations, unasked, code)


def _planned_there(url: str, show_values: bool, given: dict[str, Any]) -> "Preview":
    from trueup.services import passes

    for parameter in click.get_current_context().command.params:
        if parameter.name in given.keys() - {"name", "ref"} and was_typed(str(parameter.name)):
            typed = "SOURCE" if parameter.name == "source" else parameter.opts[0]
            raise click.UsageError(
                f"a server plans with its own settings, so --url (or TRUEUP_URL) takes no {typed}; "
                "give --name and --ref"
            )
    name = given_flags(given).get("name")
    with calling_there(url) as call:
        return call(passes.plan, name=name, ref=given["ref"], show_values=show_values)


@contextmanager
def _local_job(
    opening: Callable[[str], AbstractContextManager["Workspace"]],
    config: Path | None,
    full: bool,
    **given: Any,
) -> Iterator[tuple["Workspace", "Job"]]:
    from trueup.services.passes import job_for

    settings = _settings(config, given)
    if not (config and settings.database):
        insist_on_a_named_workspace()
    [source], state_dir = settings.sources, prepared(settings.state_dir)
    with (
        progress_bar() as progress,
        opening(database_url(settings.database, state_dir)) as workspace,
    ):
        job = job_for(workspace, source, state_dir / "git" / source.name)
        yield workspace, replace(job, full=full, requested_by=user_name(), progress=progress)


def _settings(config: Path | None, given: dict[str, Any]) -> Settings:
    if config:
        from trueup.config.loading import load_source  # it takes a fifth of a second to load

        return load_source(config, given_flags(given))
    if given["source"] is None:
        raise click.UsageError("give a SOURCE, or --config with a file that has one")
    address = SourceAddress(
        given["source"], ref=given["ref"], path=given["path"], timeout=given["git_timeout"]
    )
    policy = policy_from(given, governance_from(given))
    source = SourceSettings(given["name"], address, policy, given=frozenset(given_flags(given)))
    return Settings(given["db"] or "", given["state_dir"], sources=(source,))
