"""A contract's versions as a registry takes them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import structs, to_builtins

from trueup.contracts.labels import DATES, FIELDS, LABELS
from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.engine import Rulebook, domain_rules
from trueup.contracts.rules.model import NO_RULES, Rule
from trueup.contracts.rules.places import root_place
from trueup.contracts.rules.protection import protects
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.serving import Served, served
from trueup.contracts.schemas.tags import tagged_root
from trueup.destinations.client import shaped
from trueup.destinations.model import Applied, AppliedContract, Refusal
from trueup.destinations.registries.meanings import SCHEMA_TYPES, meaning_of, meaning_of_text
from trueup.documents.problems import Refused

LONGEST_LABEL = 512

_RULE_FIELDS = [field.encode_name for field in structs.fields(Rule)]


class Edition:
    """One version. Its schema is parsed only when it is asked for."""

    def __init__(self, rulebook: Rulebook, version: Version) -> None:
        self.rulebook, self.contract, self.version = rulebook, rulebook.contract, version
        self.name = version.version

    @property
    def schema(self) -> Schema:
        try:
            return self.rulebook.schema(self.version)
        except Refused:
            raise Refusal(f"the stored schema of version {self.name} no longer parses") from None

    @cached_property
    def served(self) -> Served:
        return served(self.schema) if self.version.files else Served(self.version.content)

    @cached_property
    def meaning(self) -> str:
        return meaning_of(self.schema)

    @cached_property
    def meaning_as_served(self) -> str:
        """A JSON Schema whose imports are written into it can read back as another document."""
        is_joined = self.version.files and self.contract.artifact_type == "JSON"
        return meaning_of_text("JSON", self.served.text, {}) if is_joined else self.meaning

    @property
    def is_a_break(self) -> bool:
        """Whether the contract's mode would hold it to a version of another compatibility group."""
        contract = self.contract
        earlier = contract.versions[: contract.versions.index(self.version)]
        held_to = earlier if contract.compatibility.endswith("_TRANSITIVE") else earlier[-1:]
        return any(each.compatibility_group != self.version.compatibility_group for each in held_to)

    def protecting_rule(self) -> str | None:
        """The name of a rule that encrypts or masks."""
        rules = domain_rules(self.contract, self.version, NO_RULES)
        if not (transforms := [rule for rule in rules if rule.kind == "TRANSFORM" and not rule.disabled]):
            return None
        root = root_place(tagged_root(self.schema, self.contract.tags))
        return next((rule.name for rule in transforms if protects(rule, root)), None)


class LastEditions:
    """The editions of the contract that was last asked for: a round works on one at a time."""

    def __init__(self) -> None:
        self._editions: list[Edition] = []

    def __call__(self, contract: Contract) -> list[Edition]:
        if not self._editions or self._editions[0].contract is not contract:
            self._editions = editions_of(contract)
        return self._editions


def with_a_schema(applied: Applied) -> AppliedContract | None:
    value = applied.value
    assert isinstance(value, AppliedContract)
    return value if value.contract.artifact_type in SCHEMA_TYPES and value.contract.versions else None


def editions_of(contract: Contract) -> list[Edition]:
    """Global rules are set in the workspace and not in git, so they are no part of them."""
    rulebook = Rulebook(contract)
    return [Edition(rulebook, version) for version in contract.versions]


def refuse_if_protected(editions: list[Edition], lacks: str) -> None:
    for rule in filter(None, (edition.protecting_rule() for edition in editions)):
        raise Refusal(
            f"this registry keeps no {lacks}, so producers would skip the rule `{rule}`, which protects data"
        )


def loses_a_transform(there: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Of two plain rulesets. Any domain rule that transforms may be one that encrypts or masks."""

    def transforms(ruleset: Mapping[str, Any]) -> dict[str, list[str]]:
        rules = (rule for rule in ruleset.get("domainRules", ()) if not rule.get("disabled"))
        return {str(it.get("name")): it.get("tags", []) for it in rules if it.get("kind") == "TRANSFORM"}

    before, after = transforms(there), transforms(wanted)
    return bool(before.keys() - after.keys()) or loses_a_tag(before, after)


def loses_a_tag(there: Mapping[str, Sequence[str]], wanted: Mapping[str, Sequence[str]]) -> bool:
    return any(set(tags).difference(wanted.get(name, ())) for name, tags in there.items())


def labels_of(contract: Contract) -> dict[str, str]:
    """Its labels and its metadata, less the dates that each workspace stamps for itself."""
    metadata = to_builtins(contract.metadata)
    return contract.labels | {LABELS[field]: value for field, value in metadata.items() if field not in DATES}


def can_be_stated(key: str, value: str) -> bool:
    """Whether `labels_of` could give this label. Any other is the registry's, and stays as it is."""
    if key in FIELDS:
        return FIELDS[key] not in (*DATES, "compatibilityGroup")
    fits = 0 < len(key) <= LONGEST_LABEL and len(value) <= LONGEST_LABEL
    return fits and not key.startswith(("contract.", "confluent:"))


def plain_ruleset(ruleset: Any) -> dict[str, Any]:
    """Servers fill in nulls and defaults, and keep a rule's tags as a set."""

    def plain(rule: dict[str, Any]) -> dict[str, Any]:
        fields = {key: rule[key] for key in _RULE_FIELDS if rule.get(key)}
        return fields | {"tags": sorted(shaped(fields["tags"], list[str]))} if "tags" in fields else fields

    lists = {kind: rules for kind, rules in shaped(ruleset, dict[str, Any]).items() if kind.endswith("Rules")}
    return {
        kind: list(map(plain, shaped(rules, list[dict[str, Any]]))) for kind, rules in lists.items() if rules
    }
