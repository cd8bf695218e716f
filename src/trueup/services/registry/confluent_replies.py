"""One version of a subject as Confluent's clients take it: its text, tags and one ruleset."""

from typing import Any

from msgspec import structs

from trueup.contracts.guids import guid_of
from trueup.contracts.model import Version
from trueup.contracts.rules.confluent import OURS_ONLY, confluent_ruleset
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.model import Rule, RuleSet
from trueup.contracts.schemas.confluent_tags import confluent_tags
from trueup.contracts.schemas.serving import Served, served
from trueup.services.registry.subjects import Entry, Subject

Reply = dict[str, Any]

ID_PROPERTY = "trueup.id"

_CANNOT_MIGRATE = (
    Rule(name="upgrade-by-number", kind="TRANSFORM", type=OURS_ONLY, mode="UPGRADE", on_failure="ERROR"),
    Rule(name="downgrade-by-number", kind="TRANSFORM", type=OURS_ONLY, mode="DOWNGRADE", on_failure="ERROR"),
)


def version_reply(subject: Subject, entry: Entry, serialized: bool) -> Reply:
    place = {"subject": subject.name, "version": entry.number, "id": entry.version.global_id}
    return place | schema_reply(subject, entry, serialized) | ({"deleted": True} if entry.deleted else {})


def schema_reply(subject: Subject, entry: Entry, serialized: bool) -> Reply:
    rulebook = subject.rulebook(entry)
    contract, version, schema = rulebook.contract, entry.version, entry.schema
    ruleset = _ruleset(subject, entry, rulebook)
    return {
        "guid": str(guid_of(contract, version)),
        **file_reply(served(schema, serialized), contract.artifact_type, version.global_id),
        "metadata": {"tags": confluent_tags(schema, contract.tags), "properties": properties(version)},
        **({"ruleSet": ruleset.as_json()} if ruleset else {}),
    }


def file_reply(file: Served, schema_type: str, schema_id: int) -> Reply:
    """A reference names the importer's own copy of a file: a contract may hold the subject of its path."""
    references = [
        {"name": name, "subject": f":import:{schema_id}:{name}", "version": 1} for name in file.references
    ]
    return {"schema": file.text, "schemaType": schema_type, "references": references}


def properties(version: Version) -> dict[str, str]:
    group = {"trueup.compatibilityGroup": version.compatibility_group} if version.compatibility_group else {}
    return {ID_PROPERTY: str(version.global_id), "trueup.version": version.version, **group}


def _ruleset(subject: Subject, entry: Entry, rulebook: Rulebook) -> RuleSet:
    """A client migrates a record by running the rules of each number between the writer's and its own.

    Where that is not the way from one version to the other, it meets a rule that it cannot run.
    """
    contract, global_rules = entry.contract, subject.global_rules
    ruleset = confluent_ruleset(rulebook, entry.version)
    levels = [global_rules, contract.ruleset, *(each.version.ruleset for each in subject.entries)]
    if not any(level.migration_rules for level in levels):
        return ruleset

    steps = _steps(subject, entry)
    numbers = [step.number for step in steps]
    follows_unknown = numbers[:1] == [entry.number] and any(e.number < entry.number for e in subject.entries)
    if follows_unknown or numbers != sorted(numbers):
        return structs.replace(ruleset, migration_rules=_CANNOT_MIGRATE)
    if any(step is entry for step in steps) and steps[0].deleted:
        with_pruned = structs.replace(contract, versions=tuple(step.version for step in steps))
        rules = confluent_ruleset(Rulebook(with_pruned, global_rules), entry.version).migration_rules
        return structs.replace(ruleset, migration_rules=rules)
    return ruleset


def _steps(subject: Subject, entry: Entry) -> list[Entry]:
    """The contract's live versions, after those that were pruned from its start.

    One that was pruned from the middle is no step: the file has since bridged its neighbours.
    """
    own = [each for each in subject.entries if each.contract.identity == entry.contract.identity]
    live = [each for each in own if not each.deleted]
    first = min((each.number for each in live), default=float("inf"))
    return [*{each.number: each for each in own if 0 < each.number < first}.values(), *live]
