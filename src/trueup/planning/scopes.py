"""What a source's `scope` lets it write to. In a pattern, only `*` is special."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from trueup.planning.kinds import KINDS
from trueup.planning.model import Declaration
from trueup.planning.policy import Policy


def fits(pattern: str, name: str) -> bool:
    """Whether `name` matches. It may be a pattern itself, and then fits if all that it matches does."""
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def group_covers(entry: str, name: str) -> bool:
    """An entry of `groups` is a group, or a pattern for identities. `name` is an identity, or an entry."""
    return fits(entry, name) and "/" in name if "/" in entry else name.partition("/")[0] == entry


def within_both(
    own: tuple[str, ...] | None, other: tuple[str, ...] | None, covers: Callable[[str, str], bool]
) -> tuple[str, ...] | None:
    """The entries that both lists allow. None allows all; two patterns that only overlap allow nothing."""
    if own is None or other is None:
        return other if own is None else own

    def covered(entries: Sequence[str], by: Sequence[str]) -> Iterator[str]:
        return (entry for entry in entries if any(covers(wider, entry) for wider in by))

    return tuple(dict.fromkeys((*covered(other, own), *covered(own, other))))


def trespasses(declaration: Declaration, policy: Policy) -> Iterator[str]:
    """In words, each way in which it leaves the scope."""
    if KINDS[declaration.kind].scope == "connections":
        if policy.connections is not None and declaration.scope not in policy.connections:
            yield _may_not(f"`{declaration.scope}`", policy.connections)
    elif policy.groups is not None and not any(
        group_covers(it, declaration.identity) for it in policy.groups
    ):
        is_narrowed = any(entry.startswith(f"{declaration.scope}/") for entry in policy.groups)
        yield _may_not(f"`{declaration.identity if is_narrowed else declaration.scope}`", policy.groups)
    if policy.subjects is not None:
        for subject in declaration.subjects:
            if not any(fits(pattern, subject) for pattern in policy.subjects):
                yield _may_not(f"the subject `{subject}`", policy.subjects)


def _may_not(what: str, allowed: Sequence[str]) -> str:
    only = f"only to: {', '.join(allowed)}" if allowed else "nor to any other"
    return f"this source may not write to {what}, {only}"
