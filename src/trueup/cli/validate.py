"""`trueup validate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from trueup.cli.annotations import annotation
from trueup.cli.options import FILE, Call, chosen_format, json_option, option, with_workspace
from trueup.cli.output import INVALID, count, echo, plain, print_json, print_problems, progress_bar
from trueup.documents.problems import Problem, Refused
from trueup.services.errors import Invalid

if TYPE_CHECKING:
    from trueup.services.consequences import Consequences
    from trueup.services.offline_pass import Validation


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@option("--base", metavar="REF", help="Judge the change from this commit as one step, and say what it does.")
@option(
    "--config",
    of="validate",
    type=FILE,
    help="Check a daemon's configuration file instead. Its secrets need not be at hand.",
)
@option(
    "--format",
    "format_",
    of="validate",
    type=click.Choice(["text", "github", "json"]),
    default="text",
    help="github prints annotations.",
)
@option(
    "--connection", of="validate", help="Judge one suite as an import onto this connection of the workspace."
)
@option("--env", help="The env of --connection, if its name is in several.")
@json_option
@with_workspace
def validate(
    call: Call,
    paths: tuple[Path, ...],
    base: str | None,
    config: Path | None,
    format_: str,
    connection: str | None,
    env: str | None,
    as_json: bool,
) -> int:
    """Find every problem in files or folders, with no workspace."""
    from trueup.services.validation import validate_paths

    if config:
        if paths or base or connection:
            raise click.UsageError("--config goes without PATHS, --base and --connection")
        result = _of_a_configuration(config)
    elif connection:
        if len(paths) != 1 or base:
            raise click.UsageError("--connection goes with one FILE, and without --base")
        result = _on_connection(call, paths[0], connection, env)
    else:
        with progress_bar() as progress:
            result = validate_paths(paths or [Path()], base, progress)

    chosen = chosen_format(format_, as_json)
    if chosen == "json":
        print_json(result)
        return 0 if result.valid else INVALID
    for level, problems in (("warning", result.warnings), ("error", result.problems)):
        if chosen == "github":
            click.echo("".join(f"{plain(annotation(problem, level))}\n" for problem in problems), nl=False)
        else:
            print_problems(problems, level)
    # Beside an error, "The change creates and deletes nothing" would read as reassurance.
    if result.changes and (result.valid or any(result.changes)):
        _print_consequences(result.changes, annotations=chosen == "github")
    scope = config or f"{count(result.document_count, 'document')}, {count(result.check_count, 'check')}"
    if result.valid:
        echo(f"valid: {scope}", fg="green")
        return 0
    echo(f"invalid: {count(len(result.problems), 'problem')} in {scope}", fg="red")
    return INVALID


def _print_consequences(changes: "list[Consequences]", *, annotations: bool) -> None:
    from trueup.cli.consequences import passages

    for level, lines in passages(changes):
        text = "\n".join(map(plain, lines))
        click.echo(annotation(Problem(code="trueup", message=text), level) if annotations else text)


def _of_a_configuration(file: Path) -> "Validation":
    from trueup.config.checking import problems_in, warnings_in
    from trueup.services.offline_pass import Validation

    problems = problems_in(file)
    return Validation(not problems, 1, 0, problems, [] if problems else warnings_in(file))


def _on_connection(call: Call, file: Path, connection: str, env: str | None) -> "Validation":
    from trueup.cli.suites import submission
    from trueup.services import suite_documents
    from trueup.services.offline_pass import Validation

    try:
        return call(suite_documents.validate, submitted=submission(file), connection=connection, env=env)
    except (Invalid, Refused) as error:
        return Validation(False, 1, 0, list(error.problems))
