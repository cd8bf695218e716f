"""The one way in which changes reach the workspace, with their versions and audit events."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct, json, structs

from trueup import clock
from trueup.batches import batched
from trueup.planning.identity import Resource
from trueup.planning.model import Change
from trueup.workspace import audit
from trueup.workspace.bulk import delete_each, insert_rows, update_each
from trueup.workspace.database import Db
from trueup.workspace.ids import new_ids
from trueup.workspace.stores import store_for
from trueup.workspace.tables import pruned, resource_versions, resources

SQL_ACTOR = "sql"
KEEP_DAYS = 30

_encode = json.Encoder().encode


class Origin(Struct, frozen=True):
    """Who or what is writing."""

    actor: str
    source: str | None = None
    revision: str | None = None
    author: str | None = None  # of the commit
    keep_days: float = KEEP_DAYS  # how long what it deletes can come back


class Placement(Struct, gc=False):
    """Which file declares a resource, if any."""

    identity: str
    source: str | None
    path: str | None
    slot: str | None = None
    orphaned: bool = False


class Writer:
    """Collects one transaction's audit events until `finish`, which must be its last step."""

    def __init__(self, db: Db, origin: Origin) -> None:
        self.db = db
        self.origin = origin
        self.now = clock.now()
        self.ids = new_ids()
        self.is_new: set[str] = set()  # ids of the resources that this transaction made
        self._runs: list[Iterable[audit.Run]] = []

    def record(self, found: Sequence[Change]) -> None:
        """Give edits that were made in SQL their versions and events."""
        origin, self.origin = self.origin, Origin(SQL_ACTOR, self.origin.source)
        for kind, chunk in _by_kind(found):
            store_for(kind).record(self, chunk)
        self._keep_track(found)
        self.origin = origin

    def apply(self, changes: Sequence[Change], placements: Sequence[Placement | None] | None = None) -> None:
        """A change without an id makes a resource, and gets one. `placements` go with `changes`."""
        new = []
        for change, placement in zip(changes, placements or [None] * len(changes), strict=True):
            if not change.id:
                change.id = next(self.ids)
                new.append((change, placement or Placement(change.identity, None, None)))
        self.is_new.update(change.id for change, _ in new)
        insert_rows(self.db, resources, (self._resource_row(change, placement) for change, placement in new))
        for kind, chunk in _by_kind(changes):
            store_for(kind).write(self, chunk)
        self._keep_track(changes)

    def place(self, placed: Iterable[tuple[Resource, Placement]]) -> None:
        rows = ((resource.id, structs.asdict(placement)) for resource, placement in placed)
        update_each(self.db, resources.c.id, rows, generation=resources.c.generation + 1)

    def event(self, type_: str, resource_id: str = "", cause: str = "api", **data: Any) -> None:
        origin = self.origin
        event = (audit.TYPE_PREFIX + type_, _encode(_about(origin) | data).decode())
        self._runs.append([audit.Run(origin.source or "", resource_id, origin.actor, cause, [event])])

    def finish(self) -> range:
        """Returns the numbers of the events."""
        return audit.append(self.db, (run for runs in self._runs for run in runs)) if self._runs else range(0)

    # For stores.

    def provenance(self, action: str, cause: str) -> tuple[str, str, str, str, str]:
        """The last columns of a version."""
        return action, self.origin.actor, cause, self.origin.revision or "", self.now

    def record_versions(self, states: Iterable[tuple[Change, str | bytes]]) -> None:
        rows = (
            (
                change.id,
                state if isinstance(state, str) else state.decode(),
                *self.provenance(change.action, change.cause),
            )
            for change, state in states
        )
        insert_rows(self.db, resource_versions, rows)

    def keep_for_a_while(self, deleted: Sequence[tuple[str, str]]) -> None:
        """Each is a resource's id, and a check's id or empty text."""
        self.keep_for_good(deleted)
        expires_at = clock.now(plus_seconds=self.origin.keep_days * 86400)
        insert_rows(self.db, pruned, ((*key, expires_at) for key in deleted))

    def keep_for_good(self, restored: Iterable[tuple[str, str]]) -> None:
        delete_each(self.db, (pruned.c.resource_id, pruned.c.check_id), restored)

    def _keep_track(self, changes: Sequence[Change]) -> None:
        known = [change for change in changes if change.id not in self.is_new]
        values: dict[str, Any] = {"generation": resources.c.generation + 1, "updated_at": self.now}
        if self.origin.revision:
            values["revision"] = self.origin.revision
        rows = ((change.id, {"name": change.name, "deleted": change.action == "delete"}) for change in known)
        update_each(self.db, resources.c.id, rows, **values)
        # An owned resource keeps the identity that its file declares, whatever an edit calls it.
        identities = ((change.id, {"identity": change.identity}) for change in known if change.path is None)
        update_each(self.db, resources.c.id, identities)
        self.keep_for_a_while([(change.id, "") for change in known if change.action == "delete"])
        self.keep_for_good((change.id, "") for change in known if change.action == "create")
        if reported := [change for change in changes if change.action != "unchanged"]:
            origin = self.origin
            self._runs.append(
                audit.Run(origin.source or "", change.id, origin.actor, change.cause, _events(change, origin))
                for change in reported
            )

    def _resource_row(self, change: Change, placement: Placement) -> tuple[Any, ...]:
        origin = self.origin
        return (
            *(change.id, change.kind, change.identity, change.name),
            *(placement.source, placement.path, placement.slot, origin.revision, False, False, 0),
            *(None if placement.source else origin.actor, self.now, self.now),
        )


def _by_kind(changes: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    for kind in sorted({change.kind for change in changes}):
        for chunk in batched(change for change in changes if change.kind == kind):
            yield kind, chunk


def _about(origin: Origin) -> dict[str, Any]:
    about = {"revision": origin.revision} if origin.revision else {}
    return about | {"author": origin.author} if origin.author else about


def _events(change: Change, origin: Origin) -> Iterator[tuple[str, str]]:
    about = _about(origin) | {"path": change.path, "name": change.name}
    if change.action != "update" or change.fields or not change.checks:
        yield f"trueup.{change.kind}.{change.action}", _encode(about | {"fields": change.fields}).decode()
    for check in change.checks:
        about["check"], about["fields"] = check.name, check.fields
        yield f"trueup.check.{check.action}", _encode(about).decode()
