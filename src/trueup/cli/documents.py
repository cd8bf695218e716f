"""Write a document to stdout, or to a file whose comments stay."""

import codecs
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from msgspec import json

from trueup.cli.output import warn
from trueup.documents.escaping import escaped_json, escaped_yaml
from trueup.documents.reading import decode, load


def is_json(output: Path | None, as_json: bool) -> bool:
    """A file's suffix decides, since that is how it will be read. --json is about stdout."""
    return output.suffix.lower() == ".json" if output else as_json


def json_text(document: dict[str, Any]) -> str:
    return f"{json.format(escaped_json(json.encode(document))).decode()}\n"


def yaml_text(document: dict[str, Any], onto: Path | None) -> str:
    from trueup.documents.writing import update_yaml
    from trueup.documents.yaml_comments import comments_lost

    content = load(onto) if onto and onto.is_file() else b""
    as_saved = "\ufeff" * content.startswith(codecs.BOM_UTF8) + decode(str(onto), content)
    text = update_yaml(as_saved, document, str(onto))
    for line, comment in comments_lost(as_saved, text) if "#" in as_saved else ():
        warn(f"{onto}:{line}: this comment goes with what it was about: {comment}")
    return text if onto else escaped_yaml(text)


def put(text: str, output: Path | None) -> None:
    if output:
        write_file(output, text.encode())
    else:
        click.echo(text, nl=False)


def write_file(file: Path, content: bytes) -> None:
    """A file that is there keeps its content if the new one cannot be written whole."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.is_file():
        file.write_bytes(content)
        return
    real = file.resolve()
    with TemporaryDirectory(prefix=".trueup-", dir=real.parent) as folder:
        draft = Path(folder, real.name)
        draft.write_bytes(content)
        shutil.copymode(real, draft)
        draft.replace(real)
