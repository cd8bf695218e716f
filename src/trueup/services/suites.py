"""Find, list and suspend suites."""

from trueup import clock
from trueup.planning.identity import Resource
from trueup.services.errors import Conflict, NotFound
from trueup.services.session import Session, command
from trueup.suites.connections import Connection
from trueup.workspace import resources, sources, suite_listing
from trueup.workspace.connections import usable_connections
from trueup.workspace.database import Db
from trueup.workspace.sources import Suspension
from trueup.workspace.suite_listing import Listed


@command
def list_suites(session: Session) -> list[Listed]:
    with session.workspace.reading() as db:
        return suite_listing.list_suites(db)


@command
def suspend(session: Session, *, suite: str, reason: str, seconds: float | None = None) -> Suspension:
    """Have passes leave one suite alone, so that an emergency edit stays."""
    until = clock.now(plus_seconds=seconds) if seconds else None
    with session.workspace.writing() as db:
        resource = find_suite(session, db, suite, "edit")
        suspension = Suspension("suite", resource.id, reason, session.caller.name, until)
        resources.touch(db, [resource.id])
        sources.put_suspension(db, suspension)
        writer = session.writer(db, resource.source)
        writer.event(
            "suite.suspend", resource.id, name=resource.name, path=resource.path, reason=reason, until=until
        )
        writer.finish()
    return suspension


@command
def resume(session: Session, *, suite: str) -> bool:
    """Returns whether the suite was suspended."""
    with session.workspace.writing() as db:
        resource = find_suite(session, db, suite, "edit")
        if ("suite", resource.id) not in sources.active_suspensions(db):
            return False
        sources.lift_suspension(db, "suite", resource.id)
        writer = session.writer(db, resource.source)
        writer.event("suite.resume", resource.id, name=resource.name, path=resource.path)
        writer.finish()
    return True


def find_suite(session: Session, db: Db, reference: str, need: str) -> Resource:
    """By id or name. `need` is the access that the caller must have: view, edit or admin."""
    found = resources.by_ids(db, [reference.lower()]) or resources.by_name(db, "suite", reference)
    found = [resource for resource in found if resource.kind == "suite" and not resource.deleted]
    if not found:
        raise NotFound("suite_not_found", f"there is no suite `{reference}`", suite_id=reference)
    if len(found) > 1:
        ids = ", ".join(sorted(resource.id for resource in found))
        raise Conflict("suite_ambiguous", f"{len(found)} suites are called `{reference}`; use an id: {ids}")
    return found[0]


def find_connection(db: Db, reference: str, env: str | None = None) -> Connection:
    """By id, or by name. Of several envs it takes `env`, or `dev` for `default`."""
    usable = usable_connections(db).values()
    found = [c for c in usable if c.id == reference.lower() or (c.name == reference and env in (None, c.env))]
    if len(found) > 1 and reference == "default":
        found = [connection for connection in found if connection.env == "dev"]
    if not found:
        raise NotFound(
            "connection_not_found", f"there is no connection `{reference}`", connection_id=reference
        )
    if len(found) > 1:
        envs = ", ".join(sorted(connection.env for connection in found))
        raise Conflict(
            "connection_ambiguous", f"`{reference}` is a connection in several envs ({envs}); add --env"
        )
    return found[0]
