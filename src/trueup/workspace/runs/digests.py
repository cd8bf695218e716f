"""Digests that tell whether a check is still the one that was run. They are a stored format."""

from hashlib import sha256

from msgspec import json

from trueup.suites.model import Check, Suite

_NOT_A_PLACE = ("sampling", "batch", "strategy", "file_format")


def digest(*parts: object) -> str:
    return sha256(json.encode(parts, order="sorted")).hexdigest()[:32]


def query_of(check: Check) -> str:
    """A digest of what the check asks of a datasource."""
    return digest(
        check.kind, check.expectation_type, check.engine, check.config_data(), check.source_connection_id
    )


def definition_of(suite: Suite, check: Check) -> str:
    """A digest of all that the check's verdict depends on, apart from the data. Its name does not count."""
    return digest(suite.header.connection_id, suite.settings.target, query_of(check), check.thresholds)


def subject_of(suite: Suite, check: Check) -> str:
    """A digest of what the check's baseline describes."""
    # Monitors read every row, and one batch of files follows another.
    place = {key: value for key, value in (suite.settings.target or {}).items() if key not in _NOT_A_PLACE}
    return digest(suite.header.connection_id, place, check.expectation_type)
