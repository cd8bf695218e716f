"""Judge the step from one state of a contract to the next: lifecycle, governance and its type's own gate."""

import importlib
from collections.abc import Iterable

from trueup.contracts import evolution
from trueup.contracts.governance import Governance, violations
from trueup.contracts.lifecycle import illegal_steps
from trueup.contracts.merging import differences, overlaid
from trueup.contracts.model import DRAFT, IMMUTABLE, Contract, Finding, Proven

# For the types that `evolution` does not judge, the module with `judge(before, after)`; imported when needed.
GATES = {"PLATFORM": "platform.gate", "ODCS": "odcs.gate"}


def judge_step(
    before: Contract | None, after: Contract, governance: Governance, proven: Proven = frozenset()
) -> list[Finding]:
    if before is None:
        return [*violations(None, after, governance), *_gate(None, after, proven)]
    if not differences(before, after):
        return []
    return [
        *illegal_steps(before.metadata, after.metadata),
        *violations(before, after, governance),
        *_gate(before, after, proven),
    ]


def judge_as_new(contract: Contract, governance: Governance, proven: Proven) -> list[Finding]:
    """What would refuse the contract in an empty workspace."""
    return judge_step(None, contract, governance, proven)


def replayed(start: Contract, states: Iterable[Contract], governance: Governance) -> Contract:
    """The contract after each of `states` is applied in turn, skipping those that a pass would refuse."""
    for state in states:
        after = overlaid(state, start)
        if not any(finding.refuses for finding in judge_step(start, after, governance)):
            start = after
    return start


def _gate(before: Contract | None, after: Contract, proven: Proven) -> list[Finding]:
    if before and before.artifact_type != after.artifact_type:
        leftovers = {old.global_id for old in before.versions if old == after.version(old.version)}
        if before.versions and (before.metadata.status != DRAFT or leftovers):
            message = (
                f"this contract is stored as {before.artifact_type}, and only a DRAFT whose every version is "
                f"replaced can become {after.artifact_type}; declare it under another name"
            )
            return [Finding(IMMUTABLE, message, ("artifactType",))]
        before = None
    if after.artifact_type not in GATES:
        return evolution.judge(before, after, proven)
    if before is None or not before.versions or _newest(before) == _newest(after):
        return []
    gate = importlib.import_module(f"{__package__}.{GATES[after.artifact_type]}")
    findings: list[Finding] = gate.judge(before, after)
    return findings


def _newest(contract: Contract) -> tuple[str, str]:
    return contract.versions[-1].version, contract.versions[-1].fingerprint
