"""How well a contract is looked after, from 0 to 1. It reads the definition, never any data."""

from msgspec import Struct

from trueup.contracts.model import STABLE, Contract


class Quality(Struct, frozen=True):
    overall: float
    completeness: float
    compliance: float
    stability: float


def quality_of(contract: Contract, declared_in_git: bool) -> Quality:
    metadata = contract.metadata
    # An ODCS file classifies only fields, and its contract takes the strictest.
    classifies_fields = contract.artifact_type == "ODCS" and metadata.classification
    completeness = _share(
        (contract.description or "").strip(),
        metadata.owner_team,
        metadata.owner_domain,
        metadata.support_contact,
        metadata.classification,
        contract.field_tags(contract.latest) or classifies_fields,
    )
    compliance = _share(contract.ruleset.domain_rules, metadata.status)
    stability = _share(metadata.status == STABLE, len(contract.versions) > 1, declared_in_git)
    return Quality(
        0.3 * completeness + 0.4 * compliance + 0.3 * stability, completeness, compliance, stability
    )


def _share(*checks: object) -> float:
    return sum(map(bool, checks)) / len(checks)
