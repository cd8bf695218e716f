"""An edit by a person or a program, through the planner and the writer that a pass uses."""

from collections.abc import Callable
from dataclasses import dataclass

from trueup import clock
from trueup.documents.problems import Problem
from trueup.planning.identity import Resource
from trueup.planning.kinds import resource_kind
from trueup.planning.model import Change, Declaration, Outcome, Stored, Terms
from trueup.services.errors import NotFound, refusal
from trueup.services.session import Session
from trueup.workspace import resources, sources
from trueup.workspace.connections import save_connections, usable_connections
from trueup.workspace.database import Db
from trueup.workspace.retention import erase_expired
from trueup.workspace.stores import load_stored, store_for
from trueup.workspace.writer import KEEP_DAYS, Origin, Writer

# Only a source has an admin's approval to let an illegal step through.
_DENIED = frozenset({"lifecycle"})


@dataclass(frozen=True)
class Editing:
    """What `declare` has to go by. Nothing else can write the resource meanwhile."""

    db: Db
    resource: Resource | None
    stored: Stored | None


@dataclass(frozen=True)
class Edited:
    id: str  # empty after the dry run of a creation
    outcome: Outcome
    warnings: list[Problem]


def edit(
    session: Session,
    kind: str,
    resource_id: str | None,
    declare: Callable[[Editing], Declaration],
    *,
    prune: bool = False,
    dry_run: bool = False,
) -> Edited:
    """Bring a resource, or a new one, to what `declare` returns. Access is the caller's to check."""
    with session.workspace.reading() if dry_run else session.workspace.writing() as db:
        editing = _open(db, kind, resource_id, lock=not dry_run)
        declaration = declare(editing)
        planner = resource_kind(kind)
        survey = planner.survey([declaration], store_for(kind).facts(db, [declaration]))
        terms = Terms(
            prune, False, governance=session.governance, today=clock.now()[:10], denied=_DENIED, survey=survey
        )
        outcome = planner.plan(declaration, editing.stored, terms)
        if outcome.problems:
            raise refusal(outcome.problems)
        change = outcome.change
        if change is None or dry_run:
            return Edited(resource_id or "", outcome, outcome.notices)
        _write(session, editing, change, declaration)
        return Edited(change.id, outcome, outcome.notices + _will_be_put_back(editing))


def delete(session: Session, kind: str, resource_id: str) -> list[Problem]:
    """Returns warnings. Access is the caller's to check."""
    with session.workspace.writing() as db:
        editing = _open(db, kind, resource_id, lock=True)
        if not (editing.resource and editing.stored and editing.stored.live):
            raise NotFound(f"{kind}_not_found", f"there is no such {kind}")
        change = Change(kind, editing.resource.identity, editing.resource.name, "delete")
        _write(session, editing, change)
        return _will_be_put_back(editing)


def _open(db: Db, kind: str, resource_id: str | None, *, lock: bool) -> Editing:
    if resource_id is None:
        return Editing(db, None, None)
    resource = (
        resources.lock_one(db, resource_id) if lock else next(iter(resources.by_ids(db, [resource_id])), None)
    )
    if resource is None or resource.kind != kind:
        raise NotFound(f"{kind}_not_found", f"there is no such {kind}")
    return Editing(db, resource, load_stored(db, [resource])[resource_id])


def _write(
    session: Session, editing: Editing, change: Change, declaration: Declaration | None = None
) -> None:
    db, resource = editing.db, editing.resource
    source = resource.source if resource else None
    # What git owns has to be able to come back; what a person deletes of their own is gone.
    writer = Writer(db, Origin(session.caller.name, source, keep_days=KEEP_DAYS if source else 0))
    if resource:
        change.id, change.path = resource.id, resource.path
    if editing.stored and editing.stored.found:
        writer.record([editing.stored.found])
    if declaration and declaration.connections:
        used = (each for each in usable_connections(db).values() if each.id in declaration.connections)
        save_connections(writer, used, "api")
    writer.apply([change])
    if source:
        resources.mark(db, change.id)
    erase_expired(db)
    writer.finish()


def _will_be_put_back(editing: Editing) -> list[Problem]:
    resource = editing.resource
    if resource is None or resource.kind != "suite" or not resource.source or resource.orphaned:
        return []
    if ("suite", resource.id) in sources.active_suspensions(editing.db):
        return []
    message = (
        f"this suite comes from {resource.path} in the source `{resource.source}`, and the next pass "
        "puts back what that file states; to keep an emergency edit: "
        f"trueup suspend --suite {resource.id} --reason TEXT --for 8h"
    )
    return [Problem(path=resource.path or "", code="owned_by_source", message=message)]
