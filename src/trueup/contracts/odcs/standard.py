"""The standard's JSON Schema, for each of its versions.

The `open-data-contract-standard` package ships the newest one as a data file. The older ones are made from
it by undoing, in `_UNDO`, what each release changed.
"""

import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema_rs
import msgspec

NEWEST = "v3.2.0"
VERSIONS = (NEWEST, "v3.1.0", "v3.0.2", "v3.0.1", "v3.0.0")

Schema = dict[str, Any]


def official_schema() -> Schema:
    # Found, not imported: the package's own models would load pydantic.
    package = importlib.util.find_spec("open_data_contract_standard")
    assert package is not None and package.origin is not None
    return msgspec.json.decode(Path(package.origin).with_name("schema.json").read_bytes(), type=Schema)


@cache
def validator(version: str) -> Any:
    return jsonschema_rs.validator_for(_schema_of(version), validate_formats=False)


@cache
def field_names() -> frozenset[str]:
    return frozenset(name for part in _parts(official_schema()) for name in part.get("properties", ()))


def _schema_of(version: str) -> Schema:
    root = official_schema()
    defs = root["$defs"]
    # As published, a property with no `logicalType` is held to the rules of a map, and told to have one.
    _case(defs["SchemaBaseProperty"], "map")["if"]["required"] = ["logicalType"]
    for release in VERSIONS[: VERSIONS.index(version)]:
        _UNDO[release](root, defs)
    del root["unevaluatedProperties"]  # beside `additionalProperties`, it only says everything twice
    _check_names_apart(defs)
    return root


def _undo_3_2_0(root: Schema, defs: Schema) -> None:
    root["required"].append("status")
    _remove(root, "context")
    _remove(defs["SchemaElement"], "deprecated synonyms")
    _remove(defs["SchemaObject"], "context")
    _remove(defs["SchemaBaseProperty"], "semanticType enum")
    _remove(defs["ServiceLevelAgreementProperty"], "customProperties authoritativeDefinitions")
    _remove(defs["CustomProperty"], "vendor")
    _remove(defs["RelationshipBase"], "id")
    _remove_cases(defs["SchemaBaseProperty"], "logicalType", "map vector")
    added = "btrieve exasol fastobjects hana iceberg ingres poet teradata vectorwise versant"
    _remove_cases(defs["Server"], "type", added)
    for server in defs["ServerSource"].values():
        _remove(server, "encoding workgroup")
    defs["ServerSource"]["AthenaServer"]["required"].append("stagingDir")
    defs["Port"] = {"type": "integer"}
    defs["ShorthandReference"]["pattern"] = r"^[A-Za-z_][A-Za-z0-9_]*\.[A-Za-z_][A-Za-z0-9_]*$"
    reference = defs["FullyQualifiedReference"]
    reference["pattern"] = reference["pattern"].replace("ya?ml", "yaml")


def _undo_3_1_0(root: Schema, defs: Schema) -> None:
    root["properties"]["team"] = {"type": "array", "items": {"$ref": "#/$defs/TeamMember"}}
    for name in ("SchemaElement", "SchemaObject", "SchemaBaseProperty"):
        _remove(defs[name], "id relationships")
    _remove_cases(defs["Server"], "type", "hive impala zen")
    for server in ("AzureServer", "S3Server", "SftpServer"):
        fields = defs["ServerSource"][server]["properties"]
        fields["format"]["enum"] = ["parquet", "delta", "json", "csv"]
        fields["delimiter"]["enum"] = ["new_line", "array"]

    _remove_cases(defs["SchemaBaseProperty"], "logicalType", "timestamp time")
    for logical_type in ("date", "integer", "number"):
        options = _case(defs["SchemaBaseProperty"], logical_type)["then"]["properties"]["logicalTypeOptions"]
        options["properties"] |= {
            bound: {"type": "boolean"} for bound in ("exclusiveMinimum", "exclusiveMaximum")
        }

    # A rule was free text, any number of operators went, and a rule with no type was from the library.
    operators = {
        name: rule
        for one in defs["DataQualityOperators"]["oneOf"]
        for name, rule in one["properties"].items()
    }
    defs["DataQualityLibrary"] = {
        "properties": {"rule": {"type": "string"}, **operators},
        "required": ["rule"],
    }
    defs["DataQuality"]["allOf"][0]["if"] = {"properties": {"type": {"const": "library"}}}
    del defs["DataQualitySql"]["allOf"]
    defs["SupportItem"]["required"].append("url")

    # These took any field, so those that they have gained since were free too.
    for part, gained in (
        (defs["Server"], "id"),
        (defs["SchemaBaseProperty"], ""),
        (defs["DataQuality"], "id"),
        (defs["AuthoritativeDefinitions"]["items"], "id description"),
        (defs["SupportItem"], "id customProperties"),
        (defs["Pricing"], "id"),
        (defs["TeamMember"], "id tags customProperties authoritativeDefinitions"),
        (defs["Role"], "id"),
        (defs["ServiceLevelAgreementProperty"], "id description scheduler schedule"),
        (defs["CustomProperty"], "id description"),
    ):
        part.pop("additionalProperties", None)
        part.pop("unevaluatedProperties", None)
        _remove(part, gained)
    del defs["TeamMember"]["required"], defs["CustomProperty"]["required"]


