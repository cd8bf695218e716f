"""Build data from libyaml's event stream, with JSON's rules for plain values.

Events, unlike libyaml's composer, cannot overflow the stack, and they let us refuse anchors, tags and
repeated keys where they stand. Lines are not recorded while building: only a problem needs one, and
`locate` reads the text again for it.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    Event,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.scanner import ScannerError

from trueup.documents.problems import Location

MAX_DEPTH = 32
MAX_DIGITS = 4300

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
NOT_FINITE = "a number must be finite"
TOO_MANY_DIGITS = f"a whole number may have at most {MAX_DIGITS:,} digits"
HOLDS_NUL = "text may not hold the NUL character"

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", "")),
}
_NUMBER_STARTS = frozenset("0123456789+-.")
_NUMBER = re.compile(
    r"[-+]?(?:(?P<whole>0|[1-9][0-9]*)|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
).fullmatch
# Most numbers in documents are small and whole, and a look-up is far quicker than the regex.
_KNOWN_VALUES = _WORDS | {str(number): number for number in range(101)}


class Unsupported(Exception):
    """Well-formed YAML that a document may not use."""

    def __init__(self, event: Any, reason: str) -> None:
        self.line: int = event.start_mark.line + 1
        self.column: int = event.start_mark.column + 1
        self.reason = reason


def events(text: str) -> Iterator[Any]:
    return iter(CParser(text).get_event, None)


def build(text: str) -> Any:
    """The data of the text's one non-empty document, or None if it has none."""
    try:
        return _build(text)
    except ScannerError as error:
        # Reading ahead through brackets, libyaml can reach its own, higher limit before we reach ours.
        if "nesting depth" in str(error.problem):
            raise Unsupported(Event(error.problem_mark), TOO_DEEP) from None
        raise


def _build(text: str) -> Any:
    documents: list[Any] = []
    parents: list[Any] = []
    parent: Any = documents
    key: str | None = None
    value: Any
    next_event: Callable[[], Any] = CParser(text).get_event
    may_have_anchor_or_tag = "&" in text or "!" in text
    while event := next_event():
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            if event.style:
                if "\0" in value:
                    raise Unsupported(event, HOLDS_NUL)
            elif value in _KNOWN_VALUES:
                value = _KNOWN_VALUES[value]
            elif value[0] in _NUMBER_STARTS:
                value = _number_or_text(event)
        elif kind is MappingStartEvent:
            value = {}
        elif kind is SequenceStartEvent:
            value = []
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            parent = parents.pop()
            continue
        elif kind is AliasEvent:
            raise Unsupported(event, "aliases (*name) are not supported; write the value out, or quote it")
        else:
            continue

        if may_have_anchor_or_tag and (event.anchor or event.tag):
            what = "anchors (&name)" if event.anchor else "tags (!name)"
            raise Unsupported(event, f"{what} are not supported; remove it, or quote the value")
        if key is not None:
            parent[key] = value
            key = None
        elif type(parent) is dict:
            if type(value) is not str or value in parent or value == "<<":
                _check_key(event, value, parent)
            key = value
        elif parent is not documents:
            parent.append(value)
        elif value is not None:
            if documents:
                raise Unsupported(event, "a file holds one document, and a second one starts here")
            documents.append(value)

        if kind is not ScalarEvent:
            if len(parents) == MAX_DEPTH:
                raise Unsupported(event, TOO_DEEP)
            parents.append(parent)
            parent = value
    return documents[0] if documents else None


def _number_or_text(event: Any) -> int | float | str:
    text: str = event.value
    if not (match := _NUMBER(text)):
        return text
    if digits := match["whole"]:
        if len(digits) > MAX_DIGITS:
            raise Unsupported(event, TOO_MANY_DIGITS)
        return int(text)
    if math.isinf(number := float(text)):
        raise Unsupported(event, f"{NOT_FINITE}; quote it if it is text")
    return number


def _check_key(event: Any, key: Any, mapping: dict[str, Any]) -> None:
    if isinstance(key, dict | list):
        raise Unsupported(event, "a key must be text; quote a value that starts with { or [")
    if not isinstance(key, str):
        raise Unsupported(event, "a key must be text; quote it")
    if key in mapping:
        raise Unsupported(event, f"the key `{key[:80]}` is repeated")
    if not event.style:
        raise Unsupported(event, "merge keys (<<) are not supported; write the values out")


def locate(text: str) -> Iterator[tuple[Location, int, str | None]]:
    """Each value's location, its line (its key's, in a mapping) and, for a scalar, its text as written."""
    open_values: list[tuple[Location, bool]] = []
    item_counts: list[int] = []
    key: Any = None
    for event in events(text):
        kind = type(event)
        if kind is MappingEndEvent or kind is SequenceEndEvent:
            open_values.pop()
            item_counts.pop()
        elif kind is DocumentStartEvent:
            key = None
        elif kind in (ScalarEvent, AliasEvent, MappingStartEvent, SequenceStartEvent):
            location: Location = ()
            if open_values:
                location, in_mapping = open_values[-1]
                if in_mapping and key is None:
                    key = event
                    continue
                location += (getattr(key, "value", "") if in_mapping else item_counts[-1],)
                item_counts[-1] += 1
            yield location, (key or event).start_mark.line + 1, getattr(event, "value", None)
            key = None
            if len(open_values) > MAX_DEPTH:
                return  # such a text is refused here, and going on would cost its depth for every value
            if kind is MappingStartEvent or kind is SequenceStartEvent:
                open_values.append((location, kind is MappingStartEvent))
                item_counts.append(0)
