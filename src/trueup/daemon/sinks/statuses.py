"""Which status each commit is due."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import structlog

from trueup.config.settings import SinkSettings
from trueup.daemon.sinks.forges import Forge, Status, is_for_good, may_be_the_commits_fault
from trueup.daemon.sinks.model import Parcel, next_transaction
from trueup.daemon.sinks.posting import Rejected
from trueup.planning.routes import Route
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.reconcile.history import troubles_after
from trueup.reconcile.troubles import Trouble, troubles_of, worst
from trueup.services.destinations import publication
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.holds import load_holds
from trueup.workspace.pending_statuses import PendingStatuses
from trueup.workspace.sources import SourceRow

_REMEMBERED = 100
_TRIES_BEFORE_DOUBT = 3

_APPLIED = Status("success", "Applied")
_PUBLISHED = Status("success", "Applied and published")
_HELD = Status("pending", "Part of it waits for approval: see `trueup status`")
_PAUSED = Status("pending", "Not applied: the source is suspended, frozen or only observes")
_REFUSED = Status("failure", "A document was refused: see `trueup status`")
_FORGOTTEN = Status("pending", "A later commit has been read")
_STATUSES: dict[Trouble | None, Status] = {
    None: _APPLIED,
    "paused": _PAUSED,
    "held": _HELD,
    "refused": _REFUSED,
}


class _Due(NamedTuple):
    revision: str
    status: Status


class _Transaction(NamedTuple):
    cursor: int
    last_seq: int
    revision: str | None  # None unless it is a pass over our source
    status: Status


class Statuses:
    wants_history = False

    def __init__(self, settings: SinkSettings, destinations: Sequence[str]) -> None:
        self._source, self._destinations, self._forge = settings.source, destinations, Forge(settings)
        self._log = structlog.get_logger().bind(sink=settings.name)
        self._settings, self._teams = settings, settings.route.teams
        self._pending = PendingStatuses(settings.name, settings.source, self._teams)
        self._former: dict[tuple[str, ...], Statuses] = {}  # this sink, by the teams that it had before
        self._posted: dict[str, Status] = {}
        self._rejections: Counter[str] = Counter()  # by commit, since the last parcel that went through
        self._last_read: _Transaction | None = None

    def pack(self, db: Db, cursor: int) -> Parcel | None:
        """History tells of past commits. The present one may have no events: the source tells of it."""
        row = sources.find_source(db, self._source)
        checkpoint = decode_checkpoint(row.checkpoint) if row else Checkpoint()
        _, last_seq, revision, status = self._next_transaction(db, cursor)
        present = self._present(db, row, checkpoint)
        if last_seq > cursor:
            if not revision or (checkpoint.revision and not checkpoint.commit):  # a folder has no commits
                return Parcel(last_seq, None)
            told = present if present and present.revision == revision else self._due(db, revision, status)
            return self._parcel(db, told, present, cursor, last_seq) or Parcel(last_seq, None)
        parcel = self._parcel(db, present, present, cursor, cursor) if present else None
        return (
            parcel or self._owed(db, row, present, cursor) or self._owed_formerly(db, row, checkpoint, cursor)
        )

    def _present(self, db: Db, row: SourceRow | None, checkpoint: Checkpoint) -> _Due | None:
        if not row or row.error or not (checkpoint.revision and checkpoint.commit):
            return None
        troubles = troubles_of(checkpoint, load_holds(db, self._source))
        # If the last pass knew none of these teams, their files may be anybody's.
        teams = self._teams if any(each.team in self._teams for each in checkpoint.teams) else ()
        return self._due(db, checkpoint.revision, _STATUSES[worst(troubles, teams)])

    def _owed_formerly(
        self, db: Db, row: SourceRow | None, checkpoint: Checkpoint, cursor: int
    ) -> Parcel | None:
        """A status's name has its teams, so one left pending under other teams is ended under those."""
        for teams in self._pending.other_teams(db):
            if teams not in self._former:
                settings = replace(self._settings, route=Route(teams=teams))
                self._former[teams] = Statuses(settings, self._destinations)
            if parcel := self._former[teams]._only_owed(db, row, checkpoint, cursor):
                return parcel
        return None

    def _only_owed(self, db: Db, row: SourceRow | None, checkpoint: Checkpoint, cursor: int) -> Parcel | None:
        present = self._present(db, row, checkpoint)
        is_final = present and present.status.state != "pending"
        if present and is_final and self._pending.is_applied(db, present.revision) is not None:
            return self._parcel(db, present, present, cursor, cursor)
        return self._owed(db, row, present, cursor)

    def _owed(self, db: Db, row: SourceRow | None, present: _Due | None, cursor: int) -> Parcel | None:
        """The final status that an earlier commit is still owed, if one is known by now."""
        # After a rollback the present commit is an earlier one, and supersedes none.
        superseding = None if row and row.pinned_revision else present
        for due in (self._published(db, present), self._superseded(db, superseding)):
            if due and (parcel := self._parcel(db, due, present, cursor, cursor)):
                return parcel
        return None

    def _next_transaction(self, db: Db, cursor: int) -> _Transaction:
        """It is kept between tries: it can be all of a first sync."""
        if self._last_read and self._last_read.cursor == cursor < self._last_read.last_seq:
            return self._last_read
        last_seq, revision, time, status = cursor, None, "", _FORGOTTEN
        for event in next_transaction(db, cursor, Route()):
            last_seq, data = event["seq"], event["data"]
            is_of_a_pass = data["cause"] in ("commit", "rollback") and "destination" not in data
            if is_of_a_pass and data["source"] == self._source:
                revision, time = data["head"], event["time"]
                if event["type"] == "trueup.document.refuse":
                    status = _REFUSED
        # Events cannot show that all was well: a refusal or a hold is one only when it begins.
        if revision and (troubles := troubles_after(db, self._source, revision, time)) is not None:
            status = _STATUSES[worst(troubles, self._teams)]
        self._last_read = _Transaction(cursor, last_seq, revision, status)
        return self._last_read

    def _due(self, db: Db, revision: str, status: Status) -> _Due:
        """An applied commit waits for the destinations."""
        if status != _APPLIED or not self._destinations:
            return _Due(revision, status)
        found = publication(db, self._source, self._destinations)
        is_pending = found.state == "pending"
        if is_pending and (posted := self._posted.get(revision)) and posted.state == "success":
            return _Due(revision, posted)  # a later heal or outage does not make it pending again
        return _Due(revision, Status(found.state, found.description or _PUBLISHED.description, is_pending))

    def _published(self, db: Db, present: _Due | None) -> _Due | None:
        """An earlier commit that waited for the destinations, once they have answered."""
        revision = self._pending.first_other(db, present.revision if present else "", is_applied=True)
        due = self._due(db, revision, _APPLIED) if revision else None
        return due if due and due.status.state != "pending" else None

    def _superseded(self, db: Db, later: _Due | None) -> _Due | None:
        """An earlier commit that was left waiting ends as the later one does."""
        if later is None or later.status.state == "pending":
            return None
        revision = self._pending.first_other(db, later.revision, is_applied=False)
        description = f"Superseded by {later.revision[:10]}. {later.status.description}"
        return _Due(revision, Status(later.status.state, description)) if revision else None

    def _parcel(self, db: Db, due: _Due, present: _Due | None, cursor: int, last_seq: int) -> Parcel | None:
        """None if the host has been told. A commit is stored as pending before it is posted as such."""
        is_final = due.status.state != "pending"
        is_owed = self._pending.is_applied(db, due.revision) is not None
        if self._posted.get(due.revision) == due.status and is_owed != is_final:
            return None
        in_doubt = self._rejections[due.revision] >= _TRIES_BEFORE_DOUBT
        witness = present if in_doubt and present and present.revision != due.revision else None
        for revision, status in filter(None, (due, witness)):
            if status.state == "pending" and self._pending.is_applied(db, revision) != status.is_applied:
                self._posted.pop(revision, None)
                store = partial(self._pending.put, revision=revision, is_applied=status.is_applied)
                return Parcel(cursor, None, store)
        settle = partial(self._pending.drop, revision=due.revision) if is_final else None
        return Parcel(last_seq, partial(self._send, due, witness), settle, is_kept=False)

    def _send(self, due: _Due, witness: _Due | None) -> None:
        """If the host takes the `witness`, and then still rejects this commit, the fault is the commit's."""
        if witness:
            self._post(witness, or_skip=False)
        self._post(due, or_skip=bool(witness))
        self._rejections.clear()

    def _post(self, due: _Due, *, or_skip: bool) -> None:
        try:
            self._forge.set_status(*due)
        except Rejected as error:
            is_suspect = may_be_the_commits_fault(error)
            if not (is_for_good(error) or (is_suspect and or_skip)):
                self._rejections[due.revision] += is_suspect
                raise
            self._log.warning("commit status skipped", revision=due.revision, error=str(error))
        self._posted.pop(due.revision, None)
        self._posted = dict([*self._posted.items(), due][-_REMEMBERED:])
