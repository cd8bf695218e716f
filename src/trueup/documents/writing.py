"""Write data as YAML that reads back the same here, under YAML 1.1 and under YAML 1.2."""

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
# YAML 1.1 takes these for line ends and YAML 1.2 does not, so they are only safe as escapes.
_ODD_BREAK = re.compile("[\x85\u2028\u2029]").search


def to_yaml(data: Any) -> str:
    """Block style, in the data's own key order."""
    text = io.StringIO()
    emit = CEmitter(text, allow_unicode=True, width=_NEVER_FOLD).emit
    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    for event in _events(data):
        emit(event)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return text.getvalue()


def update_yaml(existing_text: str, data: Any) -> str:
    return to_yaml(data)


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: Any) -> yaml.Event:
    if isinstance(value, str):
        return yaml.ScalarEvent(None, None, (True, True), value, style=_style(value))
    return yaml.ScalarEvent(None, None, (True, True), _spelt(value))


def _style(text: str) -> str | None:
    lowered = text.lower()
    if lowered in _WORDS or _NUMBER_LIKE(lowered) or _ODD_BREAK(text):
        return '"'
    return "|" if "\n" in text else None


def _spelt(value: bool | float | None) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")  # YAML 1.1 reads 1e+23 as text
