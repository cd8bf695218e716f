"""Read a document that names one schema file."""

from msgspec import structs

from trueup.contracts.definition import (
    ReadFile,
    artifact_from,
    fingerprint_of,
    read_schema,
    version_from,
)
from trueup.contracts.document import VersionShape, contract_shape
from trueup.contracts.faults import faults, unencryptable_fields
from trueup.contracts.model import Contract, Finding, Version
from trueup.contracts.rules.checking import RULE_INVALID
from trueup.contracts.rules.model import RuleSet
from trueup.contracts.schemas.files import ListFolder
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import Document

_NAME_LENGTH = 12  # part of schema ids, so it can never change
_NEEDS_A_GROUP = "these rules carry records into a `compatibilityGroup`, so they would never run without one"


def read_in_place(
    document: Document, read_file: ReadFile, list_folder: ListFolder
) -> tuple[Contract, list[Finding], list[Problem]]:
    """The contract with its one version; the tags and rules that match no field of it; and warnings.

    Raises `Refused`. Whether those tags and rules are wrong depends on the earlier versions.
    """
    shape = contract_shape(document)
    contract = artifact_from(shape)
    unread = structs.replace(contract, versions=(Version("", "", "", 0),))
    problems = [document.problem(*fault) for fault in faults(unread, lambda _: None)]
    if contract.ruleset.migration_rules and not shape.compatibility_group:
        problems.append(document.problem(("ruleset", "migrationRules"), RULE_INVALID, _NEEDS_A_GROUP))
    entry = VersionShape.model_construct(content=shape.schema_file, imports=shape.imports)
    try:
        schema = read_schema(shape.artifact_type, entry, ("schema",), document, read_file, list_folder)
    except Refused as refusal:
        problems += refusal.problems
    if problems:
        raise Refused(*problems)

    version = version_from(contract, fingerprint_of(schema)[:_NAME_LENGTH], schema)
    version = structs.replace(
        version, global_id=shape.global_id or version.global_id, compatibility_group=shape.compatibility_group
    )
    contract = structs.replace(contract, versions=(version,))
    unmatched = [Finding(code, message, at) for at, code, message in faults(contract, lambda _: schema)]
    warnings = [document.problem(*doubt) for doubt in unencryptable_fields(contract, [schema])]

    # Migration rules are stored on the version, so that they remain when the file starts another group.
    version = structs.replace(version, ruleset=RuleSet(migration_rules=contract.ruleset.migration_rules))
    ruleset = RuleSet(domain_rules=contract.ruleset.domain_rules)
    return structs.replace(contract, ruleset=ruleset, versions=(version,)), unmatched, warnings
