"""Keys that dbt would refuse or pass over, and that may be meant to give checks or to place a table."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from trueup.documents.problems import Location
from trueup.documents.reading import Document
from trueup.planning.kinds.dbt.tables import SECTIONS, Described, Part, misspelling

TEST_KEYS = ("tests", "data_tests")
FRESHNESS_KEYS = ("freshness", "loaded_at_field", "loaded_at_query")
# The keys that count in each sort of mapping.
_KEYS = {
    "file": SECTIONS,
    "table": (*TEST_KEYS, "columns", "constraints", "versions", "latest_version", "config", "freshness"),
    "version": (*TEST_KEYS, "columns", "constraints", "defined_in", "config"),
    "source": ("tables", "schema", "database", "config", *FRESHNESS_KEYS),
    "source's table": (*TEST_KEYS, "columns", "identifier", "config", *FRESHNESS_KEYS),
    "column": (*TEST_KEYS, "constraints", "quote", "config"),
    "`config`": ("contract", "enabled", "alias", "schema", "database", "materialized", *FRESHNESS_KEYS),
    "`contract`": ("enforced",),
}
_GIVE_CHECKS = frozenset(
    (
        *(*SECTIONS, *TEST_KEYS, "tables", "columns", "constraints", "versions"),
        *(*FRESHNESS_KEYS, "error_after", "contract", "enforced"),
    )
)
# To dbt these mean "none" when they have no value, which is also how an edit that was broken off looks.
_LISTS = frozenset((*SECTIONS, *TEST_KEYS, "tables", "columns", "constraints", "versions"))
_EMPTY = dict.fromkeys(_LISTS, "[]") | {"config": "{}", "contract": "{}", "enforced": "false"}
_HARMLESS = frozenset(("name", "description", "data_type", "meta", "tags", "docs", "quoting"))


class Slip(Struct, frozen=True):
    at: Location
    message: str
    reaches_others: bool = False  # it may have swallowed another table of the file


def in_file(root: Part) -> Iterator[Slip]:
    """The slips at a file's top level. Any key may hold anchors there, and `data_tests` may name tests."""
    for key, value in root.data.items():
        if key in SECTIONS and value is None:
            yield _without_value(root, key)
        elif key in _GIVE_CHECKS and key not in SECTIONS and not (key in TEST_KEYS and _are_named(value)):
            yield _misplaced(root, key, "file")
    sources = root.data.get("sources")
    for index, source in enumerate(sources if isinstance(sources, list) else ()):
        if source.get("tables", ()) is None:
            yield _without_value(Part(source, ("sources", index)), "tables")


def in_keys(part: Part, sort: str) -> Iterator[Slip]:
    """The slips among a mapping's keys, those of its `config`, and those of that one's `contract`."""
    keys = _KEYS[sort]
    for key, value in part.data.items():
        if key in keys:
            if key in ("config", "contract") and isinstance(value, dict):
                yield from in_keys(Part(value, (*part.at, key)), f"`{key}`")
            elif value is None and key in _EMPTY:
                yield _without_value(part, key)
        elif key in _GIVE_CHECKS:
            yield _misplaced(part, key, sort)
        elif key == "meta" and isinstance(value, dict):
            inside = Part(value, (*part.at, key))
            yield from (
                _misplaced(inside, it, "`meta`") for it in TEST_KEYS if isinstance(value.get(it), list)
            )
        elif key not in _HARMLESS and (key != "version" or isinstance(value, list)):
            yield from misspelt([key], keys, part.at)


def in_freshness(described: Described, document: Document) -> Iterator[Slip]:
    """The keys that turn freshness off by having nothing after them. A written `null` is meant."""
    for part in filter(None, (described.outer, described.own)):
        for data, at in (part, (part.config(), (*part.at, "config"))):
            limits = data.get("freshness", {})
            unset = [(*at, "freshness")] if limits is None else []
            if isinstance(limits, dict):
                unset = [(*at, "freshness", str(key)) for key, value in limits.items() if value is None]
            for place in unset:
                if document.written(place) == "":
                    yield Slip(place, f"`{place[-1]}` has no value; `{place[-1]}: null` turns it off")


def misspelt(written: Iterable[Any], known: tuple[str, ...], at: Location) -> Iterator[Slip]:
    for key in written:
        if key not in known and (hint := misspelling(str(key), known)):
            yield Slip((*at, str(key)), f"unknown key `{key}`{hint}", reaches_others="versions" in hint)


def of_repeated(key: str) -> str | None:
    """What to say of a key that a mapping has twice, if that can matter."""
    if key in _HARMLESS and key != "name":
        return None
    hint = "; is a `-` missing before it?" if key in ("name", "type", "v", "test_name") else ""
    return f"`{key[:80]}` is repeated, and dbt reads only the last{hint}"


def _are_named(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(it, dict) and "name" in it for it in value)


def _misplaced(part: Part, key: str, sort: str) -> Slip:
    message = f"`{key}` is not a key of a {sort}; is it at the right depth?"
    return Slip((*part.at, key), message, reaches_others=True)


def _without_value(part: Part, key: str) -> Slip:
    # With the name in it, a bare key that was tolerated on one column does not cover for another's.
    name = part.data.get("name") if key not in (*SECTIONS, "tables") else None
    of = f" of `{name[:80]}`" if isinstance(name, str) else ""
    message = f"`{key}`{of} has no value; `{key}: {_EMPTY[key]}` says that this is meant"
    return Slip((*part.at, key), message, reaches_others=key in (*SECTIONS, "tables", "versions"))
