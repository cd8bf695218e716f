"""What a project's SQL and Python files say about where its tables are, and what its tests mean."""

import re
from typing import Any

from trueup.planning.kinds.dbt.jinja import UNKNOWN, OnlyDbtKnows, config_calls
from trueup.planning.kinds.dbt.tables import PLACE_KEYS, place_config

_COMMENT_START, _COMMENT_END = "{#", "#}"
_SNAPSHOT_TAG = re.compile(r"\{%[-+]?\s*(?:snapshot\s+(\w+)|endsnapshot)\s*[-+]?%\}")
_DEFINITION = re.compile(r"\{%[-+]?\s*(macro|test)\s+(\w+)")
_VARIABLE = re.compile(r"""\bvar\s*\(\s*[\\"']+([^\\"'\s]+)""")
_CHANGES_MEANING = re.compile(r"test_|generate_(?:schema|alias|database)_name$|get_where_subquery$").match


def config_in_model(path: str, content: bytes) -> dict[str, Any]:
    text = content.decode(errors="replace")
    if path.lower().endswith(".py"):
        _, called, rest = text.partition("dbt.config(")
        keys = (key for key in PLACE_KEYS if called and re.search(rf"\b{key}\s*=", rest))
        return {key: UNKNOWN for key in keys if key != "materialized"}  # it cannot be ephemeral
    return _config_in(text)


def snapshots_in(path: str, content: bytes) -> dict[str, dict[str, Any]]:
    """The config of each snapshot in the file, by its name."""
    _, *parts = _SNAPSHOT_TAG.split(_without_comments(content.decode(errors="replace")))
    return {name: _config_in(body) for name, body in zip(parts[::2], parts[1::2], strict=True) if name}


def overrides_in(path: str, content: bytes) -> set[str]:
    """The macros, less any adapter's prefix, that may change where a table is or what a test does."""
    found = _DEFINITION.findall(_without_comments(content.decode(errors="replace")))
    names = (f"test_{name}" if tag == "test" else name.rpartition("__")[2] for tag, name in found)
    builtins = {name for tag, name in found if tag == "macro" and name in ("ref", "source")}
    return builtins.union(filter(_CHANGES_MEANING, names))


def variables_in(path: str, content: bytes) -> frozenset[str]:
    """The names that any sort of file gives to `var()`."""
    return frozenset(_VARIABLE.findall(content.decode(errors="replace")))


def _config_in(text: str) -> dict[str, Any]:
    if not re.search(r"\bconfig\s*\(", text):
        return {}
    try:
        return place_config(*config_calls(text))
    except (OnlyDbtKnows, RecursionError):
        return dict.fromkeys(PLACE_KEYS, UNKNOWN)


def _without_comments(text: str) -> str:
    first, *rest = text.split(_COMMENT_START)
    return first + "".join(part.partition(_COMMENT_END)[2] for part in rest)
