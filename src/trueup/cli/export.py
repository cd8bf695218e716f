"""`trueup export`."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from trueup.batches import batched
from trueup.cli.documents import is_json, json_text, put, yaml_text
from trueup.cli.options import (
    FILE,
    Call,
    json_option,
    option,
    suite_in_env,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import count, echo, progress_bar, warn
from trueup.cli.overwriting import is_file_of, refuse_to_lose
from trueup.errors import CannotRun
from trueup.planning.manifest import MANIFEST_PATH


@click.command()
@click.argument("suite", required=False)
@option(
    "-o",
    "--output",
    of="export",
    type=FILE,
    help="An existing YAML file keeps its comments.",
)
@option(
    "--format",
    "format_",
    of="export",
    type=click.Choice(["yaml", "json", "gx"]),
    help="gx is a suite for Great Expectations.  [default: by the name of --output, or yaml]",
)
@option(
    "--all",
    "folder",
    of="export",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write every suite, and a manifest, to this folder.",
)
@option("--env", help="The env of SUITE or of --all, if the workspace has several.")
@team_option("export", "With --all, only this team's")
@json_option
@with_workspace
def export(
    call: Call,
    suite: str | None,
    output: Path | None,
    format_: str | None,
    folder: Path | None,
    env: str | None,
    team: str | None,
    as_json: bool,
) -> None:
    """Print SUITE, by id or name, as a document."""
    from trueup.services import suite_documents, suites

    if folder and not suite:
        if output or format_ not in (None, "yaml"):
            raise click.UsageError("--all writes YAML files of its own, so it takes no --output or --format")
        _export_all(call, folder, env, team)
        return
    if folder or not suite:
        raise click.UsageError("give either a SUITE or --all DIR")
    if was_typed("team"):
        raise click.UsageError("--team goes with --all")
    [exported] = call(suite_documents.export, suites_named=[suite_in_env(call, suite, env)])
    document = exported.document
    if format_ == "gx":
        document = _for_great_expectations(document, exported.suite.id)
    in_json = format_ != "yaml" if format_ else is_json(output, as_json)
    if output:
        refuse_to_lose(
            output,
            document,
            lambda old: is_file_of(exported, output, old, call(suites.list_suites)),
            in_json=in_json,
        )
    put(json_text(document) if in_json else yaml_text(document, output), output)


def _for_great_expectations(document: dict[str, Any], suite_id: str) -> dict[str, Any]:
    from trueup.suites.gx.exporting import export_suite

    exported = export_suite(document, suite_id)
    for check in exported.left_out:
        echo(f"left out ({check.reason}): {check.name}", err=True)
    return exported.suite


def _export_all(call: Call, folder: Path, env: str | None, team: str | None) -> None:
    from trueup.planning.suite_layout import BoundSuite, repository_files
    from trueup.services import suite_documents, suites

    if (folder / MANIFEST_PATH).exists():
        raise CannotRun(
            f"{folder / MANIFEST_PATH} exists, and would be overwritten; export to another folder"
        )
    stored = call(suites.list_suites, team=team)
    listed = [suite for suite in stored if not suite.derived and env in (None, suite.env)]
    if len(envs := sorted({suite.env or "" for suite in listed})) > 1:
        raise CannotRun(
            f"the suites are in several envs ({', '.join(envs)}), and a source feeds one; add --env"
        )

    def bound_suites(progress: Callable[[str, int, int], None]) -> Iterator[BoundSuite]:
        done = 0
        for chunk in batched(listed):
            progress("Exporting", done, len(listed))
            done += len(chunk)
            for each in call(suite_documents.export, suites_named=[suite.id for suite in chunk]):
                name, its_env = each.suite.connection or "", each.suite.env or ""
                yield BoundSuite(
                    each.document, name, its_env, each.connections, {"target": each.suite.target}
                )

    existing = [path.relative_to(folder).as_posix() for path in folder.glob("suites/**/*")]
    with progress_bar() as progress:
        for path, text in repository_files(bound_suites(progress), existing):
            put(text, folder / path)

    for (name, _), times in Counter((suite.name, suite.connection_id) for suite in listed).items():
        if times > 1:
            warn(f"{times} suites on one connection are called `{name}`; rename them before a sync")
    adopt = f"trueup sync {shlex.quote(str(folder))} --env {(envs or ['dev'])[0]}"
    echo(f"Wrote {count(len(listed), 'suite')}. To adopt them: {adopt}")
