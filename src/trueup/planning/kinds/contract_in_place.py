"""The part of planning a contract that is particular to one whose schema is edited in place."""

from typing import NamedTuple

from msgspec import structs

from trueup.contracts.claims import ID_TAKEN, Claims, Meaning, meaning_of
from trueup.contracts.in_place.growing import caught_up, rebuilt, step_to
from trueup.contracts.in_place.hops import bridged
from trueup.contracts.in_place.ordering import advanced
from trueup.contracts.model import Contract, Finding
from trueup.contracts.records import Declared, decode_declared
from trueup.planning.model import Past, PlanOptions


class Growth(NamedTuple):
    start: Contract | None  # where the commits before the last have brought it
    target: Contract
    findings: list[Finding]  # of the last step


def healed(target: Contract, wanted: Contract, applied: Contract) -> Contract:
    """The target when the file is as it was last applied: it has the versions of that time."""
    return structs.replace(target, versions=bridged(advanced(wanted, applied).versions))


def grown(
    declared: Declared,
    before: Contract | None,
    replaced: Contract | None,
    target: Contract,
    past: Past,
    options: PlanOptions,
) -> Growth:
    """The contract with the versions that its file's commits add, and the findings of the last step.

    `target` has all but those versions, and the steps of status and stage in commits that were skipped.
    `replaced` is the copy of an earlier env, if this one takes over.
    """
    claims: Claims = options.survey.claims

    def is_taken(schema_id: int, mine: Meaning) -> bool:
        holders = past.facts.get(schema_id, mine), claims.regained.get(schema_id, mine)
        return bool({*holders, *claims.ids.get(schema_id, ())} - {mine})

    states = (decode_declared(each.body) for each in past.declared)
    states = (state for state in states if state.contract.artifact_type == declared.contract.artifact_type)
    if past.is_whole:
        # An env that takes over may bring a version that the owner has refused.
        is_doubted = replaced is not None and not replaced.version(declared.contract.versions[0].version)
        start, (after, findings) = rebuilt([*states], declared, options.governance, is_taken, is_doubted)
    else:
        start = caught_up(before, states, options.governance, is_taken)
        after, findings = step_to(declared, start, options.governance, past.has_workspace)
    if past.declared:
        claims.regained.update((each.global_id, meaning_of(after, each)) for each in after.versions[:-1])
    metadata = target.metadata if past.is_whole or start == before else after.metadata
    return Growth(
        start, structs.replace(target, metadata=metadata, versions=bridged(after.versions)), findings
    )


def placed(finding: Finding, wanted: Contract, before: Contract | None) -> Finding:
    """The finding, located at a top-level key: such a file has no entry for a version."""
    [new] = wanted.versions
    if finding.code == ID_TAKEN:
        for earlier in before.versions if before else ():
            if earlier.global_id == new.global_id and earlier.version != new.version:
                message = (
                    f"the schema id {new.global_id} stays with version {earlier.version}; remove `globalId`"
                )
                finding = structs.replace(finding, message=message)
    if finding.version is None:
        return finding
    at = ("schema",) if finding.at in ((), ("content",)) else finding.at
    return structs.replace(finding, at=at, version=None)
