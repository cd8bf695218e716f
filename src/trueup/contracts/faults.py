"""Hold a contract's tags and rules against the fields of its schemas."""

from collections.abc import Callable, Iterator

from trueup.contracts.model import (
    TAG_INVALID,
    Contract,
)
from trueup.contracts.rules.checking import RULE_INVALID, ruleset_problems
from trueup.contracts.rules.model import RuleSet
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.tags import covered_types, has_path, path_problem, tag_names
from trueup.contracts.tag_names import tags_meant
from trueup.documents.problems import Location

_NEITHER_TEXT_NOR_BYTES = ("int", "long", "float", "double", "boolean", "enum", "fixed")
Fault = tuple[Location, str, str]  # where, the code and the message


def faults(contract: Contract, schema_at: Callable[[int], Schema | None]) -> Iterator[Fault]:
    """What is wrong with the tags and rules.

    `schema_at` gives a version's schema by position, or None if it does not parse. It is called lazily.
    """
    newest_first = range(len(contract.versions))[::-1]
    for path, tags in contract.tags.items():
        if (meant := tags_meant(tags)) != set(tags):
            yield ("tags", path), TAG_INVALID, f"write each tag as a bare name: [{', '.join(sorted(meant))}]"
        if not any(schema is None or has_path(schema, path) for schema in map(schema_at, newest_first)):
            newest = schema_at(newest_first[0]) if newest_first else None
            reason = newest and path_problem(newest, path)
            yield ("tags", path), TAG_INVALID, reason or f"there is no schema yet with a field `{path}`"

    for level, ruleset, position in _rulesets(contract):
        by_tag = any(rule.tags for rule in (*ruleset.domain_rules, *ruleset.migration_rules))
        schema = schema_at(position) if by_tag and position >= 0 else None
        known = tag_names(schema, contract.tags) if schema else None
        for at, message in ruleset_problems(ruleset, known):
            yield (*level, *at), RULE_INVALID, message


def unencryptable_fields(contract: Contract, schemas: list[Schema]) -> Iterator[Fault]:
    """Only a warning: such a field may always be null, and a record that fails is never sent."""
    for level, ruleset, position in _rulesets(contract):
        for index, rule in enumerate(ruleset.domain_rules):
            if rule.type != "ENCRYPT" or rule.disabled:
                continue
            for path, node in covered_types(schemas[position], contract.tags, rule.tags):
                if node.logical or node.kind in _NEITHER_TEXT_NOR_BYTES:
                    message = (
                        f"rule `{rule.name}`: only plain text and bytes can be encrypted, so it will reject "
                        f"each record with a value in `{path}` ({node.logical or node.kind}); "
                        "make the field text, or give it another tag"
                    )
                    yield (*level, "domainRules", index, "tags"), "field_not_encryptable", message
                    break


def _rulesets(contract: Contract) -> Iterator[tuple[Location, RuleSet, int]]:
    """Each ruleset that has rules: its place, and the position of the version that it is checked against."""
    # The newest version is what producers write: a rule that encrypts none of its fields protects nothing.
    if contract.ruleset:
        yield ("ruleset",), contract.ruleset, len(contract.versions) - 1
    for position, version in enumerate(contract.versions):
        if version.ruleset:
            yield ("versions", position, "ruleset"), version.ruleset, position
