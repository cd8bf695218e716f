"""Turn a plan into what will be written, what waits, and what is left standing afterwards."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold, hold_everything
from trueup.planning.identity import Resource
from trueup.planning.model import Change
from trueup.planning.plan import Plan, Planned, Situation, in_file
from trueup.reconcile.looking import Judged
from trueup.reconcile.reading import Reader
from trueup.reconcile.report import Entry, Handover, Named
from trueup.reconcile.standing import STATES, Notes, Standing
from trueup.workspace.sources import Suspension
from trueup.workspace.writer import Placement


@dataclass(frozen=True)
class Circumstances:
    number: int  # of this pass
    before: Standing
    paused: str | None
    suspensions: Mapping[str, Suspension]  # by suite id
    owned: Mapping[str, int]  # by kind, before this pass
    rules_changed: bool  # the settings or the manifest


@dataclass
class Decision:
    changes: list[Change] = field(default_factory=list)
    placements: list[Placement | None] = field(default_factory=list)  # one for each of `changes`
    placed: list[tuple[Resource, Placement]] = field(default_factory=list)  # of resources that exist
    touched: dict[str, Resource] = field(default_factory=dict)
    connections: set[str] = field(default_factory=set)  # ids that the changes refer to
    entries: list[tuple[Entry, Change]] = field(default_factory=list)
    handovers: list[Handover] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)
    unchanged: int = 0
    standing: Standing = field(default_factory=Standing)
    unmanaged: list[tuple[Entry, Change]] = field(default_factory=list)  # standing entries that await an id


def decide(plan: Plan, situation: Situation, judged: Judged, reader: Reader, now: Circumstances) -> Decision:
    return _Decider(plan, situation, judged, reader, now).decide()


class _Decider:
    def __init__(
        self, plan: Plan, situation: Situation, judged: Judged, reader: Reader, now: Circumstances
    ) -> None:
        self.plan, self.situation, self.judged, self.reader, self.now = plan, situation, judged, reader, now
        self.decision = Decision()
        self.notes: dict[str, Notes] = defaultdict(Notes)
        self.states: Counter[tuple[str, str]] = Counter()
        self.held = list(plan.held)
        self.paused = now.paused
        # The source's own resources at the judged paths, until each is accounted for.
        self.unaccounted = {
            resource.id: resource
            for resource in situation.resources
            if resource.source == situation.source
            and not resource.is_pruned
            and (resource.path in judged.files or resource.path in judged.gone)
        }

    def decide(self) -> Decision:
        untouched = Counter(self.now.owned) - Counter(resource.kind for resource in self.unaccounted.values())
        self.states.update({(kind, "synced"): count for kind, count in untouched.items()})
        self.decision.unchanged = settled = untouched.total()
        self._pause_if_need_be()
        held_ids = {resource.id for hold in self.held for resource in hold.resources}
        for planned in self.plan.accepted:
            settled += self._take(planned, is_held=bool(planned.resource and planned.resource.id in held_ids))
        self._take_deletions()
        self._take_orphans(held_ids)
        self._take_refusals()
        for resource in self.unaccounted.values():
            self._unsettle(resource.path or "")

        kept = self.now.before.notes.items()
        notes = {p: note for p, note in kept if p not in self.judged.files and p not in self.judged.gone}
        for path, note in self.notes.items():
            note.problems = self.reader.add_lines(path, note.problems)
            note.warnings = self.reader.add_lines(path, note.warnings)
        self.decision.standing = Standing(
            unchanged=settled,
            states={
                kind: {state: self.states[kind, state] for state in STATES}
                for kind in sorted({k for k, _ in self.states})
            },
            notes=notes | self.notes,
            held=self.held,
            paused=self.paused,
        )
        return self.decision

    def _pause_if_need_be(self) -> None:
        policy, plan = self.reader.policy, self.plan
        if policy.atomic and plan.refused and not self.paused:
            self.paused = "the source is atomic, and a document was refused"
        changes = [
            c for c in plan.changes if c.action != "unchanged" and c.id not in self.situation.suspended
        ]
        if policy.mode == "manual" and changes and not self.paused:
            reasons = [hold.reason for hold in plan.let_through if hold.id not in self.situation.approved]
            hold: Hold = hold_everything(self.situation.source, changes, reasons)
            if hold.id not in self.situation.approved:
                self.held.append(hold)
                self.paused = "the plan waits for approval"

    def _take(self, planned: Planned, *, is_held: bool) -> bool:
        """Returns whether the resource is as its file says after this pass, held parts aside."""
        declaration, resource, outcome = planned.declaration, planned.resource, planned.outcome
        path, change, decision = declaration.path, outcome.change, self.decision
        resource_id = resource.id if resource else None
        drifts = change is not None and change.action != "unchanged"
        if change:
            change.cause = self._cause(path)
        if outcome.warnings:
            self.notes[path].warnings += in_file(outcome.warnings, path)
        entry = Entry(
            declaration.kind, declaration.name, resource_id, path, "unchanged", unmanaged=outcome.unmanaged
        )
        placement = Placement(declaration.identity, self.situation.source, path, declaration.slot)
        misplaced = resource is not None and _placement_of(resource) != placement

        suspension = self.now.suspensions.get(resource_id or "")
        waits = outcome.postponed or bool((self.paused or suspension) and (change or misplaced))
        if waits or is_held or (suspension and outcome.risks):
            self._unsettle(path)
        if not waits:
            self.unaccounted.pop(resource_id or "", None)
        awaits_approval = is_held or (waits and drifts and self.paused and self.held and not resource)
        self.states[
            declaration.kind, "held" if awaits_approval else "drifted" if waits and drifts else "synced"
        ] += 1

        if outcome.unmanaged:
            self.notes[path].unmanaged.append(entry)
        if change and drifts and waits:
            self.notes[path].pending.append(_entry_of(change, outcome.unmanaged))
            if suspension:
                self.notes[path].warnings.append(_left_alone(path, suspension))
            return False
        if change and drifts:
            decision.entries.append((_entry_of(change, outcome.unmanaged), change))
            decision.notices += self.reader.add_lines(path, in_file(outcome.notices, path))
            if outcome.unmanaged:
                decision.unmanaged.append((entry, change))
        else:
            decision.unchanged += 1
        if not waits:
            self._write(planned, placement, misplaced=misplaced)
        return True

    def _write(self, planned: Planned, placement: Placement, *, misplaced: bool) -> None:
        decision, resource, change = self.decision, planned.resource, planned.outcome.change
        if change:
            decision.changes.append(change)
            decision.placements.append(placement)
            decision.connections.update(planned.declaration.connections)
        if resource and (change or misplaced):
            decision.touched[resource.id] = resource
        if resource and misplaced:
            decision.placed.append((resource, placement))
            if resource.source != placement.source or (
                resource.path != placement.path and not resource.deleted
            ):
                action = "move" if resource.source == placement.source else "adopt"
                decision.handovers.append(
                    Handover(resource.kind, planned.declaration.name, resource.id, placement.path, action)
                )

    def _take_deletions(self) -> None:
        for change in self.plan.deletions:
            path = change.path or ""
            change.cause = "commit"
            if self.paused:
                self.notes[path].pending.append(_entry_of(change))
                self.states[change.kind, "held" if self.reader.policy.mode == "manual" else "drifted"] += 1
                continue
            self.decision.changes.append(change)
            self.decision.placements.append(None)
            self.decision.entries.append((_entry_of(change), change))
            resource = self.unaccounted.pop(change.id)
            self._place(resource, structs.replace(_placement_of(resource), orphaned=True))

    def _take_orphans(self, held_ids: set[str | None]) -> None:
        for resource in self.plan.orphans:
            found = self.plan.found.get(resource.id)
            if found.action != "delete" if found else not resource.deleted:
                self.notes[resource.path or ""].orphans.append(
                    Named(resource.kind, resource.name, resource.id, resource.path)
                )
                self.states[resource.kind, "held" if resource.id in held_ids else "orphaned"] += 1
            if not resource.orphaned and not self.paused:
                self._place(resource, structs.replace(_placement_of(resource), orphaned=True))
        for resource in self.plan.released if not self.paused else ():
            del self.unaccounted[resource.id]
            self._place(resource, Placement(resource.identity, None, None))
            self.decision.handovers.append(
                Handover(resource.kind, resource.name, resource.id, resource.path, "release")
            )

    def _take_refusals(self) -> None:
        for path, file in self.judged.files.items():
            if file.warnings:
                self.notes[path].warnings[:0] = file.warnings
        for path, problems in self.plan.refused.items():
            file, note = self.judged.files[path], self._unsettle(path)
            note.problems, note.fingerprint = problems, self.judged.fingerprints[path]
            note.broken_since = broken_since(path, self.judged, self.now.before, self.now.number)
            guess = "contract" if self.reader.discovery.is_among_contracts(path) else "suite"
            self.states[file.declarations[0].kind if file.declarations else guess, "refused"] += 1

    def _place(self, resource: Resource, placement: Placement) -> None:
        self.decision.placed.append((resource, placement))
        self.decision.touched[resource.id] = resource

    def _unsettle(self, path: str) -> Notes:
        note = self.notes[path]
        note.unsettled_since = self.now.before.notes.get(path, note).unsettled_since or self.now.number
        note.from_commit = self._cause(path) == "commit"
        return note

    def _cause(self, path: str) -> str:
        waiting = self.now.before.notes.get(path)
        from_commit = (
            path in self.judged.changed or self.now.rules_changed or (waiting and waiting.from_commit)
        )
        return "commit" if from_commit else "drift"


def broken_since(path: str, judged: Judged, before: Standing, number: int) -> int:
    """The pass at which a file last changed, if it is too broken to say what it declares; else 0."""
    if not judged.files[path].too_broken:
        return 0
    note = before.notes.get(path)
    return (note and note.fingerprint == judged.fingerprints[path] and note.broken_since) or number


def _placement_of(resource: Resource) -> Placement:
    return Placement(resource.identity, resource.source, resource.path, resource.slot, resource.orphaned)


def _entry_of(change: Change, unmanaged: list[str] | None = None) -> Entry:
    about = (change.kind, change.name, change.id or None, change.path, change.action)
    return Entry(*about, change.fields, change.checks, unmanaged or [], change.cause)


def _left_alone(path: str, suspension: Suspension) -> Problem:
    until = f" until {suspension.until[:16].replace('T', ' ')} UTC" if suspension.until else ""
    message = f"differs from this file, but {suspension.actor} suspended it{until}: {suspension.reason}"
    return Problem(path=path, line=1, code="suite_suspended", message=message)
