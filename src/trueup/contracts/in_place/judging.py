"""Judge one edit to a contract whose schema is edited in place."""

from collections.abc import Iterator

from msgspec import structs

from trueup.contracts.evolution import MIGRATION_REQUIRED, rewritten
from trueup.contracts.governance import Governance
from trueup.contracts.in_place.hops import bridged, written_rules
from trueup.contracts.in_place.ordering import alters_earlier_version, end_of_earlier_group, start_of_group
from trueup.contracts.model import DRAFT, IMMUTABLE, Contract, Finding, Version
from trueup.contracts.steps import judge_step

_GROUP = ("compatibilityGroup",)


def judge_edit(before: Contract, wanted: Contract, after: Contract, governance: Governance) -> list[Finding]:
    """`after` is `before`, advanced to `wanted`."""
    [new] = wanted.versions
    if alters_earlier_version(before, new):
        return [_altered(before, new)]
    if before.metadata.status != DRAFT and any(rewritten(before, wanted)):
        message = (
            "only a loosely written tag has changed, which makes no new version, and the stored one cannot "
            "change; write the tag as `// @tag:NAME`"
        )
        return [Finding(IMMUTABLE, message, ("schema",))]

    # A version that moves is judged as a new one. The others were not touched, wherever they now stand.
    stays = before.latest is not None and before.latest.version == new.version
    stored = {
        version.version: version for version in before.versions if stays or version.version != new.version
    }
    standing = tuple(stored[version.version] for version in after.versions if version.version in stored)
    # The file gives only the rules into the latest group, so a gap between earlier groups is not its fault.
    start = start_of_group(after.versions)
    judged = structs.replace(after, versions=bridged(after.versions[:start]) + after.versions[start:])
    findings = judge_step(structs.replace(before, versions=standing), judged, governance)
    return [*findings, *_going_back(before, new), *_repeated_rules(before, after, start)]


def is_a_revert(before: Contract, wanted: Contract) -> bool:
    [new] = wanted.versions
    return before.version(new.version) not in (None, before.latest) and not alters_earlier_version(
        before, new
    )


def _altered(before: Contract, new: Version) -> Finding:
    stored = before.version(new.version) or new
    if stored.global_id != new.global_id:
        message = (
            f"this schema is the earlier version {new.version}, whose records carry the id "
            f"{stored.global_id}; go back to it with `globalId: {stored.global_id}`"
        )
        return Finding(IMMUTABLE, message, ("schema",))
    message = (
        f"this schema is the earlier version {new.version}, whose records belong to {_group_of(stored)}; "
        "go back to that group too, or make this a new version by changing its `doc` or `description`"
    )
    return Finding(IMMUTABLE, message, _GROUP)


def _going_back(before: Contract, new: Version) -> Iterator[Finding]:
    if end_of_earlier_group(before, new):
        message = (
            f"this goes back to {_group_of(new)}, and no rule carries records there from "
            f"{_group_of(before.versions[-1])}; stay in that group, or start a new one with an UPGRADE rule"
        )
        yield Finding(MIGRATION_REQUIRED, message, _GROUP)


def _repeated_rules(before: Contract, after: Contract, start: int) -> Iterator[Finding]:
    """A rule that is left in the file when the next group starts would run twice on each record."""
    if not start or end_of_earlier_group(before, after.versions[-1]):
        return
    earlier = {
        (rule.name, rule.mode, rule.expr): version
        for version in after.versions[:start]
        for rule in written_rules(version)
    }
    for index, rule in enumerate(written_rules(after.versions[start])):
        if holder := earlier.get((rule.name, rule.mode, rule.expr)):
            message = (
                f"the rule `{rule.name}` is stored with {_group_of(holder)}, and would run twice; list only "
                "the rules for this group, and rename it if it is one of them"
            )
            yield Finding(MIGRATION_REQUIRED, message, ("ruleset", "migrationRules", index))


def _group_of(version: Version) -> str:
    group = version.compatibility_group
    return f"the compatibility group `{group}`" if group else "the group that has no name"
