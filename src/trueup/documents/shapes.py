"""Check data against a pydantic type, and say what is wrong in our words, without quoting a value."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from trueup.documents.problems import SHAPE_INVALID, Location, Refused, did_you_mean
from trueup.documents.reading import Document

T = TypeVar("T")

STRICT = ConfigDict(extra="forbid", strict=True)
_MOST_MISFITS = 20_000  # a document can have half a million, and each would take 1 KB to word and keep

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
_UNQUOTED = {
    "int_type": r"-?(0|[1-9]\d*)",
    "float_type": r"-?(0|[1-9]\d*)(\.\d+)?",
    "bool_type": "true|false",
}


class Shape(BaseModel):
    """Part of a file that people write: an unknown field is an error, and nothing is coerced."""

    model_config = ConfigDict(**STRICT, frozen=True, defer_build=True)


def matching(pattern: str, requirement: str) -> AfterValidator:
    """Text of a certain form, with `requirement` as the message: a regular expression helps few readers."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(requirement)
        return text

    return AfterValidator(check)


def editor_schema(shape: Any, title: str) -> dict[str, Any]:
    schema = adapter_for(shape).json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": title}


@cache
def adapter_for(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def parse_shape(shape: type[T], document: Document, code: str = SHAPE_INVALID) -> T:
    """The document's data as `shape`. Raises `Refused` with every misfit."""
    try:
        parsed: T = adapter_for(cast(Any, shape)).validate_python(document.data)
    except ValidationError as error:
        found = misfits(shape, document.data, error)
        raise Refused(*(document.problem(at, code, message) for at, message in found)) from None
    return parsed


def misfits(shape: Any, data: Any, error: ValidationError) -> list[tuple[Location, str]]:
    """One location and message for each place where `data` does not fit `shape`."""
    if error.error_count() > _MOST_MISFITS:
        return [
            (
                (),
                f"{error.error_count():,} things are out of shape, too many to list; is it meant for trueup?",
            )
        ]
    found = [(_in_data(data, detail), detail) for detail in error.errors(include_url=False)]
    # Where one branch of a union got inside a value, that the others are of another type is beside the point.
    entered = {at[:length] for at, _ in found for length in range(len(at))}
    messages: dict[Location, str] = {}
    for at, detail in found:
        if at not in messages and not (at in entered and detail["type"] in _EXPECTED):
            messages[at] = _message(shape, at, detail)
    return list(messages.items())


def _in_data(data: Any, detail: ErrorDetails) -> Location:
    """pydantic's location without the steps that name a branch of a union."""
    at: list[str | int] = []
    for step in detail["loc"]:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]  # type: ignore[index]
            at.append(step)
    return (*at, detail["loc"][-1]) if detail["type"] == "missing" else tuple(at)


def _message(shape: Any, at: Location, detail: ErrorDetails) -> str:
    kind, value = detail["type"], detail["input"]
    field = next((f"`{step}`" for step in reversed(at) if isinstance(step, str)), "the document")
    if at and isinstance(at[-1], int):
        field = f"each item of {field}"
    if kind == "missing":
        return f"{field} is required"
    if kind == "extra_forbidden":
        schema = _json_schema(shape)
        return f"unknown field {field}" + did_you_mean(str(at[-1]), _fields_at(schema, at[:-1], schema))
    if kind == "string_type" and isinstance(value, int | float):
        return f"{field} must be text; put it in quotes"
    if kind in _UNQUOTED and isinstance(value, str) and re.fullmatch(_UNQUOTED[kind], value):
        return f"{field} must be {_EXPECTED[kind]}; write it without quotes"
    if kind in _EXPECTED:
        return f"{field} must be {_EXPECTED[kind]}" + (", and is empty" if value is None else "")
    if kind in ("value_error", "assertion_error"):
        return f"{field} {detail['ctx']['error']}"
    subject, should, rest = detail["msg"].partition(" should ")
    return f"{field} must {rest}" if should and " " not in subject else f"{field}: {detail['msg']}"


@cache
def _json_schema(shape: Any) -> dict[str, Any]:
    return adapter_for(shape).json_schema()


def _fields_at(schema: Any, at: Location, root: dict[str, Any]) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    for branch in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from _fields_at(branch, at, root)
    fields = schema.get("properties", {})
    if not at:
        yield from fields
    elif isinstance(at[0], int):
        yield from _fields_at(schema.get("items"), at[1:], root)
    else:
        yield from _fields_at(fields.get(at[0], schema.get("additionalProperties")), at[1:], root)
