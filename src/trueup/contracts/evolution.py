"""The gate of Avro, JSON Schema and Protobuf contracts: stored versions stay, and new ones fit them."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from trueup.contracts.model import DRAFT, IMMUTABLE, INCOMPATIBLE, Contract, Finding, Proven, Version
from trueup.contracts.retagging import tags_in
from trueup.documents.problems import Refused

MIGRATION_REQUIRED = "migration_required"

Key = tuple[str, str, str | None]


def judge(before: Contract | None, after: Contract, proven: Proven) -> list[Finding]:
    changed = list(rewritten(before, after)) if before and before.metadata.status != DRAFT else []
    return [*changed, *_unbridged(after), *(() if changed else _incompatible(before, after, proven))]


def rewritten(before: Contract, after: Contract) -> Iterator[Finding]:
    stored = {version.version: version for version in before.versions}
    kept = [version for version in after.versions if version.version in stored]
    why = "only a DRAFT's may" if before.metadata.status else "only a DRAFT's may, and this one has no status"
    for version in kept:
        old = stored[version.version]
        # A loosely written Protobuf tag is no part of the fingerprint.
        retags = version.tags != old.tags and version.tags != tags_in(before, old)
        if version.fingerprint != old.fingerprint or retags:
            message = (
                f"the schema of the stored version {version.version} cannot change ({why}); "
                "put it back, and add the change as a new version"
            )
            yield Finding(IMMUTABLE, message, ("content",), version.version)
    position = {name: index for index, name in enumerate(stored)}
    for older, newer in pairwise(kept):
        if position[older.version] > position[newer.version]:
            message = f"{newer.version} is stored before {older.version}; list the versions oldest first"
            yield Finding(IMMUTABLE, message, (), newer.version)


def _unbridged(contract: Contract) -> Iterator[Finding]:
    for older, newer in pairwise(contract.versions):
        crosses = older.compatibility_group != newer.compatibility_group
        if crosses and not (newer.ruleset.upgrades or contract.ruleset.upgrades):
            message = (
                f"version {newer.version} leaves the compatibility group of {older.version}, so it needs a "
                "rule in mode UPGRADE under `ruleset.migrationRules`, to carry older records over"
            )
            yield Finding(MIGRATION_REQUIRED, message, ("compatibilityGroup",), newer.version)


def _incompatible(before: Contract | None, after: Contract, proven: Proven) -> Iterator[Finding]:
    """If both versions are stored already, it is only a warning: no request to the API could mend them."""
    standing = {_key(version) for version in before.versions} if before else set()
    for older, newer, message in _misfits(after, proven, _judged(before, after)):
        refuses = not {_key(older), _key(newer)} <= standing
        yield Finding(INCOMPATIBLE, message, ("content",), newer.version, refuses)


def _judged(before: Contract | None, after: Contract) -> set[tuple[Key, Key]]:
    """The pairs that were compared for `before`, if the mode and the policy are still the same."""
    terms = after.compatibility, after.compatibility_policy
    if before is None or (before.compatibility, before.compatibility_policy) != terms:
        return set()
    return {(_key(older), _key(newer)) for older, newer in held_pairs(before)}


def _misfits(
    after: Contract, proven: Proven, judged: set[tuple[Key, Key]]
) -> Iterator[tuple[Version, Version, str]]:
    """Only pairs that were not judged before are parsed."""
    pairs = [
        (old, new)
        for old, new in held_pairs(after)
        if (_key(old), _key(new)) not in judged and (old.fingerprint, new.fingerprint) not in proven
    ]
    if not pairs:
        return
    from trueup.contracts.definition import misfits, schema_of

    by_name = {version.version: version for version in after.versions}
    parsed = cache(lambda name: schema_of(after, by_name[name]))
    for older, newer in pairs:
        try:
            messages = misfits(after, older, parsed(older.version), parsed(newer.version))
        except Refused:
            messages = [f"the stored schema of {older.version} or {newer.version} no longer parses"]
        yield from ((older, newer, message) for message in messages)


def held_pairs(contract: Contract) -> Iterator[tuple[Version, Version]]:
    """Each pair of an older and a newer version that must be compatible under the contract's mode."""
    if contract.compatibility == "NONE":
        return
    groups: dict[str | None, list[Version]] = {}
    for newer in contract.versions:
        group = groups.setdefault(newer.compatibility_group, [])
        for older in group if contract.compatibility.endswith("_TRANSITIVE") else group[-1:]:
            if older.fingerprint != newer.fingerprint:
                yield older, newer
        group.append(newer)


def _key(version: Version) -> Key:
    return version.version, version.fingerprint, version.compatibility_group
