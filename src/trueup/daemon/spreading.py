"""Who should hold which lease. Every replica works out the same answer from the same rows."""

from collections import Counter
from collections.abc import Mapping, Set
from itertools import groupby


def spread(offers: Mapping[str, Set[str]], holders: Mapping[str, str | None]) -> dict[str, str]:
    """A living replica for each lease that one offers to take: evenly, and moving as few as that allows.

    Replicas offer different leases while a new configuration rolls out. Each kind of lease, which is the
    first word of its name, is spread by itself: a sink is little work beside a source.
    """
    names = sorted({name for offered in offers.values() for name in offered})
    chosen: dict[str, str] = {}
    for _, of_kind in groupby(names, lambda name: name.partition(" ")[0]):
        chosen |= _evenly(list(of_kind), offers, holders)
    return chosen


def _evenly(
    names: list[str], offers: Mapping[str, Set[str]], holders: Mapping[str, str | None]
) -> dict[str, str]:
    chosen = {name: holder for name in names if (holder := holders.get(name)) in offers and holder}
    load = Counter(chosen.values())

    def idlest(name: str) -> str:
        return min((id_ for id_ in offers if name in offers[id_]), key=lambda id_: (load[id_], id_))

    for name in names:
        if name not in chosen:
            chosen[name] = idlest(name)
            load[chosen[name]] += 1
    for name in names:
        holder, other = chosen[name], idlest(name)
        if load[holder] > load[other] + 1:
            chosen[name] = other
            load.update({holder: -1, other: 1})
    return chosen
