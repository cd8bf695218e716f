"""Digests that tell whether a check is still the one that was run. They are a stored format."""

from hashlib import sha256

from msgspec import json

from trueup.suites.model import Check, Suite


def digest(*parts: object) -> str:
    return sha256(json.encode(parts, order="sorted")).hexdigest()[:32]


def query_of(check: Check) -> str:
    """What it asks of a datasource."""
    return digest(
        check.kind, check.expectation_type, check.engine, check.config_data(), check.source_connection_id
    )


def definition_of(suite: Suite, check: Check) -> str:
    """All that its verdict depends on, apart from the data. Its name does not count."""
    return digest(suite.header.connection_id, suite.settings.target, query_of(check), check.thresholds)


def subject_of(suite: Suite, check: Check) -> str:
    """What its baseline describes."""
    return digest(suite.header.connection_id, suite.settings.target, check.expectation_type)
