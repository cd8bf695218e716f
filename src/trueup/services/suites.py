"""Find, list and suspend suites. A suite that the caller may not see is one that does not exist."""

from collections.abc import Iterable

from trueup.services.errors import Conflict, Forbidden, NotFound
from trueup.services.session import Session, command
from trueup.services.suspensions import new_suspension, refuse_to_replace
from trueup.suites.access import Permission, allows
from trueup.workspace import resources, sources, suite_listing
from trueup.workspace.database import Db
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.sources import Suspension
from trueup.workspace.suite_listing import Listed

_MOST_LISTED = 20


@command
def list_suites(
    session: Session, *, connection_id: str | None = None, tags: tuple[str, ...] = (), team: str | None = None
) -> list[Listed]:
    """By name. A suite must have all of `tags`, in any case."""
    wanted, ids = {tag.casefold() for tag in tags}, None
    with session.workspace.reading() as db:
        if wanted:
            ids = suite_listing.ids_that_may_have_tags(db, wanted)
        elif connection_id is not None:
            ids = suite_listing.ids_on_connection(db, connection_id)
        listed = visible_suites(session, db, ids, team=team)
    matching = (
        suite
        for suite in listed
        if connection_id in (None, suite.connection_id) and wanted <= {tag.casefold() for tag in suite.tags}
    )
    return sorted(matching, key=lambda suite: (suite.name, suite.id))


def get_suite(session: Session, *, suite: str, need: Permission = "view") -> Listed:
    with session.workspace.reading() as db:
        return find_suite(session, db, suite, need)


@command
def id_in_env(session: Session, *, suite: str, env: str) -> str:
    with session.workspace.reading() as db:
        return find_suite(session, db, suite, "view", env).id


@command
def suspend(
    session: Session, *, suite: str, reason: str, seconds: float | None = None, seen: str | None = None
) -> Suspension:
    """Have passes leave one suite alone, so that an emergency edit stays. `seen` is as for a source."""
    with session.workspace.writing() as db:
        found = find_suite(session, db, suite, "edit")
        suspension = new_suspension(session, "suite", found.id, reason, seconds)
        until = suspension.until
        resources.touch(db, [found.id])
        if seen is not None:
            refuse_to_replace(db, suspension, seen)
        sources.put_suspension(db, suspension)
        writer = session.writer(db, found.source)
        writer.event("suite.suspend", found.id, name=found.name, path=found.path, reason=reason, until=until)
        writer.finish()
    return suspension


@command
def resume(session: Session, *, suite: str) -> bool:
    """Returns whether the suite was suspended."""
    with session.workspace.writing() as db:
        found = find_suite(session, db, suite, "edit")
        if ("suite", found.id) not in sources.active_suspensions(db):
            return False
        sources.lift_suspension(db, "suite", found.id)
        if found.source:
            ask_for_pass(db, found.source)
        writer = session.writer(db, found.source)
        writer.event("suite.resume", found.id, name=found.name, path=found.path)
        writer.finish()
    return True


def visible_suites(
    session: Session, db: Db, ids: list[str] | None = None, *, team: str | None = None
) -> list[Listed]:
    return suite_listing.list_suites(db, session.caller.name, session.access.to_suite, ids, team)


def find_suite(session: Session, db: Db, reference: str, need: Permission, env: str | None = None) -> Listed:
    """By id or name."""
    found = visible_suites(session, db, [reference.lower()]) or visible_suites(
        session, db, [resource.id for resource in resources.by_name(db, "suite", reference)]
    )
    if not found:
        raise no_such_suite(reference)
    there = [suite for suite in found if env in (None, suite.env)]
    if not there:
        message = f"there is no suite `{reference}` in the env `{env}`, only {listing(map(described, found))}"
        raise NotFound("suite_not_found", message, suite_id=reference)
    if len(there) > 1:
        pick = "give --env or an id" if len({suite.env for suite in there}) > 1 else "use an id"
        message = f"{len(there)} suites are called `{reference}`; {pick}: {listing(map(described, there))}"
        raise Conflict("suite_ambiguous", message)
    [suite] = there
    assert suite.my_permission
    if not allows(suite.my_permission, need):
        session.require_reach("the suite", suite.source, suite.team)
        message = (
            f"this needs {need} access to the suite, and {session.caller.name} has {suite.my_permission}"
        )
        raise Forbidden("suite_forbidden", message, suite_id=suite.id, have=suite.my_permission, need=need)
    return suite


def lock_suite(session: Session, db: Db, reference: str, need: Permission) -> Listed:
    """As `find_suite`, and nothing can change or erase the suite until the transaction ends."""
    suite_id = find_suite(session, db, reference, need).id
    resources.lock_one(db, suite_id)
    return find_suite(session, db, suite_id, need)


def described(suite: Listed) -> str:
    return f"env {suite.env}, connection {suite.connection} ({suite.id})"


def listing(candidates: Iterable[str]) -> str:
    ordered = sorted(candidates)
    more = [f"and {len(ordered) - _MOST_LISTED:,} more"] if len(ordered) > _MOST_LISTED else []
    return "; ".join(ordered[:_MOST_LISTED] + more)


def no_such_suite(reference: str) -> NotFound:
    return NotFound("suite_not_found", f"there is no suite `{reference}`", suite_id=reference)
