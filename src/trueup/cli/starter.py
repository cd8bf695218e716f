"""`trueup init` and `trueup schema`: what a new repository of suites starts from."""

import re
import shlex
from pathlib import Path

import click
from msgspec import json

from trueup.cli.options import option
from trueup.cli.output import echo
from trueup.errors import CannotRun
from trueup.planning.kinds import DOCUMENTS

_READERS = {spec.name: spec.reader for spec in DOCUMENTS.values()}
_TEMPLATE = Path(__file__).with_name("starter_files")
_GITLAB_PIPELINE = ".gitlab-ci.yml"
_GITLAB_INCLUDE = ".gitlab/trueup.yml"  # for a repository that has a pipeline already
_PACKAGE = b'TRUEUP_PACKAGE: "%s"'


def _package(_context: click.Context, _option: click.Parameter, package: str) -> str:
    """Each forge expands `$` in a variable, and to pip a bare name is somebody else's package."""
    if package and not ("/" in package and re.fullmatch(r"[\w.][\w.@:/+%#=&~-]*", package, re.ASCII)):
        raise click.BadParameter("give a wheel's URL or path, or git+https://HOST/trueup.git@TAG")
    if re.search(r"https?://[^/]*@", package):
        raise click.BadParameter("it would be committed, so leave its credentials out")
    return package


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@option(
    "--package", default="", metavar="URL", callback=_package, help="Where the CI jobs' pip finds trueup."
)
@option(
    "--schemas",
    of="init",
    metavar="DIR",
    type=click.Path(exists=True, path_type=Path),
    help="Write only a contract for each schema in DIR, or for one file.",
)
def init(folder: Path, package: str, schemas: Path | None) -> None:
    """Write a starter repository, with CI jobs, to FOLDER."""
    if schemas:
        from trueup.cli.schema_starter import write_contracts

        click.get_current_context().exit(write_contracts(folder, schemas))
    files = sorted(file for file in _TEMPLATE.rglob("*") if file.is_file())
    # A daemon would publish the sample to the registry that these came from.
    if any(file.is_file() for file in (folder / "contracts").rglob("*")):
        files = [file for file in files if not file.is_relative_to(_TEMPLATE / "contracts")]
    places = {file: folder / file.relative_to(_TEMPLATE) for file in files}
    if has_pipeline := (folder / _GITLAB_PIPELINE).exists():
        places[_TEMPLATE / _GITLAB_PIPELINE] = folder / _GITLAB_INCLUDE
    if existing := [str(place) for place in places.values() if place.exists()]:
        raise CannotRun(f"nothing was written, because it would overwrite {', '.join(existing)}")
    for file, place in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(file.read_bytes().replace(_PACKAGE % b"", _PACKAGE % package.encode()))
        echo(f"  + {place}")
    if has_pipeline:
        echo(f"Add `include: {_GITLAB_INCLUDE}` to your {_GITLAB_PIPELINE}.")
    if not package:
        echo("Before the CI jobs can run, fill in TRUEUP_PACKAGE in their file.")
    quoted = shlex.quote(str(folder))
    echo(f"Next: trueup validate {quoted} && trueup sync {quoted}")


@click.command()
@click.argument("kind", type=click.Choice([*_READERS, "manifest", "config"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a KIND of file, for an editor."""
    from trueup.planning import manifest_reading

    if kind == "config":
        from trueup.config.shape import ConfigShape
        from trueup.documents.shapes import editor_schema

        described = editor_schema(ConfigShape, "trueup configuration")
    else:
        described = manifest_reading.json_schema() if kind == "manifest" else _READERS[kind]().json_schema()
    click.echo(json.format(json.encode(described)))
