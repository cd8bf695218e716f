"""`trueup export`."""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import click
from msgspec import json

from trueup.batches import batched
from trueup.cli.documents import is_json, json_text, put, yaml_text
from trueup.cli.options import Call, json_option, option, suite_in_env, with_workspace
from trueup.cli.output import count, echo, progress_bar
from trueup.errors import CannotRun
from trueup.planning.manifest import MANIFEST_PATH
from trueup.suites.envs import DEFAULT_ENVS


@click.command()
@click.argument("suite", required=False)
@option(
    "-o",
    "--output",
    of="export",
    type=click.Path(dir_okay=False, path_type=Path),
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
@json_option
@with_workspace
def export(
    call: Call,
    suite: str | None,
    output: Path | None,
    format_: str | None,
    folder: Path | None,
    env: str | None,
    as_json: bool,
) -> None:
    """Print SUITE, by id or name, as a document."""
    from trueup.services import suite_documents

    if folder and not suite:
        if output or format_ not in (None, "yaml"):
            raise click.UsageError("--all writes YAML files of its own, so it takes no --output or --format")
        _export_all(call, folder, env)
        return
    if folder or not suite:
        raise click.UsageError("give either a SUITE or --all DIR")
    [exported] = call(suite_documents.export, suites_named=[suite_in_env(call, suite, env)])
    if format_ == "gx":
        put(json_text(_for_great_expectations(exported.document, exported.suite.id)), output)
    elif format_ == "json" or (format_ is None and is_json(output, as_json)):
        put(json_text(exported.document), output)
    else:
        put(yaml_text(exported.document, output), output)


def _for_great_expectations(document: dict[str, Any], suite_id: str) -> dict[str, Any]:
    from trueup.suites.gx.exporting import export_suite

    exported = export_suite(document, suite_id)
    for check in exported.left_out:
        echo(f"left out ({check.reason}): {check.name}", err=True)
    return exported.suite


def _export_all(call: Call, folder: Path, env: str | None) -> None:
    """A folder for each connection, so that only a suite with a target needs a binding of its own."""
    from trueup.documents.writing import to_yaml
    from trueup.services import suite_documents, suites

    if (folder / MANIFEST_PATH).exists():
        raise CannotRun(
            f"{folder / MANIFEST_PATH} exists, and would be overwritten; export to another folder"
        )
    listed = [suite for suite in call(suites.list_suites) if not suite.derived and env in (None, suite.env)]
    if len(envs := sorted({suite.env or "" for suite in listed})) > 1:
        raise CannotRun(
            f"the suites are in several envs ({', '.join(envs)}), and a source feeds one; add --env"
        )

    taken = {path.relative_to(folder).as_posix().lower() for path in folder.glob("suites/**/*")}
    folders: dict[str, str] = {}
    connections: dict[tuple[str, str], str] = {}
    with_targets: list[dict[str, Any]] = []
    done = 0
    with progress_bar() as progress:
        for chunk in batched(listed):
            progress("Exporting", done, len(listed))
            done += len(chunk)
            for exported in call(suite_documents.export, suites_named=[suite.id for suite in chunk]):
                connections |= {(each.name, each.env): each.type for each in exported.connections}
                name = exported.suite.connection or ""
                folders[name] = folders.get(name) or _unused(f"suites/{_slug(name)}", "", taken)
                file = folder / _unused(f"{folders[name]}/{_slug(exported.suite.name)}", ".yaml", taken)
                put(to_yaml(exported.document), file)
                if target := exported.suite.target:
                    path = f"/{file.relative_to(folder).as_posix()}"
                    with_targets.append({"path": path, "connection": name, "target": target})
    used = sorted({*envs, *(its_env for _, its_env in connections)})
    manifest: dict[str, Any] = {} if set(used) <= set(DEFAULT_ENVS) else {"envs": dict.fromkeys(used)}
    manifest |= {
        "connections": [
            {"name": n, "env": e, "type": type_} for (n, e), type_ in sorted(connections.items())
        ],
        "suites": with_targets
        + [{"path": f"/{path}/", "connection": name} for name, path in sorted(folders.items())],
    }
    manifest["suites"] = json.decode(json.encode(manifest["suites"]).replace(b"${", b"$${"))  # no variables
    put(to_yaml(manifest), folder / MANIFEST_PATH)

    for (name, _), times in Counter((suite.name, suite.connection_id) for suite in listed).items():
        if times > 1:
            echo(
                f"warning: {times} suites on one connection are called `{name}`; rename them before a sync",
                err=True,
            )
    adopt = f"trueup sync {shlex.quote(str(folder))} --env {(envs or ['dev'])[0]}"
    echo(f"Wrote {count(len(listed), 'suite')}. To adopt them: {adopt}")


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())[:60].strip("-") or "unnamed"


def _unused(stem: str, suffix: str, taken: set[str]) -> str:
    path, number = f"{stem}{suffix}", 1
    while path in taken:
        number += 1
        path = f"{stem}-{number}{suffix}"
    taken.add(path)
    return path
