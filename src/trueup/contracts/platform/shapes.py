"""The `PlatformContract` and `ConsumerPin` files, as people write them."""

import re
from typing import Annotated, Any, Literal, TypeGuard

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from trueup.contracts.document import MetadataShape
from trueup.contracts.platform.model import GROUP
from trueup.contracts.platform.types import MAX_PRECISION, SCALARS, TYPE_NAME
from trueup.documents.shapes import Shape, matching

MAX_NAME = 200


def _not_too_long(text: str) -> str:
    if len(text) > MAX_NAME:
        raise ValueError(f"is longer than the limit of {MAX_NAME} characters")
    return text


def _spelled(pattern: str, rule: str) -> tuple[AfterValidator, AfterValidator, WithJsonSchema]:
    schema = {"type": "string", "pattern": f"^{pattern}$", "maxLength": MAX_NAME}
    return AfterValidator(_not_too_long), matching(pattern, rule), WithJsonSchema(schema)


_SLUG = "[A-Za-z0-9][A-Za-z0-9._-]*"
_NUMBER = "(0|[1-9][0-9]{0,8})"
_VERSION_RULE = "must be three numbers, MAJOR.MINOR.PATCH, such as 1.2.0"
_TYPE = (
    rf"^\s*(array\s*<\s*|map\s*<\s*string\s*,\s*)*({'|'.join(SCALARS)}|record\s*<\s*{TYPE_NAME}\s*>)[\s>]*$"
)


def _not_a_number(value: Any) -> Any:
    if isinstance(value, int | float):  # putting `1.2` in quotes, as the usual message says, would not help
        raise ValueError(_VERSION_RULE)
    return value


Slug = Annotated[
    str,
    *_spelled(
        _SLUG,
        "must start with a letter or digit, and hold only letters, digits, `.`, `_` and `-`",
    ),
]
TypeName = Annotated[
    str, *_spelled(TYPE_NAME, "must start with a letter, and hold only ASCII letters, digits and `_`")
]
Key = Annotated[str, *_spelled(r"[^\x00-\x1f\x7f]+", "must be one line of text, and not empty")]
SchemaVersion = Annotated[
    str, BeforeValidator(_not_a_number), *_spelled(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}", _VERSION_RULE)
]
TypeExpression = Annotated[str, WithJsonSchema({"type": "string", "pattern": _TYPE, "examples": [*SCALARS]})]


class TypedShape(Shape):
    name: Key
    type: TypeExpression
    precision: int | None = Field(
        None, ge=1, le=MAX_PRECISION, description="A decimal's digits; 28 if left out"
    )
    scale: int | None = Field(
        None, ge=0, le=MAX_PRECISION, description="Those after the point; 9 if left out"
    )
    semantic_type: str | None = Field(None, alias="semanticType")
    description: str | None = None


class FieldShape(TypedShape):
    nullable: bool = False


class ParameterShape(TypedShape):
    required: bool = False


class RecordShape(Shape):
    name: TypeName
    description: str | None = None
    primary_key: list[str] = Field([], alias="primaryKey")
    fields: list[FieldShape] = Field(min_length=1)


class ColumnShape(Shape):
    name: Key
    origin: str | None = Field(None, alias="from", description="The source's field; `name` if left out")
    description: str | None = None


def _as_column(item: Any) -> Any:
    return item if isinstance(item, dict) else {"name": item}


# Not a union, whose message for a misspelt key would be that the item is not text.
Column = Annotated[ColumnShape, BeforeValidator(_as_column, json_schema_input_type=Key | ColumnShape)]


class ProjectionShape(Shape):
    name: TypeName
    description: str | None = None
    source: str
    cardinality: Literal["one", "many"] = "many"
    read_only: bool = Field(True, alias="readOnly", json_schema_extra={"const": True})
    fields: list[Column] = Field([], min_length=1, description="All of the source's if left out")
    parameters: list[ParameterShape] = Field([])


class PlatformShape(Shape):
    """Records, and read-only projections of them, in types that every language can hold."""

    kind: Literal["PlatformContract"]
    name: Slug
    schema_version: SchemaVersion = Field(alias="schemaVersion")
    description: str | None = None
    metadata: MetadataShape | None = None
    records: list[RecordShape] = Field(min_length=1)
    projections: list[ProjectionShape] = Field([])


def without_group(name: Any) -> Any:
    """A pin may name its contract as lists show it, `platform/orders`."""
    return name.removeprefix(f"{GROUP}/") if isinstance(name, str) else name


class PinShape(Shape):
    """The MAJOR version of a platform contract that one consumer is built against."""

    kind: Literal["ConsumerPin"]
    consumer: Slug
    contract: Annotated[Slug, BeforeValidator(without_group), WithJsonSchema({"type": "string"})]
    major: int = Field(ge=0, le=999_999_999)
    projections: list[TypeName] = Field([], max_length=1000, description="Those that the consumer calls")
    examples: dict[str, list[dict[str, Any]]] = Field(
        {}, max_length=1000, description="Parameters to call each one with"
    )


def is_slug(name: Any) -> TypeGuard[str]:
    return isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(_SLUG, name) is not None
