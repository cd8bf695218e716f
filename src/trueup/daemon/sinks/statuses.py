"""Commit statuses on GitHub, GitLab and Gitea."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import structlog
from msgspec import json

from trueup.config.settings import SinkSettings
from trueup.daemon.sinks.model import Parcel, next_transaction
from trueup.daemon.sinks.posting import Poster, Rejected
from trueup.errors import PermanentError
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.reconcile.report import Report
from trueup.services.destinations import publication
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.holds import load_holds

_API_URLS = {"github": "https://api.github.com", "gitlab": "https://gitlab.com/api/v4"}
_REMEMBERED = 100


class Status(NamedTuple):
    state: str
    description: str
    is_unpublished: bool = False


_APPLIED = Status("success", "Applied")
_PUBLISHED = Status("success", "Applied and published")
_HELD = Status("pending", "Part of it waits for approval: see `trueup status`")
_PAUSED = Status("pending", "Not applied: the source is suspended, frozen or only observes")
_REFUSED = Status("failure", "A document was refused: see `trueup status`")


class Statuses:
    wants_history = False

    def __init__(self, settings: SinkSettings, destinations: Sequence[str]) -> None:
        self._settings, self._poster = settings, Poster(settings.ca_file)
        self._destinations = destinations
        self._posted: dict[str, Status] = {}

    def pack(self, db: Db, cursor: int) -> Parcel | None:
        """Events tell of past commits. The present one is told from the source's state: it may have none."""
        last_seq, revision, types = cursor, None, set()
        for event in next_transaction(db, cursor):
            last_seq, data = event["seq"], event["data"]
            is_of_a_pass = data["cause"] in ("commit", "rollback") and "destination" not in data
            if is_of_a_pass and data["source"] == self._settings.source:
                revision = data["head"]
                types.add(event["type"])
        row = sources.find_source(db, self._settings.source)
        checkpoint = decode_checkpoint(row.checkpoint) if row else Checkpoint()
        is_current = row and not row.error and (last_seq == cursor or revision == checkpoint.revision)
        if is_current:
            revision, status = (
                checkpoint.revision,
                _of_report(checkpoint.report("", load_holds(db, self._settings.source))),
            )
        elif "trueup.document.refuse" in types:
            status = _REFUSED
        else:
            status = _HELD if "trueup.hold.create" in types else _APPLIED
        is_folder = checkpoint.revision and not checkpoint.commit
        due = {revision: status} if revision and not is_folder else {}
        if self._destinations:
            due = self._once_published(db, due)
        for revision, status in due.items():
            if self._posted.get(revision) != status:
                return Parcel(last_seq if len(due) == 1 else cursor, partial(self._send, revision, status))
        return Parcel(last_seq, None) if last_seq > cursor else None

    def _once_published(self, db: Db, due: dict[str, Status]) -> dict[str, Status]:
        """An applied commit waits for the destinations. One that is overtaken ends as the later one does."""
        waiting = (it for it, status in self._posted.items() if status.is_unpublished and it not in due)
        due = dict.fromkeys(waiting, _APPLIED) | due
        if _APPLIED not in due.values():
            return due
        found = publication(db, self._settings.source, self._destinations)
        outcome = Status(found.state, found.description or _PUBLISHED.description, found.state == "pending")

        def status_of(revision: str) -> Status:
            """A later heal or outage does not make a published commit pending again."""
            return (
                _PUBLISHED if outcome.is_unpublished and self._posted.get(revision) == _PUBLISHED else outcome
            )

        return {revision: status_of(revision) if it == _APPLIED else it for revision, it in due.items()}

    def _send(self, revision: str, status: Status) -> None:
        sink = self._settings
        api_url = (sink.api_url or _API_URLS[sink.type]).rstrip("/")
        body = {"state": status.state, "description": status.description, "context": f"trueup/{sink.source}"}
        place = f"repos/{sink.repository}"
        if sink.type == "gitlab":
            place = f"projects/{quote(sink.repository, safe='')}"
            body["state"] = status.state.replace("failure", "failed")
        headers = {"authorization": f"{'token' if sink.type == 'gitea' else 'Bearer'} {sink.token.read()}"}
        try:
            self._poster.post(f"{api_url}/{place}/statuses/{revision}", json.encode(body), headers)
        except Rejected as error:
            if not _is_for_good(error):
                raise
            log = structlog.get_logger()
            log.warning("commit status skipped", sink=sink.name, revision=revision, error=str(error))
            self._remember(revision, status)
            raise PermanentError(str(error)) from None
        self._remember(revision, status)

    def _remember(self, revision: str, status: Status) -> None:
        self._posted = dict([*self._posted.items(), (revision, status)][-_REMEMBERED:])


def _of_report(report: Report) -> Status:
    if report.problems:
        return _REFUSED
    return _HELD if report.held else _PAUSED if report.paused and report.pending else _APPLIED


def _is_for_good(error: Rejected) -> bool:
    """The commit was force-pushed away, or has that status already. It must not hold up later commits."""
    reply = error.reply.lower()
    is_gone = (
        error.status in (404, 500) and re.search(rb"commit[^\"]*(not found|not exist)", reply) is not None
    )
    return error.status == 422 or is_gone or (error.status == 400 and b"cannot transition" in reply)
