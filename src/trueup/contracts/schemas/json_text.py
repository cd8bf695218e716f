"""JSON text for the two formats that are written in it. Lines are worked out only for a refusal."""

import json
import re
from dataclasses import dataclass
from typing import Any

from trueup.contracts.schemas.files import invalid
from trueup.documents.json_lines import FINITE, first_fault, line_in
from trueup.documents.problems import Location, Refused, spell
from trueup.documents.syntax_hints import json_fault

MAX_DEPTH = 200
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(eq=False)
class JsonFile:
    path: str
    text: str
    data: Any

    def refusal(self, at: Location, message: str) -> Refused:
        """A refusal on the line of `at`, or of the nearest thing around it."""
        line = line_in(self.text, at)
        return invalid(self.path, line, message, spell(at))

    def tags(self, holder: dict[str, Any], keys: tuple[str, ...], at: Location) -> frozenset[str]:
        found: frozenset[str] = frozenset()
        for key in keys:
            if key in holder:
                tags = holder[key]
                if not isinstance(tags, list) or not all(map(_is_tag, tags)):
                    raise self.refusal((*at, key), f'`{key}` must be a list of names, such as ["PII"]')
                found |= {tag.strip() for tag in tags}
        return found


def read_json(path: str, text: str) -> JsonFile:
    try:
        data = FINITE.decode(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        line, reason, _ = json_fault(error)
        raise invalid(path, line, reason) from None
    except (ValueError, RecursionError):
        raise _find_fault(path, text) from None
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(data):
        raise _find_fault(path, text)
    return JsonFile(path, text, data)


def canonical(data: Any) -> str:
    """Part of the schema id, so it must never change."""
    return json.dumps(data, sort_keys=True, separators=(",", ":"))


def _is_tag(tag: Any) -> bool:
    return isinstance(tag, str) and tag.isprintable() and bool(tag.strip())


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        inside = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for items in inside for item in items if isinstance(item, (dict, list))]
    return bool(level)


def _find_fault(path: str, text: str) -> Refused:
    line, reason = first_fault(text, MAX_DEPTH)
    return invalid(path, line, reason)
