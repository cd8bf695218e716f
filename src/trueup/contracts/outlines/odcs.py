"""The outline of an ODCS file: its fields, and what it says of tables, servers and service levels."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from trueup.contracts.odcs.elements import read_objects
from trueup.contracts.odcs.nodes import Node
from trueup.contracts.outlines.model import ALWAYS, Described, Part, details_in, facts_in, spelled
from trueup.contracts.schemas.model import below
from trueup.errors import redacted

# Lists of things: what one is called, and the keys that may name it.
_LISTS = {
    "schema": ("table", ("name",)),
    "properties": ("property", ("name",)),
    "servers": ("server", ("server", "id")),
    "slaProperties": ("service level", ("id", "property")),
    "quality": ("quality rule", ("id", "name", "metric", "rule", "type")),
    "customProperties": ("custom property", ("property",)),
}
# A credential can go by any name, so of a server only what says where the data lies is shown.
_PLACES = (
    *("host", "port", "account", "project", "region", "regionName", "warehouse", "catalog", "database"),
    *("dataset", "schema", "serviceName", "stream", "location", "path", "endpointUrl", "format"),
)


class Table(Struct):
    name: str
    physical_name: str
    physical_type: str
    about: str
    columns: int
    key: list[str]
    unique: list[str]
    references: list[str]  # its foreign keys


class Server(Struct):
    name: str
    type: str
    environment: str
    place: dict[str, str]


class ServiceLevel(Struct):
    property: str
    value: str  # with its unit
    element: str
    about: str


class Terms(Struct):
    tables: list[Table]
    servers: list[Server]
    service_levels: list[ServiceLevel]


def fields(data: Any) -> Iterator[Described]:
    for table in read_objects(Node(data))[0]:
        for column in table.properties.values():
            node = column.node
            details = {"primary key": ""} if column.is_key else {}
            details |= {"unique": ""} if node.get("unique") is True else {}
            details |= details_in(node.value, ("physicalName", "classification"))
            if isinstance(options := node.get("logicalTypeOptions"), dict):
                details |= details_in(options, options)
            if values := column.allowed_values:
                details["enum"] = spelled(values)
            type_ = " as ".join(filter(None, (node.text("logicalType"), node.text("physicalType"))))
            required = ALWAYS if column.is_required else ""
            path = f"{table.name}.{column.name}"
            yield Described(path, type_, required, table.name, details, node.text("description"))


def parts(data: Any) -> Iterator[Part]:
    root = data if isinstance(data, dict) else {}
    return _parts({key: value for key, value in root.items() if key != "version"}, "contract", "")


def terms(data: Any) -> Terms:
    root = Node(data)
    tables = []
    for table in read_objects(root)[0]:
        node, columns = table.node, table.properties.values()
        references = [_reference(each, each.get("from")) for each in node.each("relationships")]
        references += (_reference(each, it.name) for it in columns for each in it.node.each("relationships"))
        tables.append(
            Table(
                table.name,
                table.table,
                node.text("physicalType"),
                node.text("description"),
                len(columns),
                [column.name for column in table.key],
                [column.name for column in columns if column.node.get("unique") is True],
                references,
            )
        )
    levels = [_service_level(each, root.text("slaDefaultElement")) for each in root.each("slaProperties")]
    return Terms(tables, list(map(_server, root.each("servers"))), levels)


def _parts(data: dict[str, Any], kind: str, name: str) -> Iterator[Part]:
    lists = {
        key: value
        for key, value in data.items()
        if key in _LISTS
        and value
        and isinstance(value, list)
        and all(isinstance(each, dict) for each in value)
    }
    inner = [each for key, value in lists.items() for each in _named(key, value)]
    nested = {"items": data["items"]} if kind == "property" and isinstance(data.get("items"), dict) else {}
    facts = facts_in(data, but=(*lists, *nested))
    if kind == "property" and (values := _bare_values(data.get("enum"))):
        facts["enum"] = values
    yield Part(kind, name, facts, [label for _, label, _ in inner])
    for its_kind, label, each in inner:
        is_path = its_kind in ("table", "property") or not name
        yield from _parts(each, its_kind, below(name, label) if is_path else f"{label} of {name}")
    for each in nested.values():
        yield from _parts(each, "property", f"{name}[]")


def _named(key: str, entries: list[dict[str, Any]]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each with its kind and name, and without the key that holds the name."""
    kind, naming = _LISTS[key]
    seen: Counter[str] = Counter()
    for entry in entries:
        by = next((each for each in naming if Node(entry).text(each)), None)
        label = entry[by] if by else "unnamed"
        seen[label] += 1
        rest = {field: value for field, value in entry.items() if field != by}
        yield kind, label if seen[label] == 1 else f"{label} ({seen[label]})", rest


def _bare_values(entries: Any) -> list[Any] | None:
    if not isinstance(entries, list):
        return None
    return [
        each["value"] if isinstance(each, dict) and each.keys() == {"value"} else each for each in entries
    ]


def _reference(node: Node, start: Any) -> str:
    ends = (each if isinstance(each, list) else [each] for each in (start, node.get("to")))
    return " → ".join(", ".join(spelled(name) for name in end if name) for end in ends)


def _server(node: Node) -> Server:
    stated = {key: node.get(key) for key in _PLACES if type(node.get(key)) in (str, int)}
    # A query string may hold a signature, under whatever name.
    place = {key: redacted(str(value)).partition("?")[0] for key, value in stated.items()}
    return Server(node.text("server") or node.text("id"), node.text("type"), node.text("environment"), place)


def _service_level(node: Node, default_element: str) -> ServiceLevel:
    values = (node.get(key) for key in ("value", "valueExt"))
    value = ", ".join(each if isinstance(each, str) else spelled(each) for each in values if each is not None)
    return ServiceLevel(
        node.text("property"),
        f"{value} {node.text('unit')}".strip(),
        node.text("element") or default_element,
        node.text("description") or node.text("driver"),
    )
