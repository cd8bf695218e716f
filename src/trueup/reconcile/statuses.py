"""The checkpoint that a pass leaves: how each path and resource stands once its plan is written."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from trueup.documents.problems import Problem, in_file
from trueup.planning.discovery import PROJECT_UNNAMED
from trueup.planning.doubts import tolerating_doubts
from trueup.planning.files import NOT_A_DOCUMENT, warnings_beside
from trueup.planning.gates import Gated
from trueup.planning.identity import Resource
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.steps import Step
from trueup.planning.trades import offer_after
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.checkpoint import Checkpoint, PathStatus
from trueup.reconcile.credits import cause_of, source_cause
from trueup.reconcile.explanations import commits_behind, refused_elsewhere
from trueup.reconcile.pass_state import PassState
from trueup.reconcile.report import Entry, Named, entry_of
from trueup.reconcile.writes import built_in_used
from trueup.suites.connections import types_by_id
from trueup.workspace.sources import Suspension

_ALIASES_KEPT = 200  # every idle pass reads the checkpoint


def next_checkpoint(state: PassState, changed: ChangedFiles, gated: Gated) -> Checkpoint:
    last, reader = state.checkpoint, changed.reader
    paths = {path: it for path, it in last.paths.items() if not changed.has(path) and path != MANIFEST_PATH}
    paths |= _statuses(state, changed, gated)
    codes = (warning.code for status in paths.values() for warning in status.warnings)
    strays = sum(code in (NOT_A_DOCUMENT, PROJECT_UNNAMED) for code in codes)
    problems = []
    if changed.documents == strays:
        problems.append(reader.discovery.nothing_found(reader.snapshot.paths(), state.job.source.location))

    untouched = changed.owned - Counter((it.team, it.kind) for it in _resources_here(changed, gated))
    drifting = sum(gated.waits(step) and step.drift is not None for step in gated.plan.steps)
    return Checkpoint(
        revision=changed.revision,
        commit=reader.snapshot.commit,
        policy=state.job.policy,
        envs=reader.discovery.manifest.envs,
        settings=state.settings,
        manifest=reader.discovery.manifest.fingerprint,
        conditions=state.conditions,
        seen_seq=state.seen_seq,
        relocated=state.relocated
        and any(status.unmanaged or status.unsettled_since for status in paths.values()),
        connections=_connections(state, changed, gated),
        aliases=_aliases(last.aliases, gated),
        documents=changed.documents,
        unchanged=untouched.total() + len(gated.plan.steps) - drifting,
        paths=paths,
        problems=problems,
        unused_bindings=changed.unused_bindings,
        behind=commits_behind(state, changed, gated),
        paused=gated.paused,
        offer=offer_after(gated),
        has_leftovers=True,
    )


def _connections(state: PassState, changed: ChangedFiles, gated: Gated) -> dict[str, str]:
    written = () if gated.pauses_connections else {change.id for change in gated.plan.connections}
    declared = (it for it in changed.reader.connections.values() if it.id in written)
    return types_by_id((*built_in_used(changed, gated), *state.connections, *declared))


def _aliases(known: dict[str, str], gated: Gated) -> dict[str, str]:
    """Former and awaited identities, by which a rename that is undone or changed finds its resource."""
    aliases = dict(known)
    for step in gated.plan.steps:
        if (it := step.resource) and it.identity != step.declaration.identity:
            alias = step.declaration.identity if gated.waits(step) else it.identity
            aliases.pop(alias, None)
            aliases[alias] = it.id
    return dict(list(aliases.items())[-_ALIASES_KEPT:])


def _statuses(state: PassState, changed: ChangedFiles, gated: Gated) -> Mapping[str, PathStatus]:
    plan = gated.plan
    statuses: dict[str, PathStatus] = defaultdict(PathStatus)
    for path, file in changed.files.items():
        if file.warnings and (warnings := warnings_beside(plan.refused.get(path, ()), file)):
            statuses[path].warnings = warnings
    for path, problems in plan.refused.items():
        statuses[path].problems, statuses[path].broken_since = (
            problems,
            plan.shelter.broken_since.get(path, 0),
        )
        statuses[path].refused_kind = _refused_kind(changed, path)
    for path, _, warnings in plan.deferred:
        if warnings:
            statuses[path].warnings += warnings
    for step in plan.steps:
        _note_step(step, statuses, state, changed, gated)
    deletions = (each.change for each in plan.deletions if gated.pauses(each.resource))
    for change in (*(plan.connections if gated.pauses_connections else ()), *deletions):
        statuses[change.path or ""].pending.append(entry_of(change, source_cause(state)))
    for it in _orphans(gated):
        statuses[it.path or ""].orphans.append(it)
    for moved, path in refused_elsewhere(plan, _resources_here(changed, gated)):
        statuses[moved.path or ""].refused_in[moved.id] = path
    for path, file in changed.files.items():
        if file.doubts and file.warnings and path not in plan.refused:
            unmanaged = ((entry.id, name) for entry in statuses[path].unmanaged for name in entry.unmanaged)
            statuses[path].tolerated = tolerating_doubts(file, unmanaged)

    for path in changed.files if "suites" not in state.job.policy.kinds else ():
        # No check was looked at, so no doubt has been found harmless.
        if path in statuses:
            statuses[path].tolerated = state.checkpoint.status_of(path).all_tolerated() or [""]

    marked = {mark.path for mark in state.marks}
    spent = {step.declaration.path for step in plan.draft.steps if step.outcome.past_is_spent}
    for path in _unsettled(changed, gated):
        status, earlier = statuses[path], state.checkpoint.status_of(path)
        last_commit = state.checkpoint.commit.id if state.checkpoint.commit else None
        status.unsettled_since = earlier.unsettled_since or state.number
        status.settled_at = earlier.settled_at if earlier.unsettled_since else last_commit
        commit = changed.reader.snapshot.commit
        status.refused_until = commit.id if commit and path in spent else earlier.refused_until
        status.from_commit = cause_of(path, state, changed) != "drift"
        status.from_edit = earlier.from_edit or path in marked
        if status.problems or path in changed.gone:
            status.tolerated = earlier.all_tolerated()
    for path, status in statuses.items():
        status.problems = changed.reader.add_lines(path, status.problems)
        status.warnings = changed.reader.add_lines(path, status.warnings)
    return dict(statuses)


def _note_step(
    step: Step, statuses: dict[str, PathStatus], state: PassState, changed: ChangedFiles, gated: Gated
) -> None:
    declaration, outcome, path = step.declaration, step.outcome, step.declaration.path
    if outcome.warnings:
        statuses[path].warnings += in_file(outcome.warnings, path)
    if outcome.leftovers and step.id:
        statuses[path].leftovers[step.id] = outcome.leftovers
    if outcome.unmanaged:
        entry = Entry(
            declaration.kind, declaration.name, step.id, path, "unchanged", unmanaged=outcome.unmanaged
        )
        statuses[path].unmanaged.append(entry)
    if step.drift and gated.waits(step):
        statuses[path].pending.append(entry_of(step.drift, cause_of(path, state, changed), outcome.unmanaged))
        if suspension := state.suspensions.get(step.id or ""):
            statuses[path].warnings.append(_left_alone(path, suspension))
    elif (it := step.resource) and (it.source, it.path) != (gated.source, path) and gated.waits(step):
        fields = ["path" if it.source == gated.source else "source"]
        statuses[path].moves.append(Entry(it.kind, declaration.name, it.id, path, "update", fields))


def _orphans(gated: Gated) -> Iterator[Named]:
    plan = gated.plan
    suspended = (each for each in plan.deletions if each.resource.id in gated.suspended)
    spared = [each for each in suspended if not gated.pauses(each.resource)]
    for it in (each.resource for each in (*plan.orphans, *spared) if each.is_live):
        yield Named(it.kind, it.name, it.id, it.path)


def _unsettled(changed: ChangedFiles, gated: Gated) -> set[str]:
    plan = gated.plan
    in_holds = {each.id for hold in gated.holds for each in hold.risks}
    waiting = [step for step in plan.steps if gated.waits(step) or (step.id and step.id in in_holds)]
    done = {step.id for step in plan.steps if not gated.waits(step)}
    leaving = (*plan.released, *(each.resource for each in plan.deletions))
    done |= {resource.id for resource in leaving if not gated.stops(resource)}
    left = (it for it in _resources_here(changed, gated) if it.id not in done)
    paths = {step.declaration.path for step in waiting} | {it.path or "" for it in left} | plan.refused.keys()
    return paths | {MANIFEST_PATH} if gated.pauses_connections and plan.connections else paths


def _resources_here(changed: ChangedFiles, gated: Gated) -> Iterator[Resource]:
    """The source's resources at the paths that were read."""
    resources = gated.plan.draft.given.resources
    return (it for it in resources if it.source == gated.source and not it.is_pruned and changed.has(it.path))


def _refused_kind(changed: ChangedFiles, path: str) -> str:
    guess = "contract" if "contracts" in changed.reader.discovery.likely_groups(path) else "suite"
    return next((each.kind for each in changed.files[path].declarations), guess)


def _left_alone(path: str, suspension: Suspension) -> Problem:
    until = f" until {suspension.until[:16].replace('T', ' ')} UTC" if suspension.until else ""
    message = f"differs from this file, but {suspension.actor} suspended it{until}: {suspension.reason}"
    return Problem(path=path, line=1, code="suite_suspended", message=message)
