"""A field that a new version stops protecting by accident: it loses its tag, or is renamed without it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from trueup.contracts.model import TAG_INVALID, Contract, Finding, Version
from trueup.contracts.rules.model import TARGET_FIELD
from trueup.contracts.schemas.model import Schema
from trueup.contracts.tag_names import tags_named
from trueup.documents.problems import Location, Refused


def lost_protection(contract: Contract, earlier: Sequence[Version], at: Location) -> list[Finding]:
    """At most one finding: a field lost its protection after one of `earlier`, and still lacks it."""
    if not (contract.tags or contract.ruleset.domain_rules or contract.versions[-1].ruleset.domain_rules):
        return []
    return [Finding(TAG_INVALID, message, at) for message in islice(_losses(contract, earlier), 1)]


def lost_in_added_versions(before: Contract | None, after: Contract) -> list[Finding]:
    """For a contract that lists its versions."""
    names = [version.version for version in after.versions]
    if not (before and before.latest and before.latest.version in names[:-1]):
        return []
    return lost_protection(after, after.versions[names.index(before.latest.version) : -1], ("versions",))


def _losses(contract: Contract, earlier: Sequence[Version]) -> Iterator[str]:
    from trueup.contracts.definition import schema_of
    from trueup.contracts.schemas.tags import field_paths, has_path

    stated = (*contract.ruleset.domain_rules, *contract.versions[-1].ruleset.domain_rules)
    rules = [rule for rule in stated if rule.kind == "TRANSFORM" and not rule.disabled]
    hidden = {tag for rule in rules if TARGET_FIELD not in rule.params for tag in rule.tags}
    targets = [rule.params[TARGET_FIELD] for rule in rules if TARGET_FIELD in rule.params]
    if not (hidden or targets or contract.tags):
        return
    versions = [*earlier, contract.versions[-1]]
    schema_at = cache(lambda at: schema_of(contract, versions[at]))

    def protected(at: int, tags: Collection[str]) -> list[str]:
        tagged = contract.field_tags(versions[at]).items()
        paths = (path for path, own in tagged if tags_named(tags, own) or _touches(path, targets))
        return [path for path in paths if has_path(schema_at(at), path)]

    with suppress(Refused):  # damaged by an edit in SQL
        for at in range(len(earlier)):
            if not contract.tags and versions[at].tags.keys() <= versions[at + 1].tags.keys():
                continue
            old, new = schema_at(at), schema_at(at + 1)
            still_tagged = [path for later in versions[at + 1 :] for path in contract.field_tags(later)]
            for path in protected(at, hidden):
                if has_path(new, path) and has_path(schema_at(-1), path) and not _touches(path, still_tagged):
                    yield (
                        f"the field `{path}` loses its tag, and would be sent in clear; if that is meant, "
                        "give it a tag that no rule names, such as PUBLIC"
                    )
            # Under the contract's `tags`, it may be a global rule that hides the field.
            for tags in (hidden, *({*hidden, *each} for each in _tags_that_go(contract, old, new))):
                gone = [path for path in protected(at, tags) if not has_path(new, path)]
                if len(gone) <= sum(not has_path(old, path) for path in protected(at + 1, tags)):
                    continue  # each may have a protected heir
                safe = protected(len(earlier), tags)
                for path in field_paths(new):
                    stays = (has_path(schema_at(later), path) for later in range(at + 2, len(versions)))
                    if not has_path(old, path) and not _touches(path, safe) and all(stays):
                        yield (
                            f"the tagged field `{gone[0]}` goes as `{path}` comes unprotected; if that is "
                            "its new name, give it the same tag and rules, and if not, add it later"
                        )


def _tags_that_go(contract: Contract, old: Schema, new: Schema) -> list[tuple[str, ...]]:
    from trueup.contracts.schemas.tags import has_path

    paths = contract.tags.items()
    return sorted({tuple(tags) for path, tags in paths if has_path(old, path) and not has_path(new, path)})


def _touches(path: str, others: Sequence[str]) -> bool:
    """Whether it is one of `others`, lies in one, or leads to one."""
    pairs = (sorted((path, other), key=len) for other in others)
    return any(f"{inner}.".startswith((f"{outer}.", f"{outer}[")) for outer, inner in pairs)
