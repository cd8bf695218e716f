"""The contract that the workspace stores for an ODCS file."""

import re

import msgspec

from trueup.contracts.labels import RESERVED_PREFIX
from trueup.contracts.model import (
    CLASSIFICATIONS,
    DEPRECATED,
    DRAFT,
    STABLE,
    Contract,
    Metadata,
    Tags,
    Version,
    fingerprint,
    schema_id,
)
from trueup.contracts.odcs.elements import SchemaObject
from trueup.contracts.odcs.nodes import Node, Note
from trueup.contracts.tag_names import tags_meant

GROUP = "odcs"
ARTIFACT_TYPE = "ODCS"

_STATUSES = {
    "proposed": DRAFT,
    "draft": DRAFT,
    "active": STABLE,
    "deprecated": DEPRECATED,
    "retired": DEPRECATED,
}
_CLASSIFICATIONS = {level.lower(): level for level in CLASSIFICATIONS} | {"sensitive": "CONFIDENTIAL"}
_EMAIL = re.compile(r"(?:mailto:)?([^\s@:/?]+@[^\s@:/?]+)(?:\?.*)?", re.IGNORECASE).fullmatch


def stored_contract(
    contract_id: str, version: str, root: Node, objects: list[SchemaObject]
) -> tuple[Contract, list[Note]]:
    """The contract, and a note for each value that has no place in it."""
    notes: list[Note] = []
    data = root.value | {"id": contract_id, "version": version}
    meaning = fingerprint(
        {field: value for field, value in data.items() if field not in ("version", "status")}
    )
    contract = Contract(
        GROUP,
        contract_id,
        ARTIFACT_TYPE,
        name=root.text("name") or None,
        description=root["description"].text("purpose") or root.text("description") or None,
        labels=_labels(root, notes),
        metadata=Metadata(
            status=_status(root, notes),
            owner_team=_owner(root),
            owner_domain=root.text("domain") or None,
            support_contact=_support_contact(root),
            classification=_classification(objects, notes),
        ),
        versions=(
            Version(
                version,
                content=msgspec.json.encode(data).decode(),
                fingerprint=meaning,
                global_id=schema_id(GROUP, contract_id, version, meaning),
                tags=field_tags(objects),
            ),
        ),
    )
    return contract, notes


def _status(root: Node, notes: list[Note]) -> str | None:
    status = _STATUSES.get(root.text("status").lower())
    if status is None and root.get("status") is not None:
        notes.append(Note(("status",), f"`status` is none of {', '.join(_STATUSES)}, so it sets no status"))
    return status


def _owner(root: Node) -> str | None:
    team = root["team"]
    named = [
        entry.text("value") for entry in root.each("customProperties") if entry.text("property") == "owner"
    ]
    members = [
        member.text("username") or member.text("name")
        for member in root.each("team") + team.each("members")
        if member.text("role").lower() == "owner" and not member.get("dateOut")
    ]
    return next(filter(None, (team.text("name"), *named, *members)), None)


def _support_contact(root: Node) -> str | None:
    addresses = (_EMAIL(entry.text(field)) for entry in root.each("support") for field in ("url", "channel"))
    return next((address[1] for address in addresses if address and "." in address[1]), None)


def _classification(objects: list[SchemaObject], notes: list[Note]) -> str | None:
    """The strictest of the properties'. An unknown level may be stricter than any known one but the top."""
    first_uses: dict[str, Node] = {}
    for table in objects:
        for column in table.properties.values():
            if column.node.get("classification") not in (None, ""):
                first_uses.setdefault(column.node.text("classification").lower(), column.node)
    levels = [_CLASSIFICATIONS[word] for word in first_uses if word in _CLASSIFICATIONS]
    strictest = max(levels, key=CLASSIFICATIONS.index, default=None)
    if len(levels) == len(first_uses) or strictest == CLASSIFICATIONS[-1]:
        return strictest
    message = f"`classification` is none of {', '.join(_CLASSIFICATIONS)}, so the contract gets none"
    notes += [
        Note(node["classification"].at, message)
        for word, node in first_uses.items()
        if word not in _CLASSIFICATIONS
    ]
    return None


def _labels(root: Node, notes: list[Note]) -> dict[str, str]:
    tags = sorted(root.texts("tags"))
    if any(tag.startswith(RESERVED_PREFIX) for tag in tags):
        notes.append(
            Note(("tags",), f"a tag that starts with `{RESERVED_PREFIX}` is reserved, so it is no label")
        )
    return {tag: "true" for tag in tags if not tag.startswith(RESERVED_PREFIX)}


def field_tags(objects: list[SchemaObject]) -> Tags:
    """An object's tags are listed on each of its own properties, or on its name if it has none."""
    found: dict[str, frozenset[str]] = {}
    for table in objects:
        shared = tags_meant(table.node.get("tags"))
        if not table.properties:
            found[table.name] = shared
        for column in table.properties.values():
            own = tags_meant(column.node.get("tags"))
            found[f"{table.name}.{column.name}"] = own if column.parent else own | shared
    return {path: sorted(tags) for path, tags in found.items() if tags}
