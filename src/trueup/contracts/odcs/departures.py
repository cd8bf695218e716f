"""Where a file departs from the JSON Schema of its own `apiVersion`, in words that quote no value."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from trueup.contracts.odcs import standard
from trueup.contracts.odcs.nodes import Note
from trueup.documents.problems import Location, did_you_mean

MOST_SHOWN = 100

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "empty",
}
_LIMITS = {
    "minItems": "must have at least {} item(s)",
    "maxItems": "may have at most {} items",
    "minimum": "must be at least {}",
    "exclusiveMinimum": "must be above {}",
}


def departures(data: dict[str, Any]) -> list[Note]:
    claimed = data.get("apiVersion")
    version = claimed if claimed in standard.VERSIONS else standard.NEWEST
    found = _misfits(version, data)
    if not found:
        return []
    newest = found if version == standard.NEWEST else _misfits(standard.NEWEST, data)
    still_wrong = {at[:length] for at, _ in newest for length in range(len(at) + 1)}
    notes = []
    for at, complaint in found[:MOST_SHOWN]:
        message = _unknown_field(str(at[-1])) if complaint is None else f"{_subject(at)} {complaint}"
        way_out = "" if at in still_wrong else f"; {standard.NEWEST} allows it"
        notes.append(Note(at, f"not ODCS {version}: {message}{way_out}"))
    if len(found) > MOST_SHOWN:
        notes.append(
            Note(found[MOST_SHOWN][0], f"not ODCS {version} in {len(found) - MOST_SHOWN} more places")
        )
    return notes


Misfit = tuple[Location, str | None]  # None: the field does not belong


def _misfits(version: str, data: dict[str, Any]) -> list[Misfit]:
    """The first complaint about each place."""
    first: dict[Location, str | None] = {}
    for at, complaint in _explain(standard.validator(version).iter_errors(data), data):
        first.setdefault(at, complaint)
    return list(first.items())


def _explain(errors: Iterable[Any], data: dict[str, Any]) -> Iterator[Misfit]:
    for error in errors:
        at, keyword, detail = _location(data, error.instance_path), error.kind.name, error.kind.as_dict()
        if keyword == "required":
            yield (*at, detail["property"]), "is required"
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            yield from (((*at, field), None) for field in detail["unexpected"])
        elif keyword in ("oneOf", "anyOf"):
            yield from _explain_choice(error, at, detail.get("context") or [], data)
        else:
            yield at, _complaint(keyword, detail, error.instance)


def _explain_choice(
    error: Any, at: Location, branches: list[list[Any]], data: dict[str, Any]
) -> Iterator[Misfit]:
    """Of the forms that a value may take, complain in terms of the one that was evidently meant."""

    def is_other_form(fault: Any) -> bool:
        missing = fault.kind.name == "required" and str(fault.kind.as_dict()["property"]).startswith("must")
        return missing or (fault.kind.name == "type" and fault.instance_path == error.instance_path)

    meant = [faults for faults in branches if not any(map(is_other_form, faults))]
    if len(meant) == 1 and meant[0]:
        yield from _explain(meant[0], data)
    elif "DataQualityOperators" in error.schema_path:
        yield at, "must have exactly one operator, such as `mustBe`"
    elif branches and not meant:
        types = [
            name for faults in branches for fault in faults for name in fault.kind.as_dict().get("types", ())
        ]
        yield at, _complaint("type", {"types": dict.fromkeys(types)}, error.instance)
    else:
        yield at, "has none of the forms that it may take"


def _location(data: Any, path: list[str | int]) -> Location:
    """The validator reports a key made of digits as a number."""
    at: list[str | int] = []
    for step in path:
        at.append(str(step) if isinstance(data, dict) else step)
        data = data.get(at[-1]) if isinstance(data, dict) else data[step]
    return tuple(at)


def _complaint(keyword: str, detail: dict[str, Any], value: Any) -> str:
    if keyword == "type":
        quotes = "string" in detail["types"] and isinstance(value, int | float)
        return (
            f"must be {' or '.join(_TYPES[name] for name in detail['types'])}" + "; put it in quotes" * quotes
        )
    if keyword == "enum":
        hint = did_you_mean(value, detail["options"]) if isinstance(value, str) else ""
        return f"is not a known value{hint}" if hint else f"must be one of {', '.join(detail['options'])}"
    if keyword in _LIMITS:
        return _LIMITS[keyword].format(detail["limit"])
    if keyword == "pattern":
        return f"must match {detail['pattern']}"
    if keyword == "uniqueItems":
        return "may not repeat an item"
    return "has a field that it may not have here" if keyword == "not" else f"breaks the rule `{keyword}`"


def _subject(at: Location) -> str:
    field = next((f"`{step}`" for step in reversed(at) if isinstance(step, str)), "the document")
    return f"this item of {field}" if at and isinstance(at[-1], int) else field


@lru_cache(maxsize=256)
def _unknown_field(field: str) -> str:
    if field in standard.field_names():
        return f"`{field}` does not belong here"
    return f"unknown field `{field[:80]}`{did_you_mean(field, sorted(standard.field_names()))}"
