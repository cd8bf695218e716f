"""The one way in which changes reach the workspace, with their versions and audit events."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json, structs

from trueup import clock
from trueup.batches import batched
from trueup.planning.identity import Resource
from trueup.planning.model import Change, CheckChange, Credit, Placement
from trueup.planning.teams import TeamPaths, team_of
from trueup.workspace import audit, suite_index, trusted_time
from trueup.workspace.audit_labels import Labels
from trueup.workspace.bulk import delete_each, insert_rows, select_in, update_each
from trueup.workspace.column_types import PROVENANCE
from trueup.workspace.database import Db
from trueup.workspace.ids import new_ids
from trueup.workspace.stores import store_for
from trueup.workspace.tables import pruned, resource_versions, resources

SQL_ACTOR = "sql"
KEEP_DAYS = 30

_RESOURCE_COLUMNS = (
    *("id", "kind", "identity", "name"),
    *("source", "path", "slot", "stated", "team"),
    *("revision", "created_by", "created_at", "updated_at"),
    *("orphaned", "deleted", "generation"),
)
_TEAMS = sa.select(resources.c.id, resources.c.team)
_BY_API = Credit()
_encode = json.Encoder().encode


class Origin(Struct, frozen=True):
    """Who or what is writing."""

    actor: str
    source: str | None = None
    head: str | None = None  # the revision that a pass has read
    keep_days: float = KEEP_DAYS  # how long what it deletes can come back
    teams: Sequence[TeamPaths] = ()  # of the source, for what a pass places
    credential: str = ""  # as in `Caller`


class Writer:
    """Collects one transaction's audit events until `finish`, which must be its last step."""

    def __init__(self, db: Db, origin: Origin) -> None:
        self.db = db
        self.origin = origin
        self.now = clock.now()
        self.ids = new_ids()
        self.is_new: set[str] = set()  # ids of the resources that this transaction made
        self._runs: list[Iterable[audit.Run]] = []  # each is worked out in `finish`, once teams are known
        self._subjects: set[str] = set()  # of the events that were given one by one
        self._teams: dict[str, str] = {}  # by id: who had each resource before this transaction, or made it
        self._last_steps: list[Callable[[], None]] = []

    def record(self, sql_edits: Sequence[Change]) -> None:
        """Give edits that were made in SQL their versions and events."""
        origin, self.origin = self.origin, Origin(SQL_ACTOR, self.origin.source)
        for kind, chunk in _by_kind(sql_edits):
            store_for(kind).record(self, chunk)
        self._follow_up(sql_edits)
        self.origin = origin

    def apply(self, planned: Sequence[Change]) -> list[Change]:
        """Returns the changes, each with an id: one that had none has made a resource."""
        changes = [change if change.id else structs.replace(change, id=next(self.ids)) for change in planned]
        new = [change for change, before in zip(changes, planned, strict=True) if not before.id]
        self.is_new.update(change.id for change in new)
        for change in new:
            path = change.placement.path if change.placement else None
            self._teams[change.id] = team_of(self.origin.teams, path)
        insert_rows(self.db, resources, map(self._resource_row, new), columns=_RESOURCE_COLUMNS)
        for kind, chunk in _by_kind(changes):
            store_for(kind).write(self, chunk)
        self._follow_up(changes)
        return changes

    def place(self, placed: Iterable[tuple[Resource, Placement]]) -> None:
        teams, placed = self.origin.teams, list(placed)
        self._note_teams(it.id for it, _ in placed)
        for it, to in placed:
            # No team loses what is pruned, or adopted from none, so the team that gains it is told.
            if it.is_pruned or (it.source != to.source and not self._teams[it.id]):
                self._teams[it.id] = team_of(teams, to.path)
        rows = ((it.id, structs.asdict(to) | {"team": team_of(teams, to.path)}) for it, to in placed)
        update_each(self.db, resources.c.id, rows, generation=resources.c.generation + 1)
        suite_index.refresh(self.db, (it.id for it, _ in placed if it.kind == "suite"))

    def event(self, type_: str, resource_id: str = "", credit: Credit = _BY_API, **data: Any) -> None:
        """Add an audit event. It gets the resource's team, unless `data` has a `team`."""
        origin = self.origin

        def runs() -> Iterator[audit.Run]:
            team = data.pop("team", self._teams.get(resource_id))
            about = _about(credit, origin, team) | data
            events = [(audit.TYPE_PREFIX + type_, _encode(about).decode())]
            yield _run(origin, resource_id, credit, about, events)

        if resource_id:
            self._subjects.add(resource_id)
        self._runs.append(runs())

    def at_the_end(self, step: Callable[[], None]) -> None:
        """Put a step off until `finish`: one that needs all else written, or takes a lock that many want."""
        self._last_steps.append(step)

    def finish(self) -> range:
        """Returns the numbers of the events."""
        for step in self._last_steps:
            step()
        self._note_teams(self._subjects)
        return audit.append(self.db, (run for runs in self._runs for run in runs)) if self._runs else range(0)

    # For stores.

    def provenance(self, action: str, credit: Credit) -> tuple[str, str, str, str, str]:
        """The values for `PROVENANCE`."""
        return action, self.origin.actor, credit.cause, credit.revision or "", self.now

    def record_versions(self, states: Iterable[tuple[Change, str | bytes]]) -> None:
        rows = (
            (
                change.id,
                state if isinstance(state, str) else state.decode(),
                *self.provenance(change.action, change.credit),
            )
            for change, state in states
        )
        insert_rows(self.db, resource_versions, rows, columns=("resource_id", "state", *PROVENANCE))

    def keep_for_a_while(self, deleted: Sequence[tuple[str, str]]) -> None:
        """Set when these are erased. Each is a resource's id, and a check's id or empty text."""
        if deleted:
            self.keep_for_good(deleted)
            expires_at = trusted_time.expiry(self.db, self.origin.keep_days)
            rows = ((*key, expires_at) for key in deleted)
            insert_rows(self.db, pruned, rows, columns=("resource_id", "check_id", "expires_at"))

    def keep_for_good(self, restored: Iterable[tuple[str, str]]) -> None:
        delete_each(self.db, (pruned.c.resource_id, pruned.c.check_id), restored)

    def _note_teams(self, ids: Iterable[str]) -> None:
        """Remember these resources' teams for their events. Call it before they are moved or erased."""
        unknown = [id_ for id_ in ids if id_ not in self._teams]
        self._teams.update(select_in(self.db, _TEAMS, resources.c.id, unknown))

    def _follow_up(self, changes: Sequence[Change]) -> None:
        """Do what every kind shares: update `resources` and `pruned`, and add the events."""
        known = [change for change in changes if change.id not in self.is_new]
        self._note_teams(change.id for change in known)
        values: dict[str, Any] = {"generation": resources.c.generation + 1, "updated_at": self.now}
        if self.origin.head:
            values["revision"] = self.origin.head
        rows = ((change.id, {"name": change.name, "deleted": change.action == "delete"}) for change in known)
        update_each(self.db, resources.c.id, rows, **values)
        # An owned resource keeps the identity that its file declares, whatever an edit calls it.
        identities = ((change.id, {"identity": change.identity}) for change in known if change.path is None)
        update_each(self.db, resources.c.id, identities)
        self.keep_for_a_while([(change.id, "") for change in known if change.action == "delete"])
        self.keep_for_good((change.id, "") for change in known if change.action == "create")
        if reported := [change for change in changes if change.action != "unchanged"]:
            origin, teams = self.origin, self._teams
            self._runs.append(run for it in reported for run in _runs(it, origin, teams.get(it.id)))

    def _resource_row(self, change: Change) -> tuple[Any, ...]:
        origin, placement = self.origin, change.placement or Placement(change.identity)
        return (
            *(change.id, change.kind, change.identity, change.name),
            *(placement.source, placement.path, placement.slot, placement.stated),
            self._teams[change.id],
            *(origin.head, None if placement.source else origin.actor, self.now, self.now),
            *(False, False, 0),
        )


