"""Why something waits, in more detail than a report has. A pass notes it while it has the files at hand."""

from collections.abc import Iterable, Iterator
from posixpath import basename

from trueup.planning.gates import Gated
from trueup.planning.identity import Resource
from trueup.planning.plan import Plan
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.checkpoint import Behind
from trueup.reconcile.credits import Credits
from trueup.reconcile.pass_state import PassState

_COMMITS_KEPT = 20  # every idle pass reads the checkpoint


def commits_behind(state: PassState, changed: ChangedFiles, gated: Gated) -> dict[str, Behind]:
    """By hold id, the commits that made the held changes. A hold that was there before keeps its commits."""
    credits, known = Credits(state, changed), state.checkpoint.behind
    found = {}
    for hold in gated.holds:
        if hold.id in known:
            found[hold.id] = known[hold.id]
        elif commits := credits.commits_of(sorted({each.path for each in hold.risks if each.path})):
            found[hold.id] = Behind(commits[:_COMMITS_KEPT], len(commits))
    return found


def refused_elsewhere(plan: Plan, resources: Iterable[Resource]) -> Iterator[tuple[Resource, str]]:
    """Resources that stay as they are because of a refused file that is not their own, each with that file.

    They have moved into it or, if it cannot be read, may have.
    """
    if not plan.refused:
        return
    files, matches = plan.draft.given.files, plan.draft.identities.matches
    declared = {
        (each.kind, each.identity): path for path in plan.refused for each in files[path].declarations
    }
    matched = {matches[key].id: path for key, path in declared.items() if key in matches}
    planned = {step.id for step in plan.steps}
    broken = {basename(path): path for path in sorted(plan.shelter.broken_since)}
    for it in resources:
        if it.path in plan.refused or it.id in planned or it.orphaned:
            continue
        if path := matched.get(it.id) or declared.get(it.key):
            yield it, path
        elif it.id in plan.shelter.resources:
            yield it, broken.get(basename(it.path or "")) or next(iter(broken.values()))
