"""Whether a request's body is safe to hand to a route."""

import json
from typing import Any

from trueup.api.errors import Failure
from trueup.documents.json_values import RepeatedKey, first_forbidden, without_repeats
from trueup.documents.yaml_events import HOLDS_NUL, TOO_MANY_DIGITS

MAX_DEPTH = 100
MOST_JSON_PARTS = 500_000  # parsed, each takes up to 200 bytes, however short its text
MOST_SCHEMA_PARTS = 200_000  # compiled and compared, each takes up to 1 KB
MOST_REFERENCES = 200  # of one schema


def flaw_of(body: bytes, content_type: str) -> str | None:
    """Never quotes the body. Raises `Failure` for one that would be too large once parsed."""
    if (
        len(body) > MOST_JSON_PARTS
        and "json" in content_type
        and sum(map(body.count, b"{[,")) > MOST_JSON_PARTS
    ):
        message = f"the body has more than the limit of {MOST_JSON_PARTS:,} of `{{`, `[` and `,`"
        raise Failure(413, "limit_exceeded", message)
    if b"\0" in body:
        return HOLDS_NUL
    data: Any = None
    try:
        text = body.decode("utf-8-sig")
        if body and "json" in content_type:
            data = json.loads(text, object_pairs_hook=without_repeats)
    except UnicodeDecodeError:
        return "is not UTF-8 text"
    except json.JSONDecodeError as error:
        return f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except RepeatedKey:
        return "repeats a key in one object"
    except RecursionError:
        return f"nested more than {MAX_DEPTH} levels deep"
    except ValueError:
        return TOO_MANY_DIGITS
    forbidden = first_forbidden(data if isinstance(data, dict | list) else [data], MAX_DEPTH)
    return forbidden[1] if forbidden else None


def bounded_schema(text: str) -> str:
    """A part of a schema in any format opens with a bracket, or ends with a comma or a semicolon."""
    if sum(map(text.count, "{[,;")) > MOST_SCHEMA_PARTS:
        message = f"the schema has more than the limit of {MOST_SCHEMA_PARTS:,} of `{{`, `[`, `,` and `;`"
        raise Failure(413, "limit_exceeded", message)
    return text
