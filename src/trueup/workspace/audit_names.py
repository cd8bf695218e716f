"""Resources by name, as the audit log knows them.

The log is asked, because `audit verify` vouches for it. `resources` forgets a name after a rename or an
erasure, and an edit to it leaves no trace.
"""

from collections.abc import Iterator

import sqlalchemy as sa
from msgspec import Struct, json

from trueup.planning.kinds import KINDS
from trueup.workspace.audit_labels import folded
from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_events, audit_runs, resources
from trueup.workspace.word_search import has_every_word

_FIRST_BATCH, _LARGEST_BATCH = 30, 5000  # of runs

_run, _event = audit_runs.c, audit_events.c
_EVENTS = sa.select(_event.seq, _event.resource_id, _event.type, _event.source, _event.data)
_PRESENT = sa.select(*resources.c["id", "name", "source", "path", "deleted"])


class Named(Struct):
    id: str
    kind: str
    called: str  # the name that was found
    # As it is now or, once it is erased, as the event had it:
    name: str
    source: str | None
    path: str | None
    deleted: bool = True


def is_an_id(db: Db, text: str) -> bool:
    return bool(db.scalar(sa.select(_run.last_seq).where(_run.resource_id == text).limit(1)))


def ever_called(db: Db, name: str) -> Iterator[list[Named]]:
    """In batches, the last changed first. Case and accents do not count."""
    return _named(db, _run.folded_name == folded(name))


def ever_called_in_part(db: Db, text: str) -> Iterator[list[Named]]:
    """The same, for names that hold every word of the text."""
    conditions = has_every_word(db, _run.folded_name, folded(text))
    return _named(db, *conditions) if conditions else iter(())


def _named(db: Db, *conditions: sa.ColumnElement[bool]) -> Iterator[list[Named]]:
    """A resource comes once for each matching name that it has had."""
    query = rest = sa.select(_run.last_seq).where(*conditions).order_by(_run.last_seq.desc())
    size, seen = _FIRST_BATCH, set[tuple[str, str]]()
    while seqs := db.scalars(rest.limit(size)).all():
        batch = []
        for _, id_, type_, source, data in sorted(select_in(db, _EVENTS, _event.seq, seqs), reverse=True):
            about, details = type_.split(".")[1], json.decode(data)
            kind, name = "suite" if about == "check" else about, details.get("name")
            if kind in KINDS and (id_, name) not in seen:
                seen.add((id_, name))
                batch.append(Named(id_, kind, name, name, source or None, details.get("path")))
        yield _as_of_now(db, batch)
        if len(seqs) < size:
            return
        rest, size = query.where(_run.last_seq < seqs[-1]), min(4 * size, _LARGEST_BATCH)


def _as_of_now(db: Db, batch: list[Named]) -> list[Named]:
    present = {id_: now for id_, *now in select_in(db, _PRESENT, resources.c.id, {it.id for it in batch})}
    return [Named(it.id, it.kind, it.called, *present[it.id]) if it.id in present else it for it in batch]
