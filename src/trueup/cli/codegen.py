"""`trueup codegen`."""

from pathlib import Path

import click

from trueup.cli.documents import write_file
from trueup.cli.options import FILE, option
from trueup.cli.output import DRIFT, echo
from trueup.contracts.platform.codegen import TARGETS, generate
from trueup.documents.escaping import escaped_json
from trueup.documents.problems import Refused
from trueup.documents.reading import Document, load, read_document


@click.command()
@click.argument("file", type=FILE)
@option("--target", of="codegen", type=click.Choice(TARGETS), required=True)
@option("-o", "--output", of="codegen", type=FILE, help="[default: stdout]")
@option("--check", of="codegen", is_flag=True, help="Write nothing, and exit 2 if --output is stale.")
def codegen(file: Path, target: str, output: Path | None, check: bool) -> int | None:
    """Generate code from the PlatformContract in FILE."""
    from trueup.contracts.platform.document import read_platform

    if check and not output:
        raise click.UsageError("--check needs -o, the file to compare with")
    if output and output.exists() and output.samefile(file):
        raise click.UsageError("-o names the contract itself, which would be overwritten")
    code = generate(read_platform(document_at(file, "PlatformContract")), target).encode()
    if target in ("jsonschema", "openapi"):
        code = escaped_json(code)
    if output is None:
        click.echo(code, nl=False)
    # git may check a file out with CRLF, and that does not make it stale.
    elif output.is_file() and output.read_bytes().replace(b"\r\n", b"\n") == code:
        echo(f"{output} is up to date.", err=True)
    elif check:
        state = "stale" if output.exists() else "missing"
        echo(f"{output} is {state}; run the same command without --check", err=True)
        return DRIFT
    else:
        write_file(output, code)
        echo(f"Wrote {output}.", err=True)
    return None


def document_at(path: Path, kind: str) -> Document:
    """Raises `Refused`, also for a document of another kind."""
    document = read_document(str(path), load(path))
    if document.data.get("kind") != kind:
        raise Refused(document.problem(("kind",), "document_shape_invalid", f"`kind` must be `{kind}` here"))
    return document
