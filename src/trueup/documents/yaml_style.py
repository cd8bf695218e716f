"""Have ruamel.yaml spell data so that it reads back the same here, under YAML 1.1 and under YAML 1.2."""

import io
import json
import re
from functools import cache, partial
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.events import (
    DocumentEndEvent,
    DocumentStartEvent,
    Event,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
    StreamStartEvent,
)
from ruamel.yaml.resolver import BaseResolver

_NEVER_FOLD = 2**30
_QUOTES = ('"', "'")
_UNTAGGED = True, True, True
_MAPPING_START = {flow: MappingStartEvent(None, None, True, flow_style=flow) for flow in (False, True)}
_LIST_START = {flow: SequenceStartEvent(None, None, True, flow_style=flow) for flow in (False, True)}
_MAPPING_END, _LIST_END = MappingEndEvent(), SequenceEndEvent()
_WORDS = frozenset(["", "~", "null", "true", "false", "yes", "no", "y", "n", "on", "off", "=", "<<"])
# Numbers, dates and times of every YAML version. Quoting a little more than that does no harm.
_NUMBER_LIKE = re.compile(r"[-+.0-9_][-+.0-9_:a-fotxz \t]*|[-+]?\.(?:inf|nan)").fullmatch
# What a block cannot hold: control characters, line ends to YAML 1.1 but not to 1.2, and lines of only a tab
# and blank last lines, which it would lose to an editor.
_FRAGILE = re.compile(
    "[\0-\b\v-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?:\\A|\n)\n\\Z|(?m:^ *\t\\s*$)"
).search


class _Writer(YAML):
    def official_plug_ins(self) -> list[str]:
        """The library would search its folder for them once for each document."""
        return []


def block(data: Any) -> str:
    """Whole lines, with one key or item on each."""
    return _dump(_events(data, False))


def inline(value: Any, quote: str | None = None) -> str:
    """One line that can stand anywhere, inside brackets too."""
    can_be_quoted = quote in _QUOTES and isinstance(value, str) and "\n" not in value and not _FRAGILE(value)
    events = [_text(value, True, quote)] if can_be_quoted else _events(value, True)
    return _dump([_LIST_START[True], *events, _LIST_END]).rstrip("\n")[1:-1]


def _dump(events: list[Event], *, pure: bool = False) -> str:
    writer, text = _Writer(typ="safe", pure=pure), io.StringIO()
    writer.width, writer.brace_single_entry_mapping_in_flow_sequence = _NEVER_FOLD, True
    writer.emit(
        [StreamStartEvent(), DocumentStartEvent(), *events, DocumentEndEvent(), StreamEndEvent()], text
    )
    # The C emitter escapes emoji and all else past U+FFFF. The slow one keeps them readable.
    return _dump(events, pure=True) if "\\U" in text.getvalue() and not pure else text.getvalue()


def _events(data: Any, flow: bool) -> list[Event]:
    """The emitter's events for the data. The library's way, through nodes, takes five times as long."""
    events: list[Event] = []
    text = cache(partial(_text, flow=flow))  # keys repeat

    def add(value: Any) -> None:
        if isinstance(value, str):
            events.append(text(value))
        elif isinstance(value, dict):
            events.append(_MAPPING_START[flow])
            for key, member in value.items():
                add(key)
                add(member)
            events.append(_MAPPING_END)
        elif isinstance(value, list | tuple):
            events.append(_LIST_START[flow])
            for item in value:
                add(item)
            events.append(_LIST_END)
        else:
            events.append(ScalarEvent(None, None, _UNTAGGED, _spelled(value)))

    add(data)
    return events


def _text(text: str, flow: bool, quote: str | None = None) -> Event:
    tag = None if text else BaseResolver.DEFAULT_SCALAR_TAG  # the slow emitter asks for that of empty text
    return ScalarEvent(None, tag, _UNTAGGED, text, style=quote or _style(text, flow))


def _spelled(value: float | None) -> str:
    text = json.dumps(value)
    # YAML 1.1 reads 1e+23 as text.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def _style(text: str, flow: bool) -> str | None:
    lowered = text.lower()
    if lowered in _WORDS or _NUMBER_LIKE(lowered) or _FRAGILE(text):
        return '"'
    if "\n" in text:
        return '"' if flow or text[0].isspace() else "|"
    # Inside brackets, YAML 1.2 lets these stand unquoted where 1.1 does not.
    return "'" if flow and ("?" in text or ":" in text) else None