def _by_kind(changes: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    for kind in sorted({change.kind for change in changes}):
        for chunk in batched(change for change in changes if change.kind == kind):
            yield kind, chunk


def _about(credit: Credit, origin: Origin, team: str | None) -> dict[str, Any]:
    """The data that all of a change's events share. What is empty is not stored."""
    head = origin.head if origin.head != credit.revision else None
    about = structs.asdict(credit) | {"head": head, "team": team, "token": origin.credential}
    return {field: value for field, value in about.items() if value and field != "cause"}


def _run(
    origin: Origin, resource_id: str, credit: Credit, about: dict[str, Any], events: Iterable[tuple[str, str]]
) -> audit.Run:
    labels = Labels(*map(about.get, Labels.__struct_fields__))
    return audit.Run(origin.source or "", resource_id, origin.actor, credit.cause, events, labels)


def _runs(change: Change, origin: Origin, team: str | None) -> Iterator[audit.Run]:
    def run(credit: Credit, checks: Iterable[CheckChange], *, with_own: bool) -> audit.Run:
        about = _about(credit, origin, team) | {"path": change.path, "name": change.name}
        return _run(origin, change.id, credit, about, _events(change, checks, about, with_own=with_own))

    has_own = change.action != "update" or bool(change.fields) or not change.checks
    if not change.check_credits:
        yield run(change.credit, change.checks, with_own=has_own)
        return
    yield run(change.credit, (), with_own=has_own)
    yield from (run(change.credit_of(check.name), [check], with_own=False) for check in change.checks)


def _events(
    change: Change, checks: Iterable[CheckChange], about: dict[str, Any], *, with_own: bool
) -> Iterator[tuple[str, str]]:
    if with_own:
        yield f"trueup.{change.kind}.{change.action}", _encode(about | {"fields": change.fields}).decode()
    for check in checks:
        about["check"], about["fields"] = check.name, check.fields
        yield f"trueup.check.{check.action}", _encode(about).decode()
