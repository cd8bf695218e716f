"""`trueup publish`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trueup.cli.options import FILE, database_options, database_url, json_option, option, workspace_to_write
from trueup.cli.output import CANNOT_RUN, DRIFT, REFUSED, echo, print_json, progress_bar
from trueup.cli.reports import for_team
from trueup.cli.source_options import given_flags

if TYPE_CHECKING:
    from trueup.destinations.report import Report

_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "adopt": ("=", "cyan"), "delete": ("-", "red")}
_COLOURS = {"failed": "red", "conflict": "red", "refused": "red"}


@click.command()
@option(
    "--config",
    type=FILE,
    required=True,
    help="The file that lists the destinations.",
)
@option("--name", "only", of="publish", help="One destination.  [default: all]")
@option("--dry-run", of="publish", is_flag=True, help="Show what would change, and write nothing.")
@option("--full", of="publish", is_flag=True, help="Read every object, whatever the listing says.")
@database_options
@json_option
def publish(config: Path, only: str | None, dry_run: bool, full: bool, as_json: bool, **given: Any) -> int:
    """Bring live registries and DataQ servers in line, once.

    What goes out is what git last declared and `sync` or a daemon applied. Exits 2 if drift is only reported,
    3 if something is refused, in conflict or held, and 4 if a destination could not be reached.
    """
    import threading
    from concurrent.futures import ThreadPoolExecutor

    from trueup.config.publishing import load_publishing
    from trueup.destinations import rounds
    from trueup.destinations.client import Client
    from trueup.destinations.job import Job
    from trueup.workspace.trials import as_if_migrated

    settings = load_publishing(config, given_flags(given), only)
    stopping = threading.Event()
    opening = as_if_migrated if dry_run else workspace_to_write
    with (
        opening(database_url(settings.database, settings.state_dir)) as workspace,
        progress_bar() as progress,
        ThreadPoolExecutor(len(settings.destinations)) as threads,  # a slow destination delays no other
    ):
        jobs = [
            Job(
                each,
                Client(each.server, stopping),
                dry_run=dry_run,
                full=full,
                freeze_windows=settings.freeze_windows,
                observed=settings.observed,
                progress=progress,
            )
            for each in settings.destinations
        ]
        try:
            reports = list(threads.map(lambda job: rounds.publish(workspace, job), jobs))
        finally:
            stopping.set()
    if as_json:
        print_json(reports)
    else:
        for report in reports:
            print_round(report)
    return exit_code(reports)


def exit_code(reports: Sequence["Report"]) -> int:
    if any(report.has_failed for report in reports):
        return CANNOT_RUN
    if any(report.needs_a_person for report in reports):
        return REFUSED
    return DRIFT if any(report.has_drift for report in reports) else 0


def print_answers(answers: Sequence["Report"], unasked: Mapping[str, str]) -> None:
    """What each destination said when a plan asked whether it would accept the change."""
    for report in answers:
        echo()
        print_round(report)
    for name, reason in unasked.items():
        echo(f"{name}: not asked: {reason}", fg="yellow")


def print_round(report: "Report") -> None:
    for change in report.changes:
        sign, colour = _SIGNS[change.action]
        ids = ", ".join(f"{version} is id {id_}" for version, id_ in list(change.ids.items())[-3:])
        notes = [*(["drift"] if change.cause == "drift" else []), *([f"version {ids}"] if ids else [])]
        echo(f"{sign} {change.name}" + (f"  ({'; '.join(notes)})" if notes else ""), fg=colour)
        for step in change.steps if change.action != "delete" else ():
            echo(f"    {step}")
    for each in report.unsupported:
        echo(f"{each.path}: unsupported: {each.name} goes without {'; '.join(each.what)}", fg="yellow")
    for it in report.unsettled:
        if it.state != "pending" and not (it.state == "held" and report.held):
            echo(f"{it.path}: {it.state}: {it.name}: {it.message}", fg=_COLOURS.get(it.state, "yellow"))
    for hold in report.held:
        echo(f"held{for_team(hold)}: {hold.reason}", fg="yellow")
        for held in hold.resources:
            echo(f"    {held.name}: {', '.join(held.changes)}")
        first = "trueup publish, then " if report.dry_run else ""
        echo(f"    to let it through: {first}trueup approve {hold.id}")
    if report.error:
        echo(f"trueup: {report.destination}: {report.error}", err=True, fg="red")
    echo(f"{report.destination}: {summary(report)}", bold=True)


def summary(report: "Report") -> str:
    changed = [each for each in report.changes if each.steps]
    counts = {"adopted": len(report.changes) - len(changed), **report.resources}
    others = (f"{number:,} {state}" for state, number in counts.items() if number)
    return ", ".join((f"{len(changed):,} {'to change' if report.dry_run else 'changed'}", *others))
