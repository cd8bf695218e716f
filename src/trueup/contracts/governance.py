"""The rules that an organisation sets for every contract. They apply only when a contract changes."""

from collections.abc import Iterator

from msgspec import Struct, structs

from trueup.contracts.merging import differences
from trueup.contracts.model import DEPRECATED, PROD, STABLE, Contract, Finding, Metadata
from trueup.contracts.retagging import retagged

VIOLATION = "governance_violation"
_LIFECYCLE = frozenset({"status", "stage", "stableDate", "deprecatedDate", "sunsetDate", "deprecationReason"})


class Governance(Struct, frozen=True):
    require_owner: bool = False
    require_classification: bool = False
    prevent_deprecated_updates: bool = True
    require_stable_for_prod: bool = True

    def tightened(self, rules: dict[str, bool]) -> "Governance":
        """A manifest may switch a rule on, never off."""
        return structs.replace(self, **{rule: True for rule, wanted in rules.items() if wanted})


def violations(before: Contract | None, after: Contract, rules: Governance) -> Iterator[Finding]:
    metadata = after.metadata
    if rules.require_owner and not metadata.owner_team:
        yield _violation("ownerTeam", "governance requires an owner; name the team that owns this contract")
    if rules.require_classification and not metadata.classification:
        yield _violation("classification", "governance requires a classification; give this contract one")
    if rules.require_stable_for_prod and _enters_prod_unstable(before.metadata if before else None, metadata):
        status = metadata.status or "not set"
        yield _violation("stage", f"only a STABLE contract may enter PROD, and the status is {status}")
    if rules.prevent_deprecated_updates and before and metadata.status == DEPRECATED:
        yield from _updates_to_deprecated(before, after)


def _enters_prod_unstable(before: Metadata | None, after: Metadata) -> bool:
    if after.stage != PROD or after.status == STABLE or (before and before.stage == PROD):
        return False
    # It may have entered while STABLE, and been deprecated there.
    return not (after.status == DEPRECATED and (before is None or before.status == STABLE))


def _updates_to_deprecated(before: Contract, after: Contract) -> Iterator[Finding]:
    fields = [field for field in differences(before, after) if field not in _LIFECYCLE]
    if "versions" in fields and _schemas_and_rules(after) < _schemas_and_rules(before):
        fields.remove("versions")  # clearing out old versions is part of retiring a contract
    if "versions" in fields and "versions" not in differences(retagged(before), retagged(after)):
        fields.remove("versions")  # the same schemas, in which this release finds more tags
    if before.metadata.status == DEPRECATED:
        way_out = "declare a new contract instead"
    else:
        # One change cannot show that the edit came before the deprecation. Metadata may change with it.
        fields = [field for field in fields if field not in Metadata.__struct_encode_fields__]
        way_out = "make the edit first, and deprecate the contract in a commit of its own"
    if fields:
        changed = ", ".join(f"`{field}`" for field in fields)
        yield _violation("status", f"a DEPRECATED contract cannot change, and {changed} would; {way_out}")


def _schemas_and_rules(contract: Contract) -> set[tuple[str, int, str, str]]:
    return {(v.version, v.global_id, v.fingerprint, repr(v.ruleset)) for v in contract.versions}


def _violation(field: str, message: str) -> Finding:
    return Finding(VIOLATION, message, ("metadata", field))