def _undo_3_0_2(_root: Schema, defs: Schema) -> None:
    _remove(defs["SchemaBaseProperty"], "physicalName")
    _remove(defs["TeamMember"], "name description")


def _undo_3_0_1(root: Schema, defs: Schema) -> None:
    _remove(root, "authoritativeDefinitions")
    _remove(root["properties"]["description"], "authoritativeDefinitions customProperties")
    _remove(defs["Role"], "customProperties")


_UNDO = {"v3.2.0": _undo_3_2_0, "v3.1.0": _undo_3_1_0, "v3.0.2": _undo_3_0_2, "v3.0.1": _undo_3_0_1}


def _remove(part: Schema, fields: str) -> None:
    for field in fields.split():
        part.get("properties", {}).pop(field, None)


def _is_case(branch: Schema, values: list[str]) -> bool:
    """Whether a member of `allOf` applies to one of these types."""
    return any(part.get("const") in values for part in _parts(branch.get("if")))


def _case(part: Schema, value: str) -> Schema:
    return next(branch for branch in part["allOf"] if _is_case(branch, [value]))  # type: ignore[no-any-return]


def _remove_cases(part: Schema, field: str, values: str) -> None:
    choice, removed = part["properties"][field], values.split()
    choice["enum"] = [value for value in choice["enum"] if value not in removed]
    part["allOf"] = [branch for branch in part["allOf"] if not _is_case(branch, removed)]


def _check_names_apart(defs: Schema) -> None:
    """Move each `unevaluatedProperties` to a copy of its schema that knows names and not values.

    Where it stands, one bad value makes every field around it count as unknown, and each level of nested
    properties multiplies the time that validation takes.
    """
    closed = [name for name, part in defs.items() if part.pop("unevaluatedProperties", None) is False]
    if "SchemaBaseProperty" in closed:
        closed = [name for name in closed if name not in ("SchemaProperty", "SchemaItemProperty")]
    names = {name: _names_only(defs[name], defs) for name in closed}
    for name in closed:
        defs[name].setdefault("allOf", []).append(names[name] | {"unevaluatedProperties": False})


def _names_only(part: Schema, defs: Schema) -> Schema:
    if "if" in part:
        return {"if": part["if"], "then": _names_only(part["then"], defs)}
    members = [*part.get("allOf", ()), *part.get("oneOf", ())]
    if "$ref" in part:
        target = defs
        for step in part["$ref"].split("/")[2:]:
            target = target[step]
        members.append(target)
    fields, cases = dict.fromkeys(part.get("properties", ()), True), []
    for member in (_names_only(member, defs) for member in members):
        if "if" in member:
            cases += [member] if member["then"]["properties"] else []
        else:
            fields |= member["properties"]
            cases += member.get("allOf", [])
    return {"properties": fields, "allOf": cases} if cases else {"properties": fields}


def _parts(schema: Any) -> Iterator[Schema]:
    pending = [schema]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            yield part
            # Apart, or a field that is itself called `properties` would be read as the keyword.
            pending += part.get("properties", {}).values()
            pending += [value for keyword, value in part.items() if keyword != "properties"]
        elif isinstance(part, list):
            pending += part
