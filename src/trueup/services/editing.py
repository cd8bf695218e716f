"""An edit by a person or a program, through the planner and the writer that a pass uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from trueup import clock
from trueup.planning.doubts import refusals
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.model import Change, Declaration, Doubt, Outcome, PlanOptions, Stored
from trueup.planning.teams import NO_TEAM
from trueup.services.errors import NotFound, refusal
from trueup.services.session import Session
from trueup.suites.connections import Connection
from trueup.workspace import resources
from trueup.workspace.connections import store_built_in, stored_connections, usable_among
from trueup.workspace.database import Db
from trueup.workspace.retention import erase_expired
from trueup.workspace.stores import load_stored, store_for
from trueup.workspace.writer import KEEP_DAYS


@dataclass(frozen=True)
class Edited:
    id: str  # empty after the dry run of a creation
    outcome: Outcome


@dataclass(frozen=True)
class Edit:
    """One resource, which nothing else can write meanwhile. `save` or `delete` it once, as the last step."""

    session: Session
    db: Db
    kind: str
    resource: Resource | None  # None: it is to be made
    stored: Stored | None
    dry_run: bool

    @cached_property
    def connections(self) -> dict[tuple[str, str], Connection]:
        """Those that it may use, by name and env. Only a suite has any, so they are read when asked for."""
        return usable_among(self._stored_connections)

    @cached_property
    def _stored_connections(self) -> list[Connection]:
        return [each.connection for each in stored_connections(self.db)]

    def save(self, declaration: Declaration, *, prune: bool = False, doubts: Sequence[Doubt] = ()) -> Edited:
        rules = KINDS[self.kind].rules()
        options = PlanOptions(
            prune=prune,
            from_source=False,
            governance=self.session.governance,
            today=clock.now()[:10],
            survey=rules.survey([declaration], store_for(self.kind).facts(self.db, [declaration])),
        )
        outcome = rules.plan(declaration, self.stored, options)
        lost = [(declaration.slot, name) for name in outcome.undeclared if prune]
        if problems := outcome.problems + refusals(doubts, lost):
            raise refusal(problems)
        if outcome.change is None or self.dry_run:
            return Edited(self.resource.id if self.resource else "", outcome)
        return Edited(self._write(outcome.change, declaration.connections), outcome)

    def delete(self) -> None:
        if not (self.resource and self.stored and self.stored.live):
            raise _not_found(self.kind)
        self._write(Change(self.kind, self.resource.identity, self.resource.name, "delete"))

    def _write(self, change: Change, connections: Sequence[str] = ()) -> str:
        db, resource = self.db, self.resource
        source = resource.source if resource else None
        # What git owns has to be able to come back; what a person deletes of their own is gone.
        writer = self.session.writer(db, source, keep_days=KEEP_DAYS if source else 0)
        if self.stored and self.stored.sql_edit:
            writer.record([self.stored.sql_edit])
        if connections and (not resource or change.checks):
            used = (each for each in self.connections.values() if each.id in connections)
            store_built_in(writer, [each for each in used if each not in self._stored_connections])
        [written] = writer.apply(
            [structs.replace(change, id=resource.id, path=resource.path) if resource else change]
        )
        if source:
            resources.mark(db, written.id)
        if resource:  # making one deletes nothing
            erase_expired(db)
        writer.finish()
        return written.id


@contextmanager
def editing(
    session: Session, kind: str, resource_id: str | None = None, *, dry_run: bool = False
) -> Iterator[Edit]:
    """One transaction on a resource, or without an id on a new one. Access is the caller's to check."""
    if resource_id is None:
        session.require_reach(f"a {kind} that is made outside git", None, NO_TEAM)
    with session.workspace.reading() if dry_run else session.workspace.writing() as db:
        if resource_id is None:
            yield Edit(session, db, kind, None, None, dry_run)
            return
        resource = (
            next(iter(resources.by_ids(db, [resource_id])), None)
            if dry_run
            else resources.lock_one(db, resource_id)
        )
        if resource is None or resource.kind != kind:
            raise _not_found(kind)
        stored = load_stored(db, [resource])[resource_id]
        yield Edit(session, db, kind, resource, stored, dry_run)


def _not_found(kind: str) -> NotFound:
    return NotFound(f"{kind}_not_found", f"there is no such {kind}")
