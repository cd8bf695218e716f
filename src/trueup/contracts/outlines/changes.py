"""What differs between two versions of a contract, from the older to the newer."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, to_builtins

from trueup.contracts.model import Contract, Version
from trueup.contracts.outlines import parts_of
from trueup.contracts.outlines.model import Part, facts_in, spelled
from trueup.contracts.outlines.rules import shown_params

_LONGEST_LIST = 8  # in a longer one, a single new value would be hard to find


class Change(Struct):
    action: Literal["added", "removed", "changed"]
    kind: str
    name: str
    fact: str = ""  # of a changed part
    before: str | None = None
    after: str | None = None


class Difference(Struct):
    older: Version
    newer: Version
    changes: list[Change]
    # "same": they mean the same. "unlisted": they differ, or may, and only their texts can show how.
    schemas: Literal["same", "listed", "unlisted"]


def difference(contract: Contract, one: Version, other: Version) -> Difference:
    older, newer = sorted((one, other), key=contract.versions.index)
    before, after = parts_of(contract, older), parts_of(contract, newer)
    around = list(_changes(_around(older), _around(newer)))
    if before is None or after is None:
        return Difference(older, newer, around, "unlisted")
    if changes := list(_changes(before, after)):
        return Difference(older, newer, changes + around, "listed")
    return Difference(older, newer, around, "same" if older.fingerprint == newer.fingerprint else "unlisted")


def _around(version: Version) -> list[Part]:
    """What a version has besides its schema."""
    group = {"compatibilityGroup": version.compatibility_group} if version.compatibility_group else {}
    parts = [Part("version", "", group)]
    for rule in (*version.ruleset.domain_rules, *version.ruleset.migration_rules):
        facts = to_builtins(rule) | {"params": shown_params(rule)}
        parts.append(
            Part("rule", rule.name, facts_in(facts, but=["name"] if rule.params else ["name", "params"]))
        )
    return parts


def _changes(before: list[Part], after: list[Part]) -> Iterator[Change]:
    old, new = _by_name(before), _by_name(after)
    for key, part in (new | old).items():
        if key not in old:
            yield Change("added", part.kind, part.name, after=_in_short(part))
        elif key not in new:
            yield Change("removed", part.kind, part.name, before=_in_short(part))
        else:
            for fact, was, now in _differing(part, new[key]):
                yield Change("changed", part.kind, part.name, fact, was, now)


def _by_name(parts: list[Part]) -> dict[tuple[str, str, int], Part]:
    """A name that holds a dot can look like another's path, and neither may hide the other."""
    seen: Counter[tuple[str, str]] = Counter()
    found = {}
    for part in parts:
        seen[part.kind, part.name] += 1
        found[part.kind, part.name, seen[part.kind, part.name]] = part
    return found


def _differing(old: Part, new: Part) -> Iterator[tuple[str, str | None, str | None]]:
    for fact in new.facts | old.facts:
        was, now = (spelled(each.facts[fact]) if fact in each.facts else None for each in (old, new))
        if was != now:
            yield fact, *(_without_shared(old.facts.get(fact), new.facts.get(fact)) or (was, now))
    shared = set(old.members) & set(new.members)
    orders = [[name for name in each.members if name in shared] for each in (old, new)]
    if orders[0] != orders[1]:
        yield "order", ", ".join(orders[0]), ", ".join(orders[1])


def _without_shared(old: Any, new: Any) -> tuple[str, str] | None:
    """Two long lists, each cut to what the other lacks. None if that would not show all that changed."""
    if not (isinstance(old, list) and isinstance(new, list)) or max(len(old), len(new)) <= _LONGEST_LIST:
        return None
    was, now = list(map(spelled, old)), list(map(spelled, new))
    shared = set(was) & set(now)
    kept = [each for each in was if each in shared]
    if not kept or kept != [each for each in now if each in shared]:
        return None

    def cut(values: list[str]) -> str:
        own = ", ".join(each for each in values if each not in shared)
        return f"{len(kept):,} that stay, and {own}" if own else f"{len(kept):,} that stay"

    return cut(was), cut(now)


def _in_short(part: Part) -> str:
    facts = (
        spelled(value) if name == "type" else f"{name}: {spelled(value)}"
        for name, value in part.facts.items()
    )
    return ", ".join(facts)
