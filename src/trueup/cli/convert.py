"""`trueup convert`."""

from pathlib import Path

import click

from trueup.cli.documents import is_json, json_text, put, yaml_text
from trueup.cli.options import FILE, json_option, option
from trueup.cli.output import count, echo, print_problems
from trueup.cli.overwriting import refuse_to_lose
from trueup.documents.reading import load, read_document


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@option(
    "-o",
    "--output",
    of="convert",
    type=FILE,
    help="Write here instead of to stdout. An existing YAML file keeps its comments.",
)
@json_option
def convert(file: Path, output: Path | None, as_json: bool) -> None:
    """Turn a Great Expectations suite into a suite document.

    FILE may come from version 0.18 or 1.x. What could not be carried is listed on stderr.
    """
    from trueup.suites.gx.converting import convert_suite, read_suite

    if output and output.exists() and output.samefile(file):
        raise click.UsageError("--output is FILE itself, and what cannot be carried would be lost")
    original = read_suite(str(file), load(file))
    conversion = convert_suite(original)
    document, in_json = conversion.document, is_json(output, as_json)
    if output:
        refuse_to_lose(output, document, lambda old: old["name"] == document["name"], in_json=in_json)
    text = json_text(document) if in_json else yaml_text(document, output)
    # Names make the document longer than the suite, which can take it past the limit.
    read_document(str(output or "the converted document"), text)
    put(text, output)
    print_problems(conversion.losses, "warning", err=True)
    carried, given = len(document["checks"]), len(original.data["expectations"])
    echo(f"Carried {carried:,} of {count(given, 'expectation')}.", err=True)
