"""All that a round remembers, written through to the workspace as it goes. A dry run writes nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import json

from trueup import clock
from trueup.destinations.checkpoint import Checkpoint
from trueup.destinations.handovers import with_giver
from trueup.destinations.job import Job
from trueup.destinations.links import StoredLink, decode_link
from trueup.errors import CannotRun
from trueup.planning.holds import StoredHold
from trueup.planning.losses import Deletion
from trueup.planning.model import Credit
from trueup.planning.teams import NO_TEAM, team_field, team_finder
from trueup.reconcile.job import ACTOR
from trueup.workspace import holds, migrating
from trueup.workspace.database import Db, Workspace
from trueup.workspace.destinations import store
from trueup.workspace.teams import teams_by_source
from trueup.workspace.writer import Origin, Writer


class Event(NamedTuple):
    type: str
    data: dict[str, Any]
    link: StoredLink = StoredLink("")
    credit: Credit = Credit("commit")


class Ledger:
    """Making one begins a round, and ends any other on the same destination at its next write."""

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job = workspace, job
        self._name, server = job.settings.name, job.settings.server
        self.holder = store.holder_of(self._name)
        place = server.type, server.url
        with workspace.reading() as db:
            row = store.find_destination(db, self._name)
            # A slip in the URL must not make trueup forget what it owns.
            self.has_moved = bool(row and (row.type, row.url) != place and _owns_anything(db, self._name))
        if row and self.has_moved:
            place = row.type, row.url
        if not job.dry_run:
            with workspace.writing() as db, job.fence(db):
                migrating.stored_revision(db)
                self._round = store.begin_round(db, self._name, *place)
        self.links: dict[str, StoredLink] = {}
        self.checkpoint = Checkpoint()
        self.holds: list[StoredHold] = []
        self.recent: list[Deletion] = []
        self._error: str | None = None
        with workspace.reading() as db:
            self._teams = {name: team_finder(its) for name, its in teams_by_source(db, job.settings.sources)}
            row = store.find_destination(db, self._name)
            if row and (row.type, row.url) == place:
                self.links = {link.key: link for link in map(decode_link, store.load_links(db, self._name))}
                self.checkpoint, self._error = json.decode(row.checkpoint, type=Checkpoint), row.error
                self.holds = holds.load_holds(db, self.holder)
                self.recent = holds.recent_deletions(db, self.holder)

    def team_of(self, link: StoredLink) -> str:
        return self._team_of_file(*link.home)

    def _team_of_file(self, source: str, path: str) -> str:
        return self._teams[source](path) if source in self._teams else NO_TEAM

    def with_givers(
        self, links: Iterable[StoredLink], forerunners: Mapping[str, StoredLink]
    ) -> list[StoredLink]:
        """These new states of links, each with the team that it may be passing from."""
        held = {each.id for hold in self.holds for each in hold.risks}
        pairs = ((forerunners.get(link.key) or self.links.get(link.key, link), link) for link in links)
        return [with_giver(before, after, held, self._team_of_file) for before, after in pairs]

    def team_at(self, key: str) -> str:
        return self.team_of(self.links[key]) if key in self.links else NO_TEAM

    def insist_on_its_server(self) -> None:
        if self.has_moved:
            release = f"trueup release --destination {self._name}"
            raise CannotRun(
                f"its `url` or `type` has changed; put that back, or start afresh with `{release}`"
            )

    def insist_on_turn(self) -> None:
        """Raises unless this is still the destination's latest round."""
        with self._workspace.reading() as db:
            store.insist_on_round(db, self._name, self._round, lock=False)

    def save(
        self,
        links: Sequence[StoredLink] = (),
        *,
        forget: Sequence[str] = (),
        events: Iterable[Event] = (),
        deletions: Sequence[Deletion] = (),
        **columns: Any,
    ) -> None:
        """One transaction. With any `columns` of the destination's row, the checkpoint is written too."""
        self.links.update((link.key, link) for link in links)
        for key in forget:
            del self.links[key]
        if self._job.dry_run:
            return
        with self._writing(events) as db:
            store.put_links(db, self._name, [link.as_row() for link in links])
            store.delete_links(db, self._name, forget)
            holds.record_deletions(db, self.holder, deletions, ())
            if columns:
                store.update_destination(
                    db, self._name, checkpoint=json.encode(self.checkpoint).decode(), **columns
                )

    def save_holds(self, remaining: list[StoredHold], events: Iterable[Event]) -> None:
        if remaining != self.holds and not self._job.dry_run:
            with self._writing(events) as db:
                # Somebody may have approved one since the round began.
                approved = {hold.id: hold for hold in holds.load_holds(db, self.holder) if hold.approved_by}
                holds.replace_holds(db, self.holder, [approved.get(hold.id, hold) for hold in remaining])
        self.holds = remaining

    def finish(self, error: str | None) -> None:
        """Only a comparison shows that all is well again: any other round may not have made a call."""
        columns: dict[str, Any] = {"last_attempt_at": clock.now()}
        self.checkpoint.due_by = clock.later(clock.now(), 3 * self._job.settings.interval + 60)
        events = []
        if error:
            columns["error"] = error
            events = [] if self._error else [Event("destination.fail", {"error": error})]
        elif self._job.compares:
            columns |= {"error": None, "last_success_at": columns["last_attempt_at"]}
            events = [Event("destination.recover", {})] if self._error else []
        self.save(events=events, **columns)

    @contextmanager
    def _writing(self, events: Iterable[Event]) -> Iterator[Db]:
        with self._workspace.writing() as db, self._job.fence(db):
            store.insist_on_round(db, self._name, self._round, lock=True)
            yield db
            writer = Writer(db, Origin(ACTOR))
            for type_, data, link, credit in events:
                writer.origin = Origin(ACTOR, link.source)
                about = {"name": link.name, "path": link.path} if link.key else {}
                about |= team_field(self.team_of(link))
                writer.event(type_, link.resource_id, credit, destination=self._name, **about, **data)
            writer.finish()


def _owns_anything(db: Db, name: str) -> bool:
    return any(link.remote_id for link in map(decode_link, store.load_links(db, name)))
