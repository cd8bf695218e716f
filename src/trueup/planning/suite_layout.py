"""Suites that exist already, laid out as a repository which a pass adopts as they are."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from msgspec import Struct, json

from trueup.documents.writing import to_yaml
from trueup.planning.manifest import MANIFEST_PATH
from trueup.suites.connections import Connection
from trueup.suites.envs import DEFAULT_ENVS


class BoundSuite(Struct):
    document: dict[str, Any]
    connection: str  # its name
    env: str
    connections: list[Connection]  # its own, and those that its comparisons read
    settings: dict[str, Any]  # `target`, `schedule` and `tags`, as a binding states them


def repository_files(
    suites: Iterable[BoundSuite], existing: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Each path with its text, and the manifest last. No path is one of `existing`, in any letter case.

    Each connection has a folder, so that only a suite with settings needs a binding of its own.
    """
    taken = {path.lower() for path in existing}
    folders: dict[str, str] = {}
    types: dict[tuple[str, str], str] = {}
    envs: set[str] = set()
    bindings: list[dict[str, Any]] = []
    for suite in suites:
        types |= {each.key: each.type for each in suite.connections}
        envs.add(suite.env)
        name = suite.connection
        folders[name] = folders.get(name) or _unused(f"suites/{_slug(name)}", "", taken)
        path = _unused(f"{folders[name]}/{_slug(suite.document['name'])}", ".yaml", taken)
        yield path, to_yaml(suite.document)
        if settings := {key: value for key, value in suite.settings.items() if value}:
            bindings.append({"path": f"/{path}", "connection": name, **settings})
    bindings += [{"path": f"/{path}/", "connection": name} for name, path in sorted(folders.items())]

    used = sorted(envs | {env for _, env in types})
    manifest: dict[str, Any] = {} if set(used) <= set(DEFAULT_ENVS) else {"envs": dict.fromkeys(used)}
    manifest["connections"] = [
        {"name": n, "env": e, "type": type_} for (n, e), type_ in sorted(types.items())
    ]
    manifest["suites"] = json.decode(json.encode(bindings).replace(b"${", b"$${"))  # no variables
    yield MANIFEST_PATH, to_yaml(manifest)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())[:60].strip("-") or "unnamed"


def _unused(stem: str, suffix: str, taken: set[str]) -> str:
    path, number = f"{stem}{suffix}", 1
    while path in taken:
        number += 1
        path = f"{stem}-{number}{suffix}"
    taken.add(path)
    return path
