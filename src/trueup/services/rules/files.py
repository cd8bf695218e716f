"""A contract's rules and some records to try them on, from files."""

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import DecodeError, json

from trueup.contracts.in_place.ordering import advanced
from trueup.contracts.merging import overlaid
from trueup.contracts.records import Declared, decode_declared
from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.published import no_such_version
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import UNREADABLE, decode
from trueup.errors import CannotRun
from trueup.services.validation import read_alone


def rulebook_in(path: Path) -> Rulebook:
    """Raises `Refused` if the contract is not valid."""
    return Rulebook(_declared_in(path).contract)


def rulebook_since(path: Path, base: str) -> tuple[Rulebook, str]:
    """With the versions that the file had at that commit too; and the name of the latest of those."""
    now, earlier = _declared_in(path), _declared_in(path, base).contract
    if not earlier.versions:
        raise CannotRun(f"{path} has no version at {base}")
    contract = advanced(now.contract, earlier) if now.in_place else overlaid(now.contract, earlier)
    return Rulebook(contract), earlier.versions[-1].version


def _declared_in(path: Path, ref: str | None = None) -> Declared:
    reading, _ = read_alone(path, ref)
    for declaration in reading.declarations:
        if declaration.kind == "contract":
            return decode_declared(declaration.body)
    raise CannotRun(f"{path} is not a contract")


def edition_of(rulebook: Rulebook, name: str | None) -> Edition:
    version = rulebook.contract.version_meant(name)
    if version is None:
        raise CannotRun(no_such_version(rulebook.contract, name))
    try:
        return rulebook.edition(version)
    except Misfit as misfit:
        raise CannotRun(str(misfit)) from None


def read_records(name: str, file: BinaryIO) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record with its place. JSON Lines is read as it comes. Raises `Refused` at what is no record."""
    lines = enumerate(chain([file.readline().removeprefix(codecs.BOM_UTF8)], file), 1)
    is_first = True
    for number, line in lines:
        if not line.strip():
            continue
        try:
            value = json.decode(line)
        except (ValueError, RecursionError):
            # Only a first line can open one document that is spread over many.
            rest = b"".join(line for _, line in lines) if is_first else b""
            value = _document(name, number, line + rest)
        is_first = False
        if isinstance(value, dict):
            yield f"{name}:{number}", value
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield from ((f"{name}: record {index}", item) for index, item in enumerate(value, 1))
        else:
            raise _unreadable(name, number, "a record must be a JSON object")


def _document(name: str, first_line: int, content: bytes) -> Any:
    padded = b"\n" * (first_line - 1) + content.rstrip()
    text = decode(name, padded)
    try:
        return json.decode(text)
    except RecursionError:
        raise _unreadable(name, first_line, "the record is nested too deeply") from None
    except DecodeError as error:
        reason, _, offset = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = padded.count(b"\n", 0, int(offset[:-1]) if offset else None) + 1
        raise _unreadable(name, line, f"not valid JSON: {reason}") from None


def _unreadable(name: str, line: int, message: str) -> Refused:
    return Refused(Problem(path=name, line=line, code=UNREADABLE, message=message))
