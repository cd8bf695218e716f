"""The format of a schema that came without one."""

from contextlib import suppress

from msgspec import DecodeError, json

from trueup.contracts.schemas.model import SchemaType

# The values of `type` that Avro has and JSON Schema lacks.
_ONLY_AVRO = ("record", "error", "enum", "fixed", "map", "int", "long", "float", "double", "bytes")


def guess_type(text: str) -> SchemaType:
    """A schema that both JSON formats could read, as `{"type": "string"}`, counts as JSON Schema."""
    text = text.lstrip("\ufeff \t\r\n")
    if not text.startswith(("{", "[", '"')):
        return "PROTOBUF"
    with suppress(DecodeError, RecursionError):
        data = json.decode(text)
        while isinstance(data, dict) and data.get("type") == "array" and "items" in data:
            data = data["items"]
        if isinstance(data, str) or (isinstance(data, dict) and data.get("type") in _ONLY_AVRO):
            return "AVRO"
    return "AVRO" if text.startswith("[") else "JSON"
