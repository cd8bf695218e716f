"""Load the templates that a file uses, and those that they use, and know their size before expanding."""

import posixpath
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import json

from trueup.documents.problems import Refused, did_you_mean
from trueup.documents.reading import Document, read_document
from trueup.documents.shapes import parse_shape
from trueup.planning.rendering.shapes import TemplateShape
from trueup.planning.variables import Sites, names_in, sites_in

TEMPLATE_INVALID = "template_invalid"
MAX_DEPTH = 16

ReadFile = Callable[[str], bytes | None]


class Template(NamedTuple):
    """A file with checks and `use`: a template, or the suite itself."""

    document: Document
    sites: Sites  # of its own checks
    names: frozenset[str]  # of the variables and parameters that it and its templates read
    uses: list["Template"]  # one for each entry of `use`
    checks: int  # at most, once expanded
    expansions: int  # of templates, its own included
    characters: int  # of those checks, as they are written
    depth: int


def load_templates(document: Document, read_file: ReadFile) -> Template:
    """Raises `Refused`."""
    loaded: dict[str, Template] = {}

    def load(alone: Template, chain: tuple[str, ...]) -> Template:
        user, uses = alone.document, []
        for index, entry in enumerate(user.data.get("use", ())):
            path = _path_of(entry["template"], user.path)
            if path in chain:
                cycle = " -> ".join((*chain[chain.index(path) :], path))
                raise _refusal(user, index, f"templates use each other in a circle: {cycle}")
            if path not in loaded and len(chain) <= MAX_DEPTH:
                loaded[path] = load(_read(user, index, path, read_file), (*chain, path))
            if path not in loaded or len(chain) - 1 + loaded[path].depth > MAX_DEPTH:
                raise _refusal(user, index, f"templates are nested more than {MAX_DEPTH} deep")
            _check_arguments(user, index, loaded[path].document)
            uses.append(loaded[path])
        return _using(alone, uses)

    return load(_alone(document, depth=0), (document.path,))


@lru_cache(maxsize=128)
def read_template(path: str, content: bytes) -> Template:
    """Raises `Refused`. Remembered, because thousands of suites may use one: never change its data."""
    document = read_document(path, content)
    if document.data.get("kind") != "CheckTemplate":
        message = "a template must say `kind: CheckTemplate`"
        raise Refused(document.problem(("kind",), TEMPLATE_INVALID, message))
    check_template(document)
    return _alone(document, depth=1)


def check_template(document: Document) -> None:
    """Refuse a misshapen template, or an empty one, which would take its checks from every suite."""
    if not parse_shape(TemplateShape, document).keys() & {"checks", "use"}:
        message = "a template needs `checks` or `use`; `checks: []` says that it has none"
        raise Refused(document.problem((), TEMPLATE_INVALID, message))


def _path_of(written: str, user: str) -> str:
    folder = "" if written.startswith("/") else posixpath.dirname(user)
    return posixpath.normpath(posixpath.join(folder, written.lstrip("/")))


def _read(user: Document, index: int, path: str, read_file: ReadFile) -> Template:
    if path.partition("/")[0] == "..":
        raise _refusal(user, index, "this path leads outside the source")
    if (content := read_file(path)) is None:
        message = f"there is no file {path}; a path is relative to this file, and `/` is the source's root"
        raise _refusal(user, index, message)
    return read_template(path, content)


def _check_arguments(user: Document, index: int, template: Document) -> None:
    params = template.data.get("params", {})
    for name in user.data["use"][index].get("with", ()):
        if name not in params:
            hint = did_you_mean(name, params) or f"; it has {', '.join(params) or 'none'}"
            message = f"{template.path} has no parameter `{name[:80]}`{hint}"
            raise Refused(user.problem(("use", index, "with", name), "parameter_unknown", message))


def _alone(document: Document, depth: int) -> Template:
    own: list[Any] = document.data.get("checks") or []
    written = len(json.encode((own, document.data.get("use"), document.data.get("params"))))
    names = names_in(document.text).union(document.data.get("params", ()))
    return Template(document, sites_in(own), names, [], len(own), 1, written, depth)


def _using(alone: Template, uses: list[Template]) -> Template:
    return alone._replace(
        names=alone.names.union(*(use.names for use in uses)),
        uses=uses,
        checks=alone.checks + sum(use.checks for use in uses),
        expansions=1 + sum(use.expansions for use in uses),
        characters=alone.characters + sum(use.characters for use in uses),
        depth=alone.depth + max((use.depth for use in uses), default=0),
    )


def _refusal(user: Document, index: int, message: str) -> Refused:
    return Refused(user.problem(("use", index, "template"), TEMPLATE_INVALID, message))
