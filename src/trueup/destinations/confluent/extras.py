"""Pure: what a version carries beside its schema. Confluent copies each part to the next unless it is given.

A part that git has never stated for a subject is somebody else's, and is left as it is.
"""

from collections.abc import Collection, Mapping
from typing import Any

from trueup.contracts.labels import LABELS
from trueup.contracts.rules.confluent import confluent_ruleset
from trueup.contracts.schemas.confluent_tags import confluent_tags
from trueup.destinations.confluent.wire import Metadata, Registered
from trueup.destinations.registries.editions import Edition, can_be_stated, labels_of, plain_ruleset

PROPERTIES, TAGS, RULES = PARTS = "metadata", "field tags", "rules"

Extras = dict[str, dict[str, Any]]  # by part; each is empty if there is none


def extras_of(edition: Edition) -> Extras:
    """Tags that are written in the schema travel with its text, unless a rule needs them spelled out.

    Those in Protobuf comments do not: Confluent drops comments.
    """
    contract, version = edition.contract, edition.version
    has_rules = contract.ruleset or any(each.ruleset for each in contract.versions)
    rules = confluent_ruleset(edition.rulebook, version).as_json() if has_rules else {}
    texts = (version.content, *version.files.values()) if contract.artifact_type == "PROTOBUF" else ()
    spells_out = contract.tags or has_rules or any("@tag" in text for text in texts)
    tags = confluent_tags(edition.schema, contract.tags) if spells_out else {}
    return {PROPERTIES: labels_of(contract), TAGS: _sorted(tags), RULES: plain_ruleset(rules)}


def extras_in(registered: Registered) -> Extras:
    metadata = registered.metadata or Metadata()
    properties = {
        key: value for key, value in (metadata.properties or {}).items() if can_be_stated(key, value)
    }
    return {
        PROPERTIES: properties,
        TAGS: _sorted(metadata.tags or {}),
        RULES: plain_ruleset(registered.rule_set or {}),
    }


def as_request(
    edition: Edition, wanted: Extras, stated: Collection[str], latest: Registered | None
) -> dict[str, Any]:
    """No empty ruleset is sent but to clear one: Confluent Cloud refuses any from a plan without rules."""
    sent = {part: value for part, value in wanted.items() if value or part in stated}
    request: dict[str, Any] = {"ruleSet": sent[RULES]} if RULES in sent else {}
    if PROPERTIES in sent or TAGS in sent:
        there = latest.metadata if latest and latest.metadata else Metadata()
        extras = (extras_in(latest) if latest else {}) | sent
        group = {LABELS["compatibilityGroup"]: name} if (name := edition.version.compatibility_group) else {}
        others = {
            key: value
            for key, value in (there.properties or {}).items()
            if not (can_be_stated(key, value) or key == "confluent:version")
        }
        request["metadata"] = {
            "properties": others | extras.get(PROPERTIES, {}) | group,
            "tags": extras.get(TAGS, {}),
        }
        request["metadata"] |= {"sensitive": there.sensitive} if there.sensitive else {}
    return request


def _sorted(tags: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {path: sorted(set(names)) for path, names in tags.items() if names}
