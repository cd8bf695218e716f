"""The migration rules between two groups, once versions have changed places.

A group's rules were written for the records of the group before it. Where another now stands there, a
*barrier* makes the migration fail rather than give a wrong record.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import structs

from trueup.contracts.model import Version
from trueup.contracts.rules.model import Mode, Rule

# The parameter that marks a rule as ours, and its values.
_MADE_FOR = "trueup.madeFor"
_REVERT, _GAP = "revert", "gap"
_FOLLOWED = "trueup.followed"  # the group that a reverted one came after

_OPPOSITE: dict[Mode, Mode] = {"UPGRADE": "DOWNGRADE", "DOWNGRADE": "UPGRADE"}


def with_rules(version: Version, rules: Iterable[Rule]) -> Version:
    return structs.replace(version, ruleset=structs.replace(version.ruleset, migration_rules=tuple(rules)))


def written_rules(version: Version) -> list[Rule]:
    return [rule for rule in version.ruleset.migration_rules if _MADE_FOR not in rule.params]


def with_written_rules(version: Version, rules: Sequence[Rule]) -> Version:
    """Replace the rules that came from the file. Rules that a revert generated stay, or become a barrier."""
    ours = _of_revert(version)
    if rules and any(rule.kind == "TRANSFORM" for rule in ours):
        ours = _barrier(_REVERT)
    return with_rules(version, [*ours, *rules])


def bridged(versions: Sequence[Version]) -> tuple[Version, ...]:
    """With a barrier before each group that no rule leads into."""
    rest = (
        cut_off(newer, _GAP)
        if older.compatibility_group != newer.compatibility_group and not newer.ruleset.upgrades
        else newer
        for older, newer in pairwise(versions)
    )
    return *versions[:1], *rest


def cut_off(version: Version, reason: str = _REVERT, followed: dict[str, str] | None = None) -> Version:
    return with_rules(version, [*_barrier(reason, followed), *written_rules(version)])


def reverted(kept: Sequence[Version], given_up: Sequence[Version]) -> list[Version]:
    """The versions after a revert. Abandoned groups move to the front, so the other hops keep their rules."""
    first, *later = given_up
    if not _of_revert(first):
        first = cut_off(first, followed={_FOLLOWED: kept[-1].compatibility_group or ""})
    oldest, behind = kept[0], given_up[-1].compatibility_group or ""
    one_group = len({version.compatibility_group for version in kept}) == 1
    if any(rule.params.get(_FOLLOWED) == behind for rule in _of_revert(oldest)):
        oldest = with_rules(oldest, written_rules(oldest))  # it is back where its rules were written for
    elif one_group and not later and not oldest.ruleset.migration_rules and _can_be_undone(given_up[0]):
        oldest = with_rules(oldest, map(_turned_round, reversed(written_rules(first))))
    else:
        oldest = cut_off(oldest)
    return [first, *later, oldest, *kept[1:]]


def _can_be_undone(version: Version) -> bool:
    return not _of_revert(version) and any(rule.runs_on("DOWNGRADE") for rule in written_rules(version))


def _turned_round(rule: Rule) -> Rule:
    return structs.replace(rule, mode=_OPPOSITE[rule.mode], params={**rule.params, _MADE_FOR: _REVERT})


def _of_revert(version: Version) -> list[Rule]:
    return [rule for rule in version.ruleset.migration_rules if rule.params.get(_MADE_FOR) == _REVERT]


def _barrier(reason: str, more: dict[str, str] | None = None) -> list[Rule]:
    why = "across-a-reverted-group" if reason == _REVERT else "rule-between-these-groups"
    params = {_MADE_FOR: reason, **(more or {})}
    return [
        Rule(
            name=f"no-{mode.lower()}-{why}",
            kind="CONDITION",
            type="CEL",
            mode=mode,
            expr="false",
            params=params,
        )
        for mode in _OPPOSITE
    ]
