"""`trueup convert`."""

from pathlib import Path

import click
from msgspec import json

from trueup.cli.options import json_option, option
from trueup.cli.output import count, echo, print_problems
from trueup.cli.suites import submission
from trueup.documents.reading import decode, load, read_document


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here instead of to stdout. An existing YAML file keeps its comments.",
)
@json_option
def convert(file: Path, output: Path | None, as_json: bool) -> None:
    """Turn a Great Expectations suite into a suite document.

    FILE may come from version 0.18 or 1.x. What could not be carried is listed on stderr.
    """
    from trueup.documents.writing import update_yaml
    from trueup.suites.gx.converting import convert_suite

    if output and output.exists() and output.samefile(file):
        raise click.UsageError("--output is FILE itself, and what cannot be carried would be lost")
    original = read_document(str(file), submission(file).text or "")
    conversion = convert_suite(original)
    if as_json or (output and output.suffix.lower() == ".json"):
        text = f"{json.format(json.encode(conversion.document)).decode()}\n"
    else:
        existing = decode(str(output), load(output)) if output and output.is_file() else ""
        text = update_yaml(existing, conversion.document, str(output))
    # Names make the document longer than the suite, which can take it past the limit.
    read_document(str(output or "the converted document"), text)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8", newline="")
    else:
        click.echo(text, nl=False)
    print_problems(conversion.losses, "warning", err=True)
    carried, given = len(conversion.document["checks"]), len(original.data["expectations"])
    echo(f"Carried {carried:,} of {count(given, 'expectation')}.", err=True)
