"""Pure: how a registry's versions stand to git's. A registry's history can only grow at its end."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from trueup.destinations.model import Conflict, Link


@dataclass(frozen=True)
class Alignment:
    to_add: Sequence[int]  # positions among git's versions
    too_old: Sequence[int]  # those that are missing, and older than one that is there
    to_delete: Sequence[int]  # positions among the registry's: ours, and no longer in git
    buried: str | None  # the name of somebody's latest version, which an adoption would put ours above
    abandoned: Sequence[int]  # those of `to_delete` that stand above git's latest, with none to follow them


def align(
    wanted: Sequence[str], there: Sequence[str], names: Sequence[str], ours: Set[str], *, adopting: bool
) -> Alignment:
    """Versions are given by what identifies them, the oldest first. `names` are those of `there`.

    Raises `Conflict` if somebody else's version is the latest. Their older ones are simply left alone.
    """
    present, in_git = set(there), set(wanted)
    newest = next((each for each in reversed(there) if each in in_git), None)
    reached = _position_of(newest, wanted, present) if newest else -1
    to_add = [at for at in range(reached + 1, len(wanted)) if at == 0 or wanted[at] != wanted[at - 1]]

    buried = names[-1] if there and there[-1] not in in_git and there[-1] not in ours else None
    if buried and not (adopting and to_add):
        raise _not_in_git(buried)
    too_old = [at for at in range(reached) if wanted[at] not in present]
    replaced = _in_place_of(too_old, wanted, there)
    to_delete = [at for at, it in enumerate(there) if it in ours and it not in in_git and at not in replaced]
    last_in_git = max((at for at, each in enumerate(there) if each in in_git), default=-1)
    abandoned = () if to_add else range(last_in_git + 1, len(there))
    if others := [at for at in abandoned if there[at] not in ours]:
        raise _not_in_git(names[others[-1]])
    return Alignment(to_add, too_old, to_delete, buried, abandoned)


def still_the_latest(name: str) -> str:
    return (
        f"git has dropped version {name} there, which producers still take as the latest: "
        "let both the source and the destination prune, or put that schema back in the contract"
    )


def _not_in_git(name: str) -> Conflict:
    return Conflict(
        f"its latest version there, {name}, is not in git: add that schema to the contract, "
        "or delete the version there"
    )


def claimed(link: Link) -> list[str]:
    """What a round that was cut short may have made. A claim has a line for each version or part."""
    return [line for claim in link.claims for line in claim.split("\n")]


def refuse_to_delete_others(there: Sequence[str], names: Sequence[str], ours: Set[str]) -> None:
    if others := [name for each, name in zip(there, names, strict=True) if each not in ours]:
        raise Conflict(f"git has deleted it, but its version {others[-1]} was never in git; delete it there")


def _in_place_of(missing: Sequence[int], wanted: Sequence[str], there: Sequence[str]) -> set[int]:
    """The registry's versions that stand where git's missing ones would, as a draft's do after an edit."""
    in_git, after_a_gap = set(wanted), {wanted[at + 1] for at in missing}
    found, is_in_gap = set(), False
    for at in reversed(range(len(there))):
        if there[at] in in_git:
            is_in_gap = there[at] in after_a_gap
        elif is_in_gap:
            found.add(at)
    return found


def _position_of(newest: str, wanted: Sequence[str], present: Set[str]) -> int:
    """A schema can come back in a later version. Then it stands for the last whose forerunners are there."""
    positions = [at for at, each in enumerate(wanted) if each == newest]
    first = positions[0]
    return max(at for at in positions if set(wanted[first:at]) <= present)
