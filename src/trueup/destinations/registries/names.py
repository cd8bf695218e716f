"""Names from a server, as names of files."""

import re
from collections.abc import Iterable

_PLAIN_PATH = re.compile(r"(?:[\w+@-][\w+@ .-]{0,199}/){0,15}[\w+@-][\w+@ .-]{0,199}", re.ASCII)


def slug(name: str) -> str:
    """It has no dot and is no folder of documents: either could make a schema's file a document."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:100] or "unnamed"
    return f"{plain}-" if plain.lower() in ("suites", "contracts") else plain


def unique(name: str, taken: set[str]) -> str:
    """The name, numbered if `taken` has it in any case. The result is added to `taken`."""
    candidates = (name if number == 1 else f"{name}-{number}" for number in range(1, len(taken) + 2))
    chosen = next(each for each in candidates if each.lower() not in taken)
    taken.add(chosen.lower())
    return chosen


def import_paths(schema_type: str, names: Iterable[str]) -> dict[str, str]:
    """A file's path for each reference. An Avro type is found by its name, and a URL by a file's `$id`."""
    taken: set[str] = set()
    paths = {}
    for name in sorted(names):
        path = name.removeprefix("./")
        if schema_type == "AVRO" or not _PLAIN_PATH.fullmatch(path):
            path = unique(slug(name), taken) + (".avsc" if schema_type == "AVRO" else ".json")
        paths[name] = path
    return paths
