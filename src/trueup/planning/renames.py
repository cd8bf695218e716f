"""Suites that a plan drops and creates, and that look like one suite under a new name."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from msgspec import Struct, field, json

from trueup.batches import batched
from trueup.planning.plan import Plan
from trueup.planning.steps import Lookups
from trueup.suites.encoding import decode_wanted
from trueup.suites.model import Check, Header


class Rename(Struct, frozen=True):
    """An entry for the manifest's `renames`."""

    old: str = field(name="from")
    to: str


class _Likeness(Struct, eq=False):
    """What a suite can be known by."""

    header: Header
    moved_file: str | None  # the name of its file, if that went or came with it
    target: bytes | None
    checks: frozenset[int]  # a hash of each
    orphaned: bool = False


Clues = Callable[[_Likeness], Iterable[Hashable]]


def likely_renames(plan: Plan, lookups: Lookups) -> list[Rename]:
    """The renames to suggest. None where several suites fit equally: a wrong one would mix histories."""
    if not (plan.deletions or plan.orphans) or not (arriving := list(_arriving(plan))):
        return []
    leaving = list(_leaving(plan, lookups))
    found: dict[_Likeness, _Likeness] = {}
    for clues, fits in ((_target, lambda _old, _new: True), (_file_name, _is_alike), (_checks, _is_alike)):
        taken = set(found.values())
        pairs = _told_apart(
            [old for old in leaving if old not in found], [new for new in arriving if new not in taken], clues
        )
        pairs = [(old, new) for old, new in pairs if fits(old, new) and _can_be_renamed(old, new)]
        times = Counter(each for pair in pairs for each in pair)
        found |= {old: new for old, new in pairs if times[old] == times[new] == 1}
    return [Rename(*names) for names in sorted({(a.header.name, b.header.name) for a, b in found.items()})]


def _arriving(plan: Plan) -> Iterator[_Likeness]:
    had_files = {it.path for it in plan.draft.given.resources if not it.is_pruned}
    for step in plan.steps:
        declared = step.declaration
        if declared.kind == "suite" and (step.resource is None or step.resource.is_pruned):
            wanted = decode_wanted(declared.body)
            path = None if declared.path in had_files else declared.path
            yield _likeness(wanted.header, path, wanted.target, (entry.check for entry in wanted.checks))


def _leaving(plan: Plan, lookups: Lookups) -> Iterator[_Likeness]:
    dropped = (each.resource for each in (*plan.deletions, *plan.orphans) if each.is_live)
    for chunk in batched(it for it in dropped if it.kind == "suite"):
        stored = lookups.stored(chunk)
        for it in chunk:
            suite = stored[it.id].state
            header = Header(it.name, None, suite.header.connection_id)
            path = it.path if it.path in plan.draft.given.gone else None
            yield _likeness(header, path, suite.settings.target, suite.checks, orphaned=it.orphaned)


def _likeness(
    header: Header, path: str | None, target: object, checks: Iterable[Check], *, orphaned: bool = False
) -> _Likeness:
    hashes = (hash((it.name, it.expectation_type, _canonical(it.config_data()))) for it in checks)
    file_name = path and posixpath.basename(path)
    return _Likeness(header, file_name, _canonical(target) if target else None, frozenset(hashes), orphaned)


def _canonical(data: object) -> bytes:
    return json.encode(data, order="sorted")


def _target(suite: _Likeness) -> Iterable[Hashable]:
    return [(suite.header.connection_id, suite.target)] if suite.target else []


def _file_name(suite: _Likeness) -> Iterable[Hashable]:
    return [suite.moved_file] if suite.moved_file else []


def _checks(suite: _Likeness) -> Iterable[Hashable]:
    return [suite.checks, *suite.checks] if suite.moved_file else []


def _told_apart(
    leaving: Sequence[_Likeness], arriving: Sequence[_Likeness], clues: Clues
) -> list[tuple[_Likeness, _Likeness]]:
    """The pairs that share a clue which no other suite has."""
    holders: dict[Hashable, tuple[list[_Likeness], list[_Likeness]]] = defaultdict(lambda: ([], []))
    for side, suites in enumerate((leaving, arriving)):
        for suite in suites:
            for clue in clues(suite):
                holders[clue][side].append(suite)
    return list({(old[0], new[0]) for old, new in holders.values() if len(old) == len(new) == 1})


def _is_alike(old: _Likeness, new: _Likeness) -> bool:
    """As git judges a moved file: half of it is the same."""
    return 2 * len(old.checks & new.checks) >= max(len(old.checks), len(new.checks))


def _can_be_renamed(old: _Likeness, new: _Likeness) -> bool:
    """Whether an entry in `renames` would work: it finds an older orphan only on the same connection."""
    same_connection = old.header.connection_id == new.header.connection_id
    return old.header.name != new.header.name and (same_connection or not old.orphaned)
