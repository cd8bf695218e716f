"""Find the resources whose audit events somebody means, by a name that they have or had."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from trueup.services.session import Session
from trueup.services.suites import visible_suites
from trueup.workspace import audit_names, resources
from trueup.workspace.audit_labels import folded
from trueup.workspace.audit_names import Named
from trueup.workspace.database import Db

MOST_FOUND = 10


class Found(Struct):
    ids: tuple[str, ...]  # of the resources whose events to show; never empty, which would filter nothing
    resources: list[Named] = []  # those first, and then others with the text in their name
    is_cut: bool = False


def search(session: Session, *, text: str) -> Found:
    """By an id, a name or words of one. A whole name wins over a part, and its exact spelling over others."""
    with session.workspace.reading() as db:
        if audit_names.is_an_id(db, text):
            return Found((text,))
        found = _first_few(_visible(session, db, audit_names.ever_called_in_part(db, text)))
        if is_cut := len({it.id for it in found}) > MOST_FOUND:  # a whole name may be among the rest
            found += _first_few(_visible(session, db, audit_names.ever_called(db, text)))

    def distance(it: Named) -> tuple[bool, bool]:
        return it.called != text, folded(it.called) != folded(text)

    nearest: dict[str, Named] = {}
    for each in sorted(found, key=lambda it: (distance(it), it.called != it.name)):
        nearest.setdefault(each.id, each)
    listed = list(nearest.values())[:MOST_FOUND]
    ids = tuple(it.id for it in listed if distance(it) == distance(listed[0]))
    return Found(ids or (text,), listed, is_cut)


def resources_named(session: Session, *, name: str) -> list[Named]:
    """Those that have exactly this name or, if there are none, those that had it."""
    with session.workspace.reading() as db:
        found = [it for it in _visible(session, db, audit_names.ever_called(db, name)) if it.called == name]
    return [it for it in found if it.name == name] or found


def _first_few(named: Iterable[Named]) -> list[Named]:
    """One resource more than `MOST_FOUND`, to tell whether there are more. Each may have several names."""
    found, ids = [], set()
    for each in named:
        found.append(each)
        ids.add(each.id)
        if len(ids) > MOST_FOUND:
            break
    return found


def _visible(session: Session, db: Db, batches: Iterable[list[Named]]) -> Iterator[Named]:
    """A suite that no source owns is not everybody's business."""
    for batch in batches:
        private = {it.id for it in batch if it.kind == "suite" and not it.source}
        private -= {suite.id for suite in visible_suites(session, db, sorted(private))}
        if not session.caller.is_narrowed:  # the log shows people what they did themselves
            me = session.caller.name
            private -= {it.id for it in resources.by_ids(db, private) if it.deleted and it.created_by == me}
        yield from (it for it in batch if it.id not in private or session.caller.has("admin"))
