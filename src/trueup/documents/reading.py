"""Read a YAML or JSON file into plain data that can say where each part of it came from."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from trueup.documents import json_lines, yaml_events
from trueup.documents.json_values import HALF_A_PAIR, first_forbidden, without_repeats
from trueup.documents.problems import Location, Problem, Refused, spell
from trueup.documents.syntax_hints import json_fault, known_slip

MAX_CHARACTERS = 1_000_000
# The most that MAX_CHARACTERS can take in UTF-8, with a BOM: a bigger file is refused unread.
MAX_BYTES = 4 * MAX_CHARACTERS + 3
TOO_LONG = f"longer than the limit of {MAX_CHARACTERS:,} characters"
UNREADABLE = "document_unreadable"

_BLANK_LINE_WITH_TAB = re.compile(r"^ *\t[ \t]*$", re.MULTILINE)


class NotAMapping(Refused):
    """The file is well-formed, but empty, a list or a single value."""


class Empty(NotAMapping):
    """The file has no value at all, as when it holds only comments."""


@dataclass
class Document:
    path: str
    data: dict[str, Any]
    text: str = ""  # empty when the data came from no file
    is_json: bool = field(default=False, kw_only=True)

    def problem(self, at: Location, code: str, message: str, check_name: str | None = None) -> Problem:
        return Problem(
            path=self.path,
            line=self.line_of(at),
            location=spell(at),
            check_name=check_name,
            code=code,
            message=message,
        )

    def line_of(self, at: Location) -> int | None:
        """The line of `at`, or of the nearest thing around it when it is missing."""
        while at and at not in self._places:
            at = at[:-1]
        return self._places.get(at, (None, None))[0]

    def written(self, at: Location) -> str | None:
        """A scalar as the file spells it: `1.10` where the data holds 1.1."""
        return self._places.get(at, (None, None))[1]

    def locate(self) -> Iterator[tuple[Location, int, str | None]]:
        return (
            json_lines.locate(self.text, yaml_events.MAX_DEPTH)
            if self.is_json
            else yaml_events.locate(self.text)
        )

    @cached_property
    def _places(self) -> dict[Location, tuple[int | None, str | None]]:
        places: dict[Location, tuple[int | None, str | None]] = {}
        for location, line, scalar in self.locate():
            places.setdefault(location, (line, scalar))
        return places


def read_document(
    path: str, content: bytes | str, build: Callable[[str], Any] = yaml_events.build
) -> Document:
    """Parse a file: as JSON if its name ends in `.json`, else as the YAML of `build`. Raises `Refused`."""
    text = decode(path, content) if isinstance(content, bytes) else content.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_CHARACTERS:
        raise Refused(Problem(path=path, code="limit_exceeded", message=TOO_LONG))
    if path.lower().endswith(".json"):
        return document_from(_parse_json(path, text), path, text)
    if "\t" in text:
        text = _BLANK_LINE_WITH_TAB.sub("", text)
    return _as_document(_parse_yaml(path, text, build), path, text)


def document_from(data: Any, path: str = "", text: str = "") -> Document:
    """Hold data that was parsed as JSON to the limits of a file. Raises `Refused`."""
    document = _as_document(data, path, text)
    document.is_json = True
    if forbidden := first_forbidden(data, yaml_events.MAX_DEPTH):
        at, reason = forbidden
        raise Refused(document.problem(at, UNREADABLE, reason))
    return document


def read_long_json(path: str, content: bytes) -> Any:
    """Another tool's output, which may be longer than a document and may hold NaN. Raises `Refused`."""
    try:
        return json.loads(decode(path, content), parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        line, reason, _ = json_fault(error)
    except (ValueError, RecursionError):
        line, reason = None, "not valid JSON: it is nested too deeply, or a number is too long"
    raise _unreadable(path, line, reason)


def load(file: Path) -> bytes:
    """The content of a file that may be as long as a document. Raises `Refused`."""
    with file.open("rb") as opened:
        content = opened.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Refused(Problem(path=str(file), code="limit_exceeded", message=TOO_LONG))
    return content


def decode(path: str, content: bytes) -> str:
    """A file's text. Raises `Refused`."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise _unreadable(path, line, "not UTF-8 text; save the file as UTF-8") from None


def _as_document(data: Any, path: str, text: str) -> Document:
    if data is None:
        raise Empty(*_unreadable(path, 1, "the document is empty").problems)
    if not isinstance(data, dict):
        found = "a list" if isinstance(data, list) else "a single value"
        reason = f"a document is a mapping of fields, and this is {found}"
        raise NotAMapping(*_unreadable(path, 1, reason).problems)
    return Document(path, data, text)


def _parse_yaml(path: str, text: str, build: Callable[[str], Any]) -> Any:
    try:
        return build(text)
    except yaml_events.Unsupported as error:
        raise _unreadable(path, error.line, error.reason, error.column) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        reason = yaml_events.HOLDS_NUL if error.character == 0 else "control characters are not allowed"
        raise _unreadable(path, line, reason) from None
    except UnicodeError:
        raise _unreadable(path, None, HALF_A_PAIR) from None


def _syntax_error(path: str, text: str, error: yaml.MarkedYAMLError) -> Refused:
    if slip := known_slip(text):
        return _unreadable(path, *slip)
    mark, opened = error.problem_mark, error.context_mark
    assert mark is not None
    reason = f"not valid YAML: {error.problem}"
    if "\t" in text[mark.index : mark.index + 1]:
        reason = "not valid YAML: a tab is used to indent; use spaces"
    elif "escape" in reason or "hexdecimal" in reason:
        reason += "; a backslash stays as it is inside 'single quotes'"
    elif opened is not None and opened.line != mark.line:
        reason += f" {error.context} that starts on line {opened.line + 1}"
    return _unreadable(path, mark.line + 1, reason, mark.column + 1)


def _parse_json(path: str, text: str) -> Any:
    if not text.strip():
        return None
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise _unreadable(path, *json_fault(error)) from None
    except (ValueError, RecursionError):
        raise _unreadable(path, *json_lines.first_fault(text, yaml_events.MAX_DEPTH)) from None


def _unreadable(path: str, line: int | None, reason: str, column: int | None = None) -> Refused:
    return Refused(Problem(path=path, line=line, column=column, code=UNREADABLE, message=reason))
