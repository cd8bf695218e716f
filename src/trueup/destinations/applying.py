"""The work on one remote object: read it, write it, read it back, and record how it stands."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress

from msgspec import structs

from trueup import clock
from trueup.destinations.client import CallFailed, Unreachable
from trueup.destinations.job import Job
from trueup.destinations.ledger import Event, Ledger
from trueup.destinations.linking import Goal
from trueup.destinations.links import SETTLED, State, StoredLink
from trueup.destinations.model import Adapter, Conflict, Refusal, Remote, Step
from trueup.destinations.proposals import Postponed, Proposal, deletion, insist_on, propose
from trueup.destinations.report import Change, Report, Unsupported, by_state, standing_of
from trueup.destinations.wrong_server import naming_a_wrong_server
from trueup.planning.holds import StoredHold
from trueup.planning.losses import Deletion
from trueup.planning.model import Credit

# So many objects in a row on which a call fails mean that the server is down, and not that they are at fault.
_FAILURES_IN_A_ROW = 5
_FOLLOWER_SECONDS = 0.5
_EVENTS: dict[State, str] = {"refused": "refuse", "conflict": "conflict", "drifted": "drift"}


class Applier:
    def __init__(
        self, job: Job, adapter: Adapter, ledger: Ledger, report: Report, revisions: Mapping[str, str | None]
    ) -> None:
        self._job, self._adapter, self._ledger, self._report = job, adapter, ledger, report
        self._revisions = revisions
        self.goals: dict[str, Goal] = {}
        self._failures = 0
        self._only_planned: set[str] = set()  # the keys of the objects that a dry run would write

    @contextmanager
    def working_on(self, key: str) -> Iterator[None]:
        """What goes wrong with one object is recorded on its link, and stops no other."""
        failures, self._failures = self._failures, 0
        try:
            with naming_a_wrong_server(self._job.client):
                yield
        except Postponed as error:
            self.leave(key, "drifted", str(error))
        except Conflict as error:
            self.leave(key, "conflict", str(error))
        except Refusal as error:
            self.leave(key, "refused", str(error))
        except CallFailed as error:
            self.leave(key, "failed", str(error))
            self._failures = failures + 1
            if self._failures >= _FAILURES_IN_A_ROW:
                raise Unreachable(str(error), error.retry_after) from None

    def observe(self, link: StoredLink) -> Proposal:
        if link.is_leaving:
            remote = self._adapter.read(link, None)
            return deletion(link, None if remote and remote.is_foreign else remote)
        goal = self.goals[link.key]
        remote = self._adapter.read(link, goal.wanted)
        difference = self._adapter.diff(goal.wanted, remote, link)
        prunes = self._job.settings.prune
        prune, waits_for = prunes and goal.may_delete, goal.waits_for if prunes else ""
        return propose(link, goal.wanted, remote, difference, prune=prune, waits_for=waits_for)

    def leave(self, key: str, state: State, message: str) -> None:
        """Leave the object as it is, in this state. Only a new state or message is an event."""
        before = self._ledger.links[key]
        link = structs.replace(before, state=state, message=message, is_due=True, read_at=clock.now())
        self._ledger.save([link], events=self._news(before, link))

    def _news(self, before: StoredLink, link: StoredLink) -> list[Event]:
        if link.state not in _EVENTS or (before.state, before.message) == (link.state, link.message):
            return []
        credit = self._credit(link, "drift" if before.published == before.wanted else "commit")
        return [Event(f"destination.{_EVENTS[link.state]}", {"reason": link.message}, link, credit)]

    def carry_out(
        self, proposal: Proposal, approval: StoredHold | None = None, unasked: Sequence[Deletion] = ()
    ) -> None:
        after = proposal
        if proposal.steps and self._job.dry_run:
            self._only_planned.add(proposal.link.key)
            if proposal.wanted:
                self._adapter.check(proposal.wanted, proposal.remote, proposal.steps)
        elif proposal.steps:
            after = self._write(proposal)
        self._record(proposal, after, approval, unasked)

    def sum_up(self, links: Collection[StoredLink]) -> None:
        """Put their states in the report. One that only a dry run's steps would settle is in no count."""
        unsettled = [link for link in links if link.state not in SETTLED]
        settled = [link for link in links if link.state in SETTLED and link.key not in self._only_planned]
        self._report.resources = by_state([*unsettled, *settled])
        self._report.unsettled = [standing_of(link) for link in unsettled]

    def _write(self, proposal: Proposal) -> Proposal:
        """Take the steps, and read the object back. Returns it as it then is."""
        link = self._begin(proposal)
        if proposal.wanted is None:
            assert proposal.remote
            self._adapter.delete(proposal.remote)
            if self.observe(link).remote:
                raise CallFailed("the server answered that it had deleted it, but it is still there")
            return deletion(link, None)

        try:
            remote_id = self._adapter.apply(proposal.wanted, proposal.remote, proposal.steps, link)
        except Refusal:
            self._after_refusal(proposal, link)
            raise
        link = structs.replace(link, remote_id=remote_id)
        self._ledger.save([link])
        after, left = self._read_back(link, {step.what for step in proposal.unmanaged})
        link = structs.replace(link, dropped=link.dropped | {step.what: step.droppable for step in left})
        if any(step.if_undone for step in left):  # the next round must not write it again
            begun = [what for what in link.begun if what not in link.dropped]
            self._ledger.save([structs.replace(self._as_read(after), dropped=link.dropped, begun=begun)])
            insist_on(left)
        unsupported = list(dict.fromkeys((*after.unsupported, *(step.droppable for step in left))))
        return Proposal(
            link, after.wanted, after.remote, (), proposal.unmanaged, unsupported, after.conflicts
        )

    def _read_back(self, link: StoredLink, undone: Set[str]) -> tuple[Proposal, list[Step]]:
        """The object as it now is, and the steps that the server has dropped, `undone` apart.

        It is read twice if need be: a cluster's followers get a moment to catch up.
        """
        for pause in (0, _FOLLOWER_SECONDS):
            self._job.client.sleep(pause)
            after = self.observe(link)
            left = [step for step in after.steps if step.what not in undone]
            if after.remote and all(step.droppable and (pause or not step.if_undone) for step in left):
                return after, left
        what = ", ".join(step.what for step in left if not step.droppable)
        raise CallFailed(f"the server answered that all was well, but this is still to do: {what}")

    def _begin(self, proposal: Proposal) -> StoredLink:
        """Store the steps first, so that after a crash the next round knows that they may have been taken."""
        link, steps = self._as_read(proposal), proposal.steps
        link = structs.replace(
            link,
            token=link.token or ("" if proposal.remote else secrets.token_hex(8)),
            remote_id=link.remote_id if proposal.remote else "",
            begun=list(dict.fromkeys((*link.begun, *(step.what for step in steps)))),
            claims=list(dict.fromkeys((*link.claims, *(step.claim for step in steps if step.claim)))),
            is_due=True,
            state="pending",
        )
        # It is not ours until the steps are taken: if they fail, it is the same adoption that is tried again.
        not_yet = structs.replace(link, remote_id="", notes=proposal.link.notes)
        self._ledger.save([not_yet if proposal.adopts else link])
        return link

    def _after_refusal(self, proposal: Proposal, link: StoredLink) -> None:
        """Take back what `_begin` stored, as far as nothing was made or adopted."""
        before = proposal.link
        if proposal.adopts:
            self._ledger.save([structs.replace(before, claims=link.claims)])
            return
        link = structs.replace(link, state=before.state, message=before.message)
        with suppress(Refusal, Conflict, CallFailed):
            if (after := self.observe(link)).remote is None:
                link = structs.replace(link, token="", begun=(), claims=())
            else:
                # The refused step was not taken, even if it is no longer asked for.
                left = {step.what for step in after.steps or proposal.steps[-1:]}
                link = structs.replace(
                    self._as_read(after), begun=[what for what in link.begun if what not in left]
                )
        self._ledger.save([link])

    def _as_read(self, proposal: Proposal) -> StoredLink:
        link, remote = proposal.link, proposal.remote
        if remote is None:
            return structs.replace(link, notes={}, ids={}, inherited=())
        unmanaged = [step.what for step in proposal.unmanaged]
        there = {*unmanaged, *(step.what for step in proposal.steps)}
        return structs.replace(
            link,
            remote_id=remote.id,
            notes=remote.notes,
            ids=dict(remote.ids),
            checks=remote.checks,
            versions=remote.versions,
            unmanaged=unmanaged,
            inherited=unmanaged if proposal.adopts else [what for what in link.inherited if what in there],
        )

    def _record(
        self, proposal: Proposal, after: Proposal, approval: StoredHold | None, unasked: Sequence[Deletion]
    ) -> None:
        before = proposal.link
        credit = self._credit(before, proposal.cause)
        if approval:
            credit = structs.replace(credit, approved_by=approval.approved_by, hold=approval.id)
        events = []
        steps = list(dict.fromkeys((*before.begun, *(step.what for step in proposal.steps))))
        if steps or proposal.adopts:
            action = "create" if proposal.action == "update" and not before.remote_id else proposal.action
            ids = _ids(after.remote)
            self._report.changes.append(Change(before.name, before.path, action, credit.cause, steps, ids))
            events.append(Event(f"destination.{action}", {"steps": steps, "ids": ids}, before, credit))
        if proposal.wanted is None:
            self._ledger.save(forget=[before.key], events=events, deletions=unasked)
            return

        unsupported = after.unsupported
        if news := [what for what in unsupported if what not in before.unsupported]:
            self._report.unsupported.append(Unsupported(before.name, before.path, news))
            events.append(Event("destination.unsupported", {"what": news}, before, credit))
        link = structs.replace(
            self._as_read(after),
            published=before.published if proposal.has_held_steps else before.wanted,
            begun=(),
            claims=(),
            unsupported=unsupported,
            dropped={what: words for what, words in after.link.dropped.items() if words in unsupported},
            read_at=clock.now(),
        ).settled()
        if not (proposal.has_held_steps or (proposal.hands_over and not approval)):
            link = structs.replace(link, giver=None, handover="")
        if after.conflicts:
            link = structs.replace(link, state="conflict", message="; ".join(after.conflicts), is_due=True)
        self._ledger.save([link], events=[*events, *self._news(before, link)], deletions=unasked)

    def _credit(self, link: StoredLink, cause: str) -> Credit:
        return Credit(cause, self._revisions.get(link.source))


def _ids(remote: Remote | None) -> dict[str, int]:
    return dict(remote.ids) if remote else {}
