"""Schema ids and subjects are unique across a workspace. Find the contracts that ask for a taken one."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from trueup.contracts.merging import KEEP_EVERY_VERSION
from trueup.contracts.model import MAX_SCHEMA_ID, Contract, Finding, Version, fingerprint

ID_TAKEN = "schema_id_collision"
SUBJECT_TAKEN = "duplicate_subject"


class Meaning(Struct, frozen=True, order=True):
    """What a schema id stands for, for ever."""

    identity: str
    version: str
    fingerprint: str


class Claims(Struct):
    """For each id and subject: its stored holder or, if it has none, all that ask for it."""

    ids: dict[int, set[Meaning]] = {}
    subjects: dict[str, set[str]] = {}
    # By subject: a stored holder that no longer asks for it. The subject is free once that change is written.
    unclaimed: dict[str, str] = {}
    # The ids of versions that were rebuilt from git's history, added as each contract is planned.
    regained: dict[int, Meaning] = {}


def subjects_of(contract: Contract) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*contract.subjects, f"{contract.group_id}:{contract.artifact_id}")))


def meaning_of(contract: Contract, version: Version) -> Meaning:
    return Meaning(contract.identity, version.version, version.fingerprint)


def gather(contracts: Iterable[Contract], ids: dict[int, Meaning], subjects: dict[str, str]) -> Claims:
    """A stored holder keeps what it has. Of several newcomers none wins, so every workspace agrees."""
    claims = Claims()
    for contract in contracts:
        for version in contract.versions:
            claims.ids.setdefault(version.global_id, set()).add(meaning_of(contract, version))
        for subject in subjects_of(contract):
            claims.subjects.setdefault(subject, set()).add(contract.identity)
    claims.ids.update((schema_id, {meaning}) for schema_id, meaning in ids.items())
    for subject, holder in subjects.items():
        if holder in claims.subjects.get(subject, ()):
            claims.subjects[subject] = {holder}
        else:
            claims.unclaimed[subject] = holder
    return claims


def clashes(contract: Contract, before: Contract | None, claims: Claims) -> Iterator[Finding]:
    """`before` stands in for the workspace where there is none, as in a pull request's check."""
    earlier = {
        version.global_id: meaning_of(contract, version) for version in (before.versions if before else ())
    }
    can_choose_id = contract.artifact_type not in KEEP_EVERY_VERSION
    for version in contract.versions:
        mine = meaning_of(contract, version)
        if others := {*claims.ids.get(version.global_id, ()), earlier.get(version.global_id, mine)} - {mine}:
            message = _collision(version.global_id, mine, min(others), claims, can_choose_id)
            yield Finding(ID_TAKEN, message, ("globalId",), version.version)
    for subject in subjects_of(contract):
        if rivals := claims.subjects.get(subject, set()) - {contract.identity}:
            yield _subject_taken(contract, subject, claims.unclaimed.get(subject) or min(rivals))


def takeovers(contract: Contract, claims: Claims) -> Iterator[tuple[str, Finding]]:
    """Each contract that must first give up a subject that this one asks for, and the finding if not."""
    for subject in subjects_of(contract):
        if holder := claims.unclaimed.get(subject):
            yield holder, _subject_taken(contract, subject, holder)


def _subject_taken(contract: Contract, subject: str, holder: str) -> Finding:
    at = ("subjects", contract.subjects.index(subject)) if subject in contract.subjects else ("artifactId",)
    message = f"the subject `{subject}` also belongs to {holder}; take it from there, or prune that contract"
    return Finding(SUBJECT_TAKEN, message, at)


def _collision(schema_id: int, mine: Meaning, other: Meaning, claims: Claims, can_choose_id: bool) -> str:
    if (other.identity, other.version) == (mine.identity, mine.version):
        cause = f"the schema id {schema_id} stands for an earlier schema of this version, for ever"
    else:
        cause = f"the schema id {schema_id} is also that of {other.identity} version {other.version}"
    if not can_choose_id:
        return f"{cause}; give this version another number"
    # Derived from the version, so that two that collide are not offered the same id.
    free = int(fingerprint(mine)[:8], 16) % MAX_SCHEMA_ID + 1
    while free in claims.ids:
        free = free % MAX_SCHEMA_ID + 1
    return f"{cause}; give this version the line `globalId: {free}`"
