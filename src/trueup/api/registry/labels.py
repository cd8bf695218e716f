"""Apicurio keeps a contract's metadata in labels. Here they are only a view of its fields."""

from typing import Any

from msgspec import to_builtins

from trueup.contracts.labels import DATES, FIELDS, LABELS
from trueup.contracts.model import Metadata


def metadata_json(metadata: Metadata, compatibility_group: str | None) -> dict[str, str]:
    fields: dict[str, str] = to_builtins(metadata)
    return fields | {"compatibilityGroup": compatibility_group} if compatibility_group else fields


def with_metadata(labels: dict[str, str], metadata: dict[str, str]) -> dict[str, str]:
    return labels | {LABELS[field]: value for field, value in metadata.items()}


def split(labels: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The plain labels, and the metadata that the others stand for."""
    plain = {key: value for key, value in labels.items() if key not in FIELDS}
    return plain, _without_blanks({FIELDS[key]: value for key, value in labels.items() if key in FIELDS})


def editable(metadata: dict[str, Any]) -> dict[str, Any]:
    """The dates are stamped by a status step. A client may send back what it read, so they are no error."""
    return _without_blanks({field: value for field, value in metadata.items() if field not in DATES})


def _without_blanks(metadata: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in metadata.items() if not isinstance(value, str) or value.strip()}
