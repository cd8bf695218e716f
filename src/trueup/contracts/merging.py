"""Lay a declared contract over the stored one, and name what differs."""

from collections.abc import Sequence

from msgspec import structs

from trueup.contracts.model import DEPRECATED, DRAFT, STABLE, Contract, Metadata, Version

# Their files hold only the newest version, so leaving one out does not ask for its removal.
KEEP_EVERY_VERSION = frozenset({"PLATFORM", "ODCS"})


def overlaid(declared: Contract, stored: Contract | None, prune: bool = False) -> Contract:
    """`declared`, with what it may leave out taken from `stored`: status, stage, stamps and versions."""
    if stored is None:
        return declared
    new, old = declared.metadata, stored.metadata
    metadata = structs.replace(
        new,
        status=new.status or old.status,
        stage=new.stage or old.stage,
        stable_date=new.stable_date or old.stable_date,
        deprecated_date=new.deprecated_date or old.deprecated_date,
    )
    names = {version.version for version in declared.versions}
    if declared.artifact_type in KEEP_EVERY_VERSION and declared.artifact_type == stored.artifact_type:
        versions = (*(kept for kept in stored.versions if kept.version not in names), *declared.versions)
    elif prune or all(version.version in names for version in stored.versions):
        versions = declared.versions
    else:
        versions = _interleaved(declared.versions, stored.versions)
    return structs.replace(declared, metadata=metadata, versions=versions)


def _interleaved(declared: Sequence[Version], stored: Sequence[Version]) -> tuple[Version, ...]:
    """An undeclared version stays behind the one that it followed, ahead of any new one."""
    followers: dict[str | None, list[Version]] = {None: [], **{version.version: [] for version in declared}}
    previous = None
    for version in stored:
        if version.version in followers:
            previous = version.version
        else:
            followers[previous].append(version)
    merged = followers[None]
    for version in declared:
        if merged and version.compatibility_group is None:
            version = structs.replace(version, compatibility_group=merged[-1].compatibility_group)
        merged += [version, *followers[version.version]]
    return tuple(merged)


def dated(metadata: Metadata, stated: Metadata, before: Metadata, today: str) -> Metadata:
    """Stamp the day of a status step, and drop the stamp of a step that is undone. Stated dates win."""
    if metadata.status == before.status:
        return metadata
    stable, deprecated = metadata.stable_date, metadata.deprecated_date
    if metadata.status == DRAFT:
        stable, deprecated = stated.stable_date, stated.deprecated_date
    elif metadata.status == STABLE:
        stable, deprecated = stable or today or None, stated.deprecated_date
    elif metadata.status == DEPRECATED:
        deprecated = deprecated or today or None
    return structs.replace(metadata, stable_date=stable, deprecated_date=deprecated)


def differences(before: Contract, after: Contract, exactly: bool = False) -> tuple[str, ...]:
    """The fields that differ, as a file spells them. Only with `exactly` does a schema's layout count."""
    if before == after:
        return ()
    if not exactly:
        before, after = _without_layout(before), _without_layout(after)
    fields = [name for name in _differing(before, after) if name != "metadata"]
    return (*_differing(before.metadata, after.metadata), *fields)


def _differing(before: Contract | Metadata, after: Contract | Metadata) -> list[str]:
    pairs = zip(before.__struct_encode_fields__, structs.astuple(before), structs.astuple(after), strict=True)
    return [name for name, old, new in pairs if old != new]


def _without_layout(contract: Contract) -> Contract:
    versions = (structs.replace(v, content="", path="", files={}, imports=()) for v in contract.versions)
    return structs.replace(contract, versions=tuple(versions))
