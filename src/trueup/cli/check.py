"""`trueup check`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trueup.cli.datasource_options import datasource_options, load_datasources
from trueup.cli.options import (
    Call,
    chosen_format,
    json_option,
    option,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import (
    CANNOT_RUN,
    INVALID,
    complain,
    count,
    echo,
    note,
    plain,
    print_problems,
    progress_bar,
)
from trueup.config.datasources import Datasources
from trueup.documents.escaping import plain_lines
from trueup.documents.problems import Refused
from trueup.errors import CannotRun
from trueup.suites.dbt_results import ONLY_DBT_CAN_TEST
from trueup.suites.results import BANDS, Band, reaches, worst

if TYPE_CHECKING:
    from trueup.cli.stored_checks import StoredSuites
    from trueup.cli.verdicts import Checked
    from trueup.runs.model import Task
    from trueup.services.local_tasks import LocalSuite


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@option("--env", help="The env to render PATH in, or of the stored suites.  [default for PATH: the first]")
@option("--base", metavar="REF", help="Only the suites of PATH that have changed since this commit.")
@option("--suite", "suites", of="check", multiple=True, help="A stored suite, by id or name; repeatable.")
@option("--tag", "tags", of="check", multiple=True, help="The stored suites with this tag; repeatable.")
@team_option("check", "The stored suites of this team")
@option(
    "--all", "everything", of="check", is_flag=True, help="Every stored suite that has a datasource here."
)
@datasource_options
@option(
    "--fail-on", type=click.Choice(BANDS[1:]), default="fail", help="Exit 2 if a check is this bad, or worse."
)
@option("--sql", of="check", is_flag=True, help="Print the statements, and run nothing.")
@option(
    "--samples",
    of="check",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Show up to N failing rows of each check. They are neither stored nor sent.",
)
@option(
    "--format",
    "format_",
    of="check",
    type=click.Choice(["text", "json", "github", "markdown", "junit"]),
    default="text",
    help="github prints annotations.",
)
@json_option
@with_workspace
def check(
    call: Call,
    path: Path | None,
    env: str | None,
    base: str | None,
    suites: tuple[str, ...],
    tags: tuple[str, ...],
    team: str | None,
    everything: bool,
    datasource_flags: tuple[str, ...],
    config: Path | None,
    fail_on: Band,
    sql: bool,
    samples: int,
    format_: str,
    as_json: bool,
) -> int:
    """Run checks on their data.

    With PATH, those of the files there, and nothing is stored. With --suite, --tag, --team or --all, those
    of the workspace, which keeps the results.
    """
    from trueup.cli.verdicts import PRINTERS

    chosen = chosen_format(format_, as_json) or "text"
    if bool(path) == bool(suites or tags or everything or team is not None):
        raise click.UsageError("give a PATH, or else --suite, --tag or --all, or --team")
    if samples and chosen != "text":
        raise click.UsageError("--samples shows rows, so it goes only with the text format")
    if sql and (was_typed("as_json") or was_typed("format_")):
        raise click.UsageError("--sql prints SQL, so it takes no format")
    if not path and was_typed("base"):
        raise click.UsageError("--base goes with a PATH")
    datasources = load_datasources(config, datasource_flags)
    if path:
        if (local := _read(path, env, base)) is None:
            return CANNOT_RUN
        if not local:
            echo(f"No suite has changed since {base}.", err=True)
            if chosen in ("json", "junit", "markdown") and not sql:
                PRINTERS[chosen]([], fail_on)
            return 0
        if sql:
            return _print_sql((each.task for each in local), datasources)
        checked = _run_files(local, datasources, samples)
    else:
        from trueup.cli.stored_checks import select_suites

        stored = select_suites(
            call, datasources, suites=suites, tags=tags, team=team, env=env, to_run=not sql
        )
        if sql:
            return _print_sql(stored.tasks(), datasources)
        checked = _run_stored(stored, samples)

    for failure in dict.fromkeys(filter(None, (each.outcome.failure for each in checked))):
        complain(failure)
    if any(each.outcome.is_unreachable for each in checked):
        used = [it for each in checked for it in (each.task.connection, *each.task.sources.values())]
        lacking = [each.name for each in used if not datasources.settings_for(each)]
        for name in datasources.unused_by(used) if lacking else ():
            note(f"no suite here uses the datasource for {name}")
    tried = [each.outcome for each in checked if each.task.checks]
    if tried and all(outcome.is_unreachable for outcome in tried):
        return CANNOT_RUN
    PRINTERS[chosen](checked, fail_on)
    status = worst(each.outcome.status for each in checked)
    return INVALID if status == "not_run" or reaches(status, fail_on) else 0


def _read(path: Path, env: str | None, base: str | None) -> "list[LocalSuite] | None":
    from trueup.services.local_tasks import local_suites

    try:
        with progress_bar() as progress:
            suites = local_suites(path, env, base, progress)
    except Refused as refusal:
        print_problems(refusal.problems, err=True)
        return None
    if names := [each.task.name for each in suites if each.is_ephemeral]:
        echo(
            f"note: {count(len(names), 'suite')} left out ({ONLY_DBT_CAN_TEST}): {', '.join(names)}", err=True
        )
        if len(names) == len(suites) and not base:
            raise CannotRun(f"{path} gives no other suite")
    return [each for each in suites if not each.is_ephemeral]


def _run_files(local: "list[LocalSuite]", datasources: Datasources, samples: int) -> "list[Checked]":
    from trueup.cli.local_checks import running
    from trueup.cli.verdicts import Checked

    outcomes = {}
    with running([each.task for each in local], datasources, samples) as ended, progress_bar() as progress:
        progress("Checking", 0, len(local))
        for position, outcome in ended:
            outcomes[position] = outcome
            progress("Checking", len(outcomes), len(local))
    return [Checked(each.task, outcomes[position], each) for position, each in enumerate(local)]


def _run_stored(stored: "StoredSuites", samples: int) -> "list[Checked]":
    from trueup.cli.verdicts import Checked

    checked = []
    with progress_bar() as progress:
        progress("Checking", 0, len(stored))
        for task, outcome in stored.run(samples):
            checked.append(Checked(task, outcome))
            progress("Checking", len(checked), len(stored))
    return sorted(checked, key=lambda each: (each.task.name, each.task.connection.env))


def _print_sql(tasks: "Iterable[Task]", datasources: Datasources) -> int:
    from trueup.runs import engines
    from trueup.runs.statements import statements_of

    engines.require_extra("checks", "sqlglot")
    for task in tasks:
        # With no datasource, a connection's type is nearly always the scheme of its URLs.
        served = datasources.for_connections([task.connection])
        scheme = {"unity_catalog": "databricks"}.get(task.connection.type, task.connection.type)
        adapter = (
            engines.adapter_for(served[0].url)
            if served
            else engines.ADAPTERS.get(scheme, engines.ADAPTERS[""])
        )
        for remark, statement in statements_of(task, adapter.dialect):
            click.echo(f"-- {plain(task.name)}: {plain(remark)}")
            click.echo(f"{plain_lines(statement)};\n" if statement else "")
    return 0
