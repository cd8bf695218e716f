"""The tables that a YAML file describes, and the parts of the file that belong to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

from msgspec import Struct

from trueup.documents import full_yaml
from trueup.documents.problems import SHAPE_INVALID, Location, Refused, did_you_mean
from trueup.documents.reading import Document, Empty, read_document
from trueup.planning.kinds.dbt.jinja import UNKNOWN, has_jinja

SECTIONS = ("models", "seeds", "snapshots", "sources")
PLACE_KEYS = (
    *("alias", "schema", "database", "catalog", "target_schema", "target_database"),
    *("enabled", "materialized", "contract"),
)
MAX_NAME = 120

# A value on the key's own line, or else something that takes the parser to tell.
_NAME_VALUE = re.compile(r"""\bname["']?[ \t]*:[ \t]*["']?([\w-]*)""")
_WORD = re.compile(r"[\w-]+")
_HAS_SECTION = re.compile(rf"""\b(?:{"|".join(SECTIONS)})["']?[ \t]*:""".encode()).search


@dataclass
class Properties(Document):
    """A YAML file that describes tables, which dbt calls a properties file."""

    repeats: list[full_yaml.Repeat] = field(default_factory=list)


class Part(NamedTuple):
    """A mapping in the file, and where it stands."""

    data: dict[Any, Any]
    at: Location

    def config(self) -> dict[Any, Any]:
        return self.data["config"] if isinstance(self.data.get("config"), dict) else {}


class Table(Struct, frozen=True):
    """What other files may need to know of a model, seed, snapshot or source's table. It may hold Jinja."""

    section: str
    name: str
    path: str = ""  # of the YAML file
    config: dict[str, Any] = {}  # of `PLACE_KEYS`
    source: str | None = None
    version: str | None = None
    is_latest: bool = True
    defined_in: str | None = None  # the name of its code's file, where that is not the usual one
    needs_no_code: bool = False
    quotes_names: bool = False
    is_external: bool = False

    @property
    def label(self) -> str:
        """The table's part of its suite's name."""
        if self.source is not None:
            return f"{self.source}.{self.name}"
        return self.name if self.version is None else f"{self.name}_v{self.version}"

    @property
    def default_name(self) -> str:
        """Its name in the database, unless it has an alias."""
        return self.label.replace(".", "_") if self.version else self.name


class Described(NamedTuple):
    table: Table
    own: Part
    outer: Part | None = None  # its source, or the model of which it is a version


def parse(path: str, content: bytes) -> Properties:
    repeats: list[full_yaml.Repeat] = []
    try:
        document = read_document(path, content, partial(full_yaml.build, repeats=repeats))
    except Empty:
        return Properties(path, {})  # dbt allows an empty file
    return Properties(path, document.data, document.text, repeats)


def tables_at(path: str, content: bytes) -> list[Table]:
    return [each.table for each in described_in(parse(path, content))]


def labels_at(path: str, content: bytes) -> list[str]:
    """The labels of the tables in a file that may not be dbt's at all."""
    return [table.label for table in tables_at(path, content)] if _HAS_SECTION(content) else []


def likely_names(path: str, content: bytes) -> frozenset[str]:
    """The `first_word` of every name that the file may describe, at a fraction of the cost of parsing it."""
    text = content.decode(errors="replace")
    words = frozenset(_NAME_VALUE.findall(text))
    return words.union(_WORD.findall(text)) if "" in words else words


def first_word(name: str) -> str:
    return found[0] if (found := _WORD.match(name)) else ""


def described_in(document: Document) -> Iterator[Described]:
    """Raises `Refused` where dbt would stop too, and it is not even clear which tables are meant."""
    root = Part(document.data, ())
    _refuse_misspelt(document, root, SECTIONS)
    for section in SECTIONS:
        for part in _named(document, root, section):
            name = part.data["name"]
            if section == "sources":
                _refuse_misspelt(document, part, ("tables",))
                yield from (_of_source(document, part, each) for each in _named(document, part, "tables"))
            elif part.data.get("versions") and section == "models":
                yield from _versions(document, part)
            else:
                config = place_config(part.config())
                table = Table(section, name, document.path, config, needs_no_code="relation" in part.data)
                yield Described(table, part)


def place_config(*configs: dict[Any, Any]) -> dict[str, Any]:
    """The `PLACE_KEYS` of these configs; a later one wins. `contract` becomes whether it is enforced."""
    found = {key: config[key] for config in configs for key in PLACE_KEYS if key in config}
    if isinstance(found.get("contract"), dict):
        found["contract"] = found["contract"].get("enforced", False)
    return {key: value if isinstance(value, str | bool | None) else UNKNOWN for key, value in found.items()}


def has_external_location(*mappings: dict[Any, Any]) -> bool:
    """Whether dbt-duckdb reads a file in place of the source's table."""
    metas = (each["meta"] for each in mappings if isinstance(each.get("meta"), dict))
    return any("external_location" in each for each in (*mappings, *metas))


def _of_source(document: Document, source: Part, part: Part) -> Described:
    place = {key: source.data[key] for key in ("database", "catalog", "schema") if key in source.data}
    enabled = ({"enabled": it["enabled"]} for it in (source.config(), part.config()) if "enabled" in it)
    quoting = (each.data.get("quoting") for each in (source, part))
    table = Table(
        "sources",
        part.data["name"],
        document.path,
        place_config(place, *enabled, {"alias": part.data.get("identifier")}),
        source.data["name"],
        quotes_names=any(isinstance(each, dict) and any(each.values()) for each in quoting),
        is_external=has_external_location(source.data, source.config(), part.data, part.config()),
    )
    return Described(table, part, source)


def _versions(document: Document, model: Part) -> Iterator[Described]:
    parts = list(_mappings(document, model, "versions"))
    for part in parts:
        if not re.fullmatch(r"[\w.-]{1,32}", str(part.data.get("v", ""))):
            raise _misshapen(document, part.at, "a version needs `v`: a number or a word")
    latest = model.data.get("latest_version")
    if latest is None:
        versions = [str(part.data["v"]) for part in parts]
        are_numbers = all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", each) for each in versions)
        latest = max(versions, key=float if are_numbers else str)
    for part in parts:
        version, defined_in = str(part.data["v"]), part.data.get("defined_in")
        table = Table(
            "models",
            model.data["name"],
            document.path,
            place_config(model.config(), part.config()),
            version=version,
            is_latest=version == str(latest),
            defined_in=defined_in if is_name(defined_in) else None,
        )
        yield Described(table, part, model)


@lru_cache(maxsize=1024)
def misspelling(key: str, known: tuple[str, ...]) -> str:
    """The hint for a key that is a slip or two from a known one, or nothing."""
    return did_you_mean(key, (each for each in known if abs(len(each) - len(key)) <= 1))


def is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_NAME and value.isprintable()


def _named(document: Document, parent: Part, key: str) -> Iterator[Part]:
    for part in _mappings(document, parent, key):
        if not is_name(name := part.data.get("name")) or has_jinja(str(name)):
            complaint = f"`name` is required: text of at most {MAX_NAME} characters, without Jinja"
            raise _misshapen(document, (*part.at, "name"), complaint)
        yield part


def _mappings(document: Document, parent: Part, key: str) -> Iterator[Part]:
    items = parent.data.get(key) or []
    if not isinstance(items, list):
        raise _misshapen(document, (*parent.at, key), f"`{key}` must be a list")
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise _misshapen(document, (*parent.at, key, index), f"an entry of `{key}` must be a mapping")
        yield Part(item, (*parent.at, key, index))


def _refuse_misspelt(document: Document, part: Part, keys: tuple[str, ...]) -> None:
    """dbt lets any key hold anchors, so only one that holds a list of named things is taken for a typo."""
    for key, value in part.data.items():
        is_named_list = isinstance(value, list) and any(isinstance(it, dict) and "name" in it for it in value)
        if is_named_list and key not in keys and (hint := misspelling(str(key), keys)):
            raise _misshapen(document, (*part.at, str(key)), f"unknown key `{key}`{hint}")


def _misshapen(document: Document, at: Location, message: str) -> Refused:
    return Refused(document.problem(at, SHAPE_INVALID, message))
