"""The versions that a contract gains from its file: now, and at the commits that no pass has seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import structs

from trueup.contracts.claims import Meaning, meaning_of
from trueup.contracts.governance import Governance
from trueup.contracts.in_place.judging import judge_edit
from trueup.contracts.in_place.ordering import advanced, alters_earlier_version
from trueup.contracts.lost_protection import lost_protection
from trueup.contracts.merging import overlaid
from trueup.contracts.model import Contract, Finding, Metadata, Version, fingerprint
from trueup.contracts.records import Declared
from trueup.contracts.steps import judge_as_new, judge_step

IsTaken = Callable[[int, Meaning], bool]  # whether a schema id stands for anything else


class Step(NamedTuple):
    after: Contract
    findings: list[Finding]


def step_to(
    state: Declared, before: Contract | None, governance: Governance, knows_every_version: bool = True
) -> Step:
    wanted = state.contract
    if not state.in_place:
        after = overlaid(wanted, before)
        findings = judge_step(before, after, governance, state.proven)
    elif before is None:
        after, findings = wanted, []
    else:
        after = advanced(wanted, before)
        findings = judge_edit(before, wanted, after, governance)
        if before.latest and before.latest.version != after.versions[-1].version:
            findings += lost_protection(after, [before.latest], ("schema",))
    if not any(finding.refuses for finding in findings):
        findings += judge_as_new(wanted, governance, state.proven)
    return Step(after, findings + _unmatched(state, before, after, knows_every_version))


def caught_up(
    before: Contract | None, states: Iterable[Declared], governance: Governance, is_taken: IsTaken
) -> Contract | None:
    """The contract as it would be if a pass had run at each of `states`, and skipped those it refuses."""
    for state in states:
        if len(_free_versions(state.contract, before, is_taken)) == len(state.contract.versions):
            after, findings = step_to(state, before, governance)
            before = before if any(finding.refuses for finding in findings) else after
    return before


def rebuilt(
    earlier: Sequence[Declared], state: Declared, governance: Governance, is_taken: IsTaken, is_doubted: bool
) -> tuple[Contract | None, Step]:
    """A contract with the version of every `earlier` state, and the step from there to `state`.

    Each version is kept because a message may carry its id. Git does not say which states a pass refused.
    Where a wrong guess would put records in another group or send them in clear, the passes are replayed
    to find out. `is_doubted` forces that replay for `state`.
    """
    refusals = cache(lambda: _certain_refusals([*earlier, state]))
    start = None
    for at, each in enumerate(earlier):
        free = _free_versions(each.contract, start, is_taken)
        contract = structs.replace(each.contract, metadata=Metadata(), versions=free)
        if free and not each.in_place:
            start = overlaid(contract, start)
        elif free and not (start and alters_earlier_version(start, free[0]) and refusals()[at]):
            start = advanced(contract, start)

    after = advanced(state.contract, start)
    findings = judge_as_new(state.contract, governance, state.proven)
    findings += _unmatched(state, None, after, knows_every_version=True)
    if start and not findings:
        alters = alters_earlier_version(start, after.versions[-1])
        if is_doubted or alters or lost_protection(after, after.versions[:-1], ()):
            findings = refusals()[-1]
    return start, Step(after, findings)


def _certain_refusals(states: Sequence[Declared]) -> list[list[Finding]]:
    """For each state, what refuses it whether or not reverts were approved, which git does not show."""
    both = (_refusals_in_turn(states, approves) for approves in (True, False))
    return [approving and denying for approving, denying in zip(*both, strict=True)]


def _refusals_in_turn(states: Iterable[Declared], approves: bool) -> Iterator[list[Finding]]:
    before, applied = None, set()
    for state in states:
        # Today's governance may be stricter than it was then.
        after, findings = step_to(state, before, Governance())
        digest = fingerprint(state.contract)
        refusals = [] if approves and digest in applied else [each for each in findings if each.refuses]
        if not refusals:
            before = after
            applied.add(digest)
        yield refusals


def _free_versions(contract: Contract, before: Contract | None, is_taken: IsTaken) -> tuple[Version, ...]:
    own = {
        version.global_id: meaning_of(contract, version) for version in (before.versions if before else ())
    }

    def is_free(version: Version) -> bool:
        mine = meaning_of(contract, version)
        return not is_taken(version.global_id, mine) and own.setdefault(version.global_id, mine) == mine

    return tuple(filter(is_free, contract.versions))


def _unmatched(
    state: Declared, before: Contract | None, after: Contract, knows_every_version: bool
) -> list[Finding]:
    if not state.unmatched:
        return []
    from trueup.contracts.in_place.absent_fields import judge_unmatched

    return list(judge_unmatched(state.unmatched, before, after, knows_every_version))
