"""Write a document to stdout, or to a file whose comments stay."""

import codecs
from pathlib import Path
from typing import Any

import click
from msgspec import json

from trueup.documents.reading import decode, load


def is_json(output: Path | None, as_json: bool) -> bool:
    """A file is read by its name, so that decides; --json is about stdout."""
    return output.suffix.lower() == ".json" if output else as_json


def json_text(document: dict[str, Any]) -> str:
    return f"{json.format(json.encode(document)).decode()}\n"


def yaml_text(document: dict[str, Any], onto: Path | None) -> str:
    from trueup.documents.writing import update_yaml

    content = load(onto) if onto and onto.is_file() else b""
    as_saved = "\ufeff" * content.startswith(codecs.BOM_UTF8) + decode(str(onto), content)
    return update_yaml(as_saved, document, str(onto))


def put(text: str, output: Path | None) -> None:
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8", newline="")
    else:
        click.echo(text, nl=False)
