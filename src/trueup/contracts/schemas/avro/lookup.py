"""An Avro schema with one spelling for each meaning, so that a client's reprint of it can be recognised."""

from typing import Any

from trueup.contracts.schemas.avro.names import NAMED, PRIMITIVES, qualified

# What decides how a record is written, and what its values mean.
_OF_THE_DATA = frozenset(
    {"type", "name", "fields", "items", "values", "symbols", "size", "default"}
    | {"logicalType", "precision", "scale"}
)
# Java's code generator adds these to the schema in each class that it writes.
_ADDED_BY_JAVA = frozenset({"avro.java.string"})


def meaning(schema: Any, *, annotated: bool) -> Any:
    """Of a valid schema with its imports written out. Docs, aliases and properties count if `annotated`."""

    def kept(data: dict[str, Any]) -> dict[str, Any]:
        keys = data.keys() - _ADDED_BY_JAVA - {"namespace"} if annotated else data.keys() & _OF_THE_DATA
        return {key: data[key] for key in keys}

    def of_field(data: dict[str, Any], namespace: str) -> dict[str, Any]:
        field = kept(data) | {"type": of_type(data["type"], namespace)}
        if annotated:
            field |= {"aliases": set(data.get("aliases", ())), "order": data.get("order", "ascending")}
        return field

    def of_type(data: Any, namespace: str) -> Any:
        if isinstance(data, list):
            return [of_type(branch, namespace) for branch in data]
        if isinstance(data, str):
            return {"type": data if data in PRIMITIVES else qualified(data, namespace)}
        kind, result = data["type"], kept(data)
        if data.get("logicalType") == "decimal":
            result.setdefault("scale", 0)
        if kind in NAMED:
            result["name"] = name = qualified(data["name"], data.get("namespace", namespace))
            namespace = name.rpartition(".")[0]
            if annotated:
                result["aliases"] = {qualified(alias, namespace) for alias in data.get("aliases", ())}
        elif not annotated:
            result.pop("name", None)
        if not annotated:
            result.pop("default", None)  # only a field's says what is written
        if kind in ("record", "error"):
            result["fields"] = [of_field(field, namespace) for field in data["fields"]]
        elif inner := {"array": "items", "map": "values"}.get(kind):
            result[inner] = of_type(data[inner], namespace)
        return result

    return of_type(schema, "")
