"""Spell data as YAML that reads back the same here, under YAML 1.1 and under YAML 1.2."""

import io
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.cyaml import CEmitter  # type: ignore[attr-defined]

_NEVER_FOLD = 2**30
_WORDS = frozenset(["", "~", "null", "true", "false", "yes", "no", "y", "n", "on", "off", "=", "<<"])
# Numbers, dates and times of every YAML version. Quoting a little more than that does no harm.
_NUMBER_LIKE = re.compile(r"[-+.0-9_][-+.0-9_:a-fotxz \t]*|[-+]?\.(?:inf|nan)").fullmatch
# Line ends to YAML 1.1 but not to 1.2, and blank last lines, which a block would lose to an editor.
_FRAGILE = re.compile("[\x85\u2028\u2029]|(?:\\A|\n)\n\\Z").search


def block(data: Any) -> str:
    """Whole lines, with one key or item on each."""
    return _emit(data, flow=False)


def inline(value: Any, quote: str | None = None) -> str:
    """One line that can stand anywhere, inside brackets too."""
    if quote and isinstance(value, str) and "\n" not in value and not _FRAGILE(value):
        return _emit_events([yaml.ScalarEvent(None, None, (True, True), value, style=quote)]).rstrip("\n")
    return _emit([value], flow=True).rstrip("\n")[1:-1]


def _emit(data: Any, flow: bool) -> str:
    return _emit_events(list(_events(data, flow)))


def _emit_events(events: list[yaml.Event]) -> str:
    text = _run(CEmitter, events)
    # libyaml escapes emoji and all else past U+FFFF. The slow emitter keeps them readable.
    return _run(yaml.emitter.Emitter, events) if "\\U" in text else text


def _run(emitter: Any, events: list[yaml.Event]) -> str:
    text = io.StringIO()
    emit = emitter(text, allow_unicode=True, width=_NEVER_FOLD).emit
    opening = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    for event in (*opening, *events, yaml.DocumentEndEvent(), yaml.StreamEndEvent()):
        emit(event)
    return text.getvalue()


def _events(value: Any, flow: bool) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=flow)
        for key, item in value.items():
            yield _scalar(key, flow)
            yield from _events(item, flow)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=flow)
        for item in value:
            yield from _events(item, flow)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value, flow)


def _scalar(value: Any, flow: bool) -> yaml.Event:
    if isinstance(value, str):
        return yaml.ScalarEvent(None, None, (True, True), value, style=_style(value, flow))
    return yaml.ScalarEvent(None, None, (True, True), _spelt(value))


def _style(text: str, flow: bool) -> str | None:
    lowered = text.lower()
    if lowered in _WORDS or _NUMBER_LIKE(lowered) or _FRAGILE(text):
        return '"'
    if "\n" in text:
        return '"' if flow or text[0].isspace() else "|"
    return None


def _spelt(value: bool | float | None) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")  # YAML 1.1 reads 1e+23 as text
