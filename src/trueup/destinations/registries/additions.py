"""Pure: which of the versions that a registry lacks go out, and for which its check is lifted.

The history of a schema that is edited in place may hold a state that was refused, or one that was made under
a looser level. Sent, it would be the latest for a while, or for good if git's own then did not fit it.
"""

from collections.abc import Callable, Container, Mapping, Sequence, Set
from functools import cache
from typing import NamedTuple

from msgspec import structs

from trueup.contracts.definition import misfits
from trueup.contracts.model import DRAFT, fingerprint
from trueup.contracts.schemas.serving import Served
from trueup.destinations.model import Difference, Step
from trueup.destinations.registries.editions import Edition
from trueup.destinations.registries.history import Alignment


class Addition(NamedTuple):
    edition: Edition
    again: bool  # the registry has it already, but not as its latest
    lifts: bool  # git allows a step that the registry's level does not
    name: str = ""  # that it gets there, in a registry whose versions have names


def additions(
    editions: Sequence[Edition],
    keys: Sequence[str],
    to_add: Sequence[int],
    there: Sequence[str],
    ours: Set[str],
) -> dict[int, Addition]:
    """Those of `to_add` that go out, by position among `editions`: the longest chain that ends in the last.

    `keys` identify the editions, and `there` and `ours` hold such keys.
    """
    if not to_add:
        return {}
    contract, positions = editions[-1].contract, {key: at for at, key in enumerate(keys)}
    held_to = slice(0 if contract.compatibility.endswith("_TRANSITIVE") else -1, None)

    @cache
    def fits(older: int, newer: int) -> bool:
        old, new = editions[older], editions[newer]
        return _crosses(old, new) or not misfits(contract, old.version, old.schema, new.schema)

    def may_follow(chain: Sequence[int], at: int) -> bool:
        is_bridged = editions[at].version.ruleset.upgrades or contract.ruleset.upgrades
        if chain and _crosses(editions[chain[-1]], editions[at]) and not is_bridged:
            return False
        return all(fits(older, at) for older in chain[held_to])

    start = [positions[key] for key in there if key in positions]
    chains, last = [start], to_add[-1]
    for at in to_add if len(to_add) > 1 else ():
        chains.sort(key=len, reverse=True)
        if (chain := next((each for each in chains if may_follow(each, at)), None)) is not None:
            chains.append([*chain, at])
    # With no way to git's latest through the others, it goes alone, and the registry judges it.
    chosen = chains[-1][len(start) :] if len(chains) > 1 and chains[-1][-1] == last else [last]

    found, earlier = {}, list(there)
    for at in chosen:
        edition, again = editions[at], keys[at] in earlier
        held = [positions[key] for key in earlier[held_to] if key in positions]
        # Going back to a schema is approved in the workspace, and a draft need not fit what it replaces.
        is_undo = again and not all(fits(older, at) for older in held)
        is_redraft = contract.metadata.status == DRAFT and len(held) < len(earlier[held_to])
        is_all_ours = all(key in ours or key in positions for key in earlier[held_to])
        is_a_break = edition.is_a_break or any(_crosses(editions[older], edition) for older in held)
        if earlier[-1:] != [keys[at]]:
            found[at] = Addition(edition, again, is_a_break or (is_all_ours and (is_undo or is_redraft)))
            earlier.append(keys[at])
    return found


def left_out(
    editions: Sequence[Edition],
    keys: Sequence[str],
    there: Sequence[str],
    aligned: Alignment,
    added: Container[int],
) -> dict[int, str]:
    """The versions that the registry lacks and will not get, by position, each in words for a report."""
    skipped = (at for at in aligned.to_add if at not in added and keys[at] not in there)
    positions = (*aligned.too_old, *skipped)
    return {at: f"version {editions[at].name}, which is older than its latest" for at in positions}


def with_imports(difference: Difference, missing: Callable[[Edition], Mapping[str, Served]]) -> Difference:
    """With a step for each imported file that the registry lacks, before the first version that needs it.

    Such a step only tells: the file goes out as part of that version's step.
    """
    steps, told = [], set()
    for step in difference.steps:
        if isinstance(step.data, Addition):
            edition = step.data.edition
            for name, file in missing(edition).items():
                if (key := (name, fingerprint(file))) not in told:
                    told.add(key)
                    steps.append(Step(f"publish the import `{name}` for version {edition.name}"))
        steps.append(step)
    return structs.replace(difference, steps=steps)


def _crosses(older: Edition, newer: Edition) -> bool:
    return older.version.compatibility_group != newer.version.compatibility_group
