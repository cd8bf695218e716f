"""Turn a plan into what will be written, what waits, and what is left standing afterwards."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.planning.holds import TOO_MUCH, Held, hold_everything
from trueup.planning.identity import Resource
from trueup.planning.model import Change
from trueup.planning.plan import Plan, Planned, Situation, in_file
from trueup.reconcile.circumstances import Circumstances
from trueup.reconcile.looking import Judged
from trueup.reconcile.reading import Reader
from trueup.reconcile.report import Entry, Handover, Named
from trueup.reconcile.standing import STATES, Notes, Standing
from trueup.workspace.sources import Suspension
from trueup.workspace.writer import Placement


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
            if resource.source == situation.source and not resource.is_pruned and judged.has(resource.path)
        }

    def decide(self) -> Decision:
        at_stake = Counter(resource.kind for resource in self.unaccounted.values())
        untouched = Counter(self.situation.counts) - at_stake
        self.states.update({(kind, "synced"): count for kind, count in untouched.items()})
        self.decision.unchanged = untouched.total()
        self._pause_if_need_be()
        held_ids = {resource.id for hold in self.held for resource in hold.resources}
        for planned in self.plan.accepted:
            self._take(planned, held_ids)
        settled = self.decision.unchanged + len(self.decision.entries)
        self._take_deletions()
        self._take_orphans(held_ids)
        self._take_refusals()
        for resource in self.unaccounted.values():
            self._unsettle(resource.path or "")
        self.decision.standing = self._standing(settled)
        return self.decision

    def _standing(self, settled: int) -> Standing:
        now, owned = self.now, self.situation.owned
        for path, note in self.notes.items():
            note.problems = self.reader.add_lines(path, note.problems)
            note.warnings = self.reader.add_lines(path, note.warnings)
        notes = {
            path: note for path, note in now.before.notes.items() if not self.judged.has(path)
        } | self.notes
        too_much = any(TOO_MUCH in hold.reason for hold in self.held)
        kinds = sorted({kind for kind, _ in self.states})
        return Standing(
            revision=self.judged.revision,
            commit=self.reader.snapshot.commit,
            settings=now.settings,
            manifest=self.reader.discovery.manifest.fingerprint,
            conditions=now.conditions,
            seen_seq=now.seen_seq,
            relocated=now.relocated
            and any(note.unmanaged or note.unsettled_since for note in notes.values()),
            owned_when_held=(owned.resources, owned.count_checks()) if too_much else None,
            documents=self.judged.documents,
            unchanged=settled,
            states={kind: {state: self.states[kind, state] for state in STATES} for kind in kinds},
            notes=notes,
            held=self.held,
            paused=self.paused,
        )

    def _pause_if_need_be(self) -> None:
        policy, plan = self.reader.policy, self.plan
        if policy.atomic and plan.refused and not self.paused:
            self.paused = "the source is atomic, and a document was refused"
        if policy.mode != "manual" or self.paused:
            return
        changes = [
            c for c in plan.changes if c.action != "unchanged" and c.id not in self.situation.suspended
        ]
        handovers = self._changes_of_owner()
        if changes or handovers:
            reasons = [hold.reason for hold in plan.let_through if hold.id not in self.situation.approved]
            hold = hold_everything(self.situation.source, changes, handovers, reasons)
            if hold.id not in self.situation.approved:
                self.held.append(hold)
                self.paused = "the plan waits for approval"

    def _changes_of_owner(self) -> list[Held]:
        source, suspended = self.situation.source, self.situation.suspended
        matched = ((each.resource, each.declaration.path) for each in self.plan.accepted if each.resource)
        adopted = [(r, path, "adopt") for r, path in matched if r.source != source and r.id not in suspended]
        released = [(r, r.path or "", "release") for r in self.plan.released]
        changes = sorted(adopted + released, key=lambda change: change[0].id)
        return [Held(r.kind, r.name, r.id, path, [action]) for r, path, action in changes]

    def _take(self, planned: Planned, held_ids: set[str | None]) -> None:
        declaration, resource, outcome = planned.declaration, planned.resource, planned.outcome
        path, change, resource_id = declaration.path, outcome.change, resource.id if resource else None
        placement = Placement(declaration.identity, self.situation.source, path, declaration.slot)
        has_work = change is not None or (resource is not None and _placement_of(resource) != placement)
        suspension = self.now.suspensions.get(resource_id or "")
        waits = outcome.postponed or bool(has_work and (self.paused or suspension))
        drift = change if change and change.action != "unchanged" else None
        is_held = resource_id in held_ids
        if change:
            change.cause = self._cause(path)

        self._note_what_stays(planned)
        self.states[declaration.kind, "held" if is_held else "drifted" if waits and drift else "synced"] += 1
        if waits or is_held or (suspension and outcome.risks):
            self._unsettle(path)
        if drift is None:
            self.decision.unchanged += 1
        elif waits:
            self.notes[path].pending.append(_entry_of(drift, outcome.unmanaged))
            self.notes[path].warnings += [_left_alone(path, suspension)] if suspension else []
        else:
            self.decision.entries.append((_entry_of(drift, outcome.unmanaged), drift))
            self.decision.notices += self.reader.add_lines(path, in_file(outcome.notices, path))
        if not waits:
            self.unaccounted.pop(resource_id or "", None)
            self._write(planned, placement)

    def _note_what_stays(self, planned: Planned) -> None:
        """What is true of the resource whether or not it changes now."""
        declaration, outcome, path = planned.declaration, planned.outcome, planned.declaration.path
        if outcome.warnings:
            self.notes[path].warnings += in_file(outcome.warnings, path)
        if outcome.unmanaged:
            resource_id = planned.resource.id if planned.resource else None
            entry = Entry(declaration.kind, declaration.name, resource_id, path, "unchanged")
            entry.unmanaged = outcome.unmanaged
            self.notes[path].unmanaged.append(entry)

    def _write(self, planned: Planned, placement: Placement) -> None:
        decision, resource, change = self.decision, planned.resource, planned.outcome.change
        if change:
            decision.changes.append(change)
            decision.placements.append(placement)
            decision.connections.update(planned.declaration.connections)
            if resource:
                decision.touched[resource.id] = resource
        if resource and _placement_of(resource) != placement:
            self._place(resource, placement)
            adopts = resource.source != placement.source
            if adopts or (resource.path != placement.path and not resource.deleted):
                named = (resource.kind, planned.declaration.name, resource.id, placement.path)
                decision.handovers.append(Handover(*named, "adopt" if adopts else "move"))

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
            note.broken_since = self.judged.broken_since(path, self.now)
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
        from_commit = path in self.judged.changed or (waiting and waiting.from_commit)
        return "commit" if from_commit else "drift"


def _placement_of(resource: Resource) -> Placement:
    return Placement(resource.identity, resource.source, resource.path, resource.slot, resource.orphaned)


def _entry_of(change: Change, unmanaged: list[str] | None = None) -> Entry:
    about = (change.kind, change.name, change.id or None, change.path, change.action)
    return Entry(*about, change.fields, change.checks, unmanaged or [], change.cause)


def _left_alone(path: str, suspension: Suspension) -> Problem:
    until = f" until {suspension.until[:16].replace('T', ' ')} UTC" if suspension.until else ""
    message = f"differs from this file, but {suspension.actor} suspended it{until}: {suspension.reason}"
    return Problem(path=path, line=1, code="suite_suspended", message=message)
