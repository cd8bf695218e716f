"""The fields of contracts, whatever their format, and who relies on them. Every role may read."""

from collections import defaultdict

from msgspec import DecodeError, Struct, json

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version
from trueup.contracts.odcs import stored as odcs
from trueup.contracts.odcs.elements import read_objects
from trueup.contracts.odcs.nodes import Node as OdcsNode
from trueup.contracts.platform import document as platform
from trueup.contracts.schemas.model import Node, Schema, below
from trueup.contracts.schemas.tags import field_paths, has_path
from trueup.documents.problems import Refused
from trueup.services.session import Session
from trueup.workspace.contracts import search
from trueup.workspace.contracts.rows import load_live
from trueup.workspace.contracts.search import Summary
from trueup.workspace.pins import live_pins

_DEEPEST_TYPE = 4


class Described(Struct):
    path: str
    type: str
    tags: list[str]


class Tagged(Struct):
    contract: Summary
    paths: list[str]  # in the latest version
    former_paths: list[str]  # only in earlier versions, whose messages may still be about


class Consumer(Struct):
    consumer: str
    major: int
    projections: list[str]


def fields_of(contract: Contract, version: Version) -> list[Described]:
    """In the schema's order. There are none if an edit in SQL has damaged its text."""
    tags = contract.field_tags(version)
    try:
        if contract.artifact_type == odcs.ARTIFACT_TYPE:
            types = _odcs_types(version)
        elif contract.artifact_type == platform.ARTIFACT_TYPE:
            types = _platform_types(version)
        else:
            schema = schema_of(contract, version)
            types = _schema_types(schema)
            # A tag may sit on what is no field of its own, such as the items of a list.
            types |= {path: "" for path in tags if path not in types and has_path(schema, path)}
    except (Refused, DecodeError):
        return []
    return [Described(path, type_, tags.get(path, [])) for path, type_ in types.items()]


def tagged_fields(session: Session, *, tags: list[str], offset: int, limit: int) -> tuple[list[Tagged], int]:
    """A page of the contracts with any of `tags` on a field, and how many there are in all."""
    with session.workspace.reading() as db:
        ids, total = search.with_any_tag(db, tags, offset, limit)
        summaries, contracts = search.summaries(db, ids), load_live(db, ids)

    def paths(contract: Contract, version: Version | None) -> set[str]:
        return {path for path, its in contract.field_tags(version).items() if not set(its).isdisjoint(tags)}

    found = []
    for summary in summaries:
        contract = contracts[summary.id]
        current = _without_dropped(contract, paths(contract, contract.latest))
        ever = {path for version in contract.versions for path in paths(contract, version)}
        found.append(Tagged(summary, sorted(current), sorted(ever - current)))
    return found, total


def pins_of(session: Session, *, contract: Contract) -> list[Consumer]:
    """By consumer. Only a platform contract can have any."""
    if contract.artifact_type != platform.ARTIFACT_TYPE:
        return []
    with session.workspace.reading() as db:
        pins = [pin for pin in live_pins(db) if pin.contract == contract.identity]
    pins.sort(key=lambda pin: pin.consumer)
    return [Consumer(pin.consumer, pin.major, _names(pin.projections)) for pin in pins]


def _names(encoded: str) -> list[str]:
    try:
        return json.decode(encoded, type=list[str])
    except DecodeError:  # left by an edit in SQL, which the next pass puts back
        return []


def _without_dropped(contract: Contract, paths: set[str]) -> set[str]:
    """An external tag may name a field that only an earlier version has."""
    if paths.isdisjoint(contract.tags) or len(contract.versions) < 2:
        return paths
    try:
        schema = schema_of(contract, contract.versions[-1])
    except Refused:
        return paths
    return {path for path in paths if has_path(schema, path)}


def _odcs_types(version: Version) -> dict[str, str]:
    tables, _ = read_objects(OdcsNode(json.decode(version.content), ()))
    return {
        f"{table.name}.{column.name}": column.node.text("logicalType") or column.node.text("physicalType")
        for table in tables
        for column in table.properties.values()
    }


def _platform_types(version: Version) -> dict[str, str]:
    return {
        f"{name}.{field.name}": f"{field.type}{' | null' if field.nullable else ''}"
        for name, row in platform.platform_of(version).rows().items()
        for field in row.fields
    }


def _schema_types(schema: Schema) -> dict[str, str]:
    listed = set(field_paths(schema))  # which ends, however the types recur
    types: dict[str, str] = {}
    pending = list(_members([schema.root], "").items())[::-1]
    while pending:
        path, nodes = pending.pop()
        if path in listed and path not in types:
            types[path] = _spelled(Node("union", branches=nodes))
            pending += list(_members(nodes, path).items())[::-1]
    return types


def _members(start: list[Node], path: str) -> dict[str, list[Node]]:
    """The fields directly inside a value, through its lists, maps and unions. Branches may share a field."""
    members = defaultdict(list)
    found, seen = [(path, node) for node in start], set(start)
    for at, node in found:
        for name, member in node.fields.items():
            members[below(at, name)].append(member.type)
        inner = [
            (f"{at}[]", node.items),
            (below(at, "values"), node.values),
            *((at, b) for b in node.branches),
        ]
        for place, child in inner:
            if child and child not in seen:
                seen.add(child)
                found.append((place, child))
    return members


def _spelled(node: Node, depth: int = _DEEPEST_TYPE) -> str:
    if depth and node.branches:
        return " | ".join(dict.fromkeys(_spelled(branch, depth - 1) for branch in node.branches))
    if depth and node.kind in ("array", "map") and (inner := node.items or node.values):
        return f"{node.kind}<{_spelled(inner, depth - 1)}>"
    return node.logical or node.name.rpartition(".")[2] or node.kind
