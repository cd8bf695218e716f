"""Search suites by name and file.

The names are searched in memory: that is many times quicker than LIKE, and ignores letter case in every
script, where SQLite knows only ASCII.
"""

from msgspec import Struct

from trueup.services.cache import remembered
from trueup.services.session import Session
from trueup.services.suites import visible_suites
from trueup.suites.access import permission_of
from trueup.workspace import stamps, suite_names
from trueup.workspace.database import Db
from trueup.workspace.suite_listing import Listed

_MOST_WORDS = 10


class _Entry(Struct, gc=False):
    id: str
    text: str
    source: str | None
    created_by: str | None


def search(
    session: Session, *, text: str = "", source: str | None = None, offset: int = 0, limit: int
) -> tuple[list[Listed], int]:
    """A page of the suites with every word of `text` in their name or path, and how many match in all."""
    with session.workspace.reading() as db:
        found, unowned = remembered(session.workspace, "suites", stamps.of_resources(db), lambda: _index(db))
        if source:
            found = [entry for entry in found if entry.source == source]
        for word in text.casefold().split()[:_MOST_WORDS]:
            found = [entry for entry in found if word in entry.text]
        if hidden := _hidden(session, db, unowned):
            found = [entry for entry in found if entry.id not in hidden]
        return visible_suites(session, db, [entry.id for entry in found[offset : offset + limit]]), len(found)


def _index(db: Db) -> tuple[list[_Entry], list[_Entry]]:
    """All suites, and those that no source owns."""
    entries = [
        _Entry(id_, f"{name} {path or ''}".casefold(), source, created_by)
        for id_, name, path, source, created_by in suite_names.all_by_name(db)
    ]
    return entries, [entry for entry in entries if entry.source is None]


def _hidden(session: Session, db: Db, unowned: list[_Entry]) -> set[str]:
    if session.caller.is_narrowed:
        return {entry.id for entry in unowned}
    user, role = session.caller.name, session.caller.role
    shares = suite_names.shared_with(db, user) if unowned else {}
    return {
        entry.id
        for entry in unowned
        if not permission_of(
            user,
            role,
            from_source=False,
            created_by=entry.created_by,
            shared=shares.get(entry.id),
            editors=(),
        )
    }
