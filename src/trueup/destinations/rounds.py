"""One round on one destination, from top to bottom."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import version

from msgspec import json, structs

from trueup.destinations import holding
from trueup.destinations.adapters import system_for
from trueup.destinations.applied import Feed, why_stopped
from trueup.destinations.applying import Applier
from trueup.destinations.client import CallFailed
from trueup.destinations.job import Job
from trueup.destinations.ledger import Ledger
from trueup.destinations.linking import catch_up, goals_of
from trueup.destinations.links import StoredLink
from trueup.destinations.model import Refusal
from trueup.destinations.proposals import Proposal
from trueup.destinations.report import Report, by_state, standing_of
from trueup.errors import CannotRun, TemporaryError
from trueup.planning.gates import deletions_of
from trueup.planning.holds import shown
from trueup.reconcile.pass_state import digest
from trueup.workspace.database import Stale, Workspace

# The sweep's calls in one round: a few, or one for every so many objects.
_SWEEP_CALLS = 32
_OBJECTS_PER_SWEEP_CALL = 32
_NOT_PRUNED = "git has deleted it, and the destination does not prune"


def publish(workspace: Workspace, job: Job) -> Report:
    """What goes wrong at the destination is in the report. Raises `CannotRun` if the workspace fails."""
    calls_before = job.client.calls.total()
    round_ = _Round(workspace, job)
    report, ledger = round_.report, round_.ledger
    with closing(job.client):
        try:
            round_.run()
        except Stale:
            raise
        except CannotRun as error:
            report.error = str(error)
            report.retry_after = error.retry_after if isinstance(error, TemporaryError) else 0
    ledger.finish(report.error)

    links = ledger.links.values()
    report.resources = by_state(links)
    report.unsettled = [standing_of(link) for link in _in_order(links) if link.state != "synced"]
    report.held = shown(hold for hold in ledger.holds if not hold.approved_by)
    report.calls = job.client.calls.total() - calls_before
    return report


class _Round:
    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job = workspace, job
        self.ledger = Ledger(workspace, job)
        self.report = Report(destination=job.settings.name, dry_run=job.dry_run)
        system = system_for(job.settings.server.type)
        self._kind = system.kind
        self._adapter = system.adapter(job.client, self.ledger.links, self.ledger.checkpoint.notes)
        job.client.before_write = _write_nothing if job.dry_run else self.ledger.insist_on_turn
        self._revisions: dict[str, str | None] = {}
        self._applier = Applier(job, self._adapter, self.ledger, self.report, self._revisions)
        self._risky: list[Proposal] = []
        self._read: set[str] = set()

    def run(self) -> None:
        self._catch_up()
        listing_failure = self._survey() if self._job.compares else None
        self._work_through(self._due())
        if self._job.compares and not listing_failure:
            self._sweep()
        self._take_risks()
        if listing_failure:
            raise listing_failure

    def _catch_up(self) -> None:
        ledger, settings = self.ledger, self._job.settings
        basis = digest(version("trueup"), settings.min_stage, settings.prune)[:8]
        with self._workspace.reading() as db:
            feed = Feed(db, self._job, self._kind)
            linked = catch_up(feed, self._adapter, ledger.links, ledger.checkpoint.passed_over, basis)
        self._applier.goals = linked.goals
        self._revisions.update(feed.revisions)
        ledger.checkpoint.passed_over = linked.passed_over
        self._save(list(linked.changed.values()), linked.forgotten)
        if not feed.sources:
            raise CannotRun(f"no pass has applied any of its sources yet: {', '.join(settings.sources)}")

    def _save(self, links: Sequence[StoredLink], forget: Sequence[str] = ()) -> None:
        """With the checkpoint."""
        self.ledger.save(links, forget=forget, revisions=json.encode(self._revisions).decode())

    def _survey(self) -> CannotRun | None:
        """Mark the suspects as due. A listing that fails keeps no commit from going out."""
        links = self.ledger.links
        try:
            suspects = self._adapter.survey()
        except (CallFailed, Refusal) as error:
            return error
        found = (link for link in links.values() if self._job.full or link.key in suspects)
        self._save([structs.replace(link, is_due=True) for link in found if not link.is_due])
        return None

    def _due(self) -> list[StoredLink]:
        """What waits for a person is tried again only at the interval, unless that person has acted."""
        job, stopped = self._job, self._stopped()
        approved = {key for key, _ in holding.approvals(self.ledger.holds)}
        due, spared = [], []
        for link in self.ledger.links.values():
            if link.is_leaving and not job.settings.prune:
                spared += [link] if link.state != "orphaned" else []
            elif link.is_leaving and link.state == "orphaned":
                due.append(link)
            elif link.is_due and link.state not in ("waiting", "orphaned"):
                is_free = link.state == "drifted" and stopped.keys().isdisjoint(
                    (link.source, link.resource_id)
                )
                is_new = link.state in ("pending", "failed", "synced") or link.key in approved
                due += [link] if job.compares or is_new or is_free else []
        if spared:
            self.ledger.save(
                [structs.replace(link, state="orphaned", message=_NOT_PRUNED) for link in spared]
            )
        return due

    def _sweep(self) -> None:
        """Listings do not show everything, so the objects that were read longest ago are read as well."""
        links, calls = self.ledger.links.values(), self._job.client.calls
        budget = max(_SWEEP_CALLS, len(links) // _OBJECTS_PER_SWEEP_CALL)
        unread = (link for link in links if link.state == "synced" and link.key not in self._read)
        last_call = calls.total() + budget
        for link in self._with_goals(sorted(unread, key=lambda link: link.read_at)[:budget]):
            if calls.total() >= last_call or self._job.is_hurried():
                return
            self._work_on(link)

    def _work_through(self, due: Sequence[StoredLink]) -> None:
        # What has failed goes last, so that it cannot end every round before the others have had their turn.
        due = sorted(due, key=lambda link: ((link.state == "failed" and link.read_at) or "", link.key))
        for done, link in enumerate(self._dependencies_first(self._with_goals(due))):
            self._job.progress("Publishing", done, len(due))
            self._work_on(link)

    def _work_on(self, link: StoredLink) -> None:
        with self._applier.working_on(link.key):
            proposal = self._applier.observe(link)
            self._read.add(link.key)
            if proposal.risks(self._kind):
                self._risky.append(proposal)
            elif not self._is_stopped(proposal):
                self._applier.carry_out(proposal)

    def _take_risks(self) -> None:
        """They come last, since only all of them together can be too much."""
        ledger, stored = self.ledger, self.ledger.holds
        risks = [each for proposal in self._risky for each in proposal.risks(self._kind)]
        live = {key for key, link in ledger.links.items() if link.is_due and link.state != "orphaned"}
        unread, approvals = live - self._read, holding.approvals(stored)
        owned, limits = holding.owned_at(ledger.links.values()), self._job.settings.limits
        waiting = holding.new_holds(ledger.holder, risks, unread, stored, ledger.recent, owned, limits)
        approved = [hold for hold in stored if hold.approved_by]
        ledger.save_holds([*waiting, *approved], holding.hold_events(stored, waiting))

        held = holding.by_link(waiting)
        undone = {key for key in approvals if key[0] in unread} | {(each.id, each.risk) for each in risks}
        for proposal in self._risky:
            key, own = proposal.link.key, proposal.risks(self._kind)
            denied = [each for _, each in held.get(key, ())]
            with self._applier.working_on(key):
                if (allowed := proposal.without(denied)) and not self._is_stopped(allowed):
                    taken = [each for each in own if each not in denied]
                    granted = [approvals[key, each.risk] for each in taken if (key, each.risk) in approvals]
                    unasked = deletions_of((each for each in taken if (key, each.risk) not in approvals), ())
                    self._applier.carry_out(allowed, granted[0] if granted else None, unasked)
                    undone -= {(key, each.risk) for each in taken}
                if denied:
                    self._applier.leave(key, "held", f"it waits for `trueup approve {held[key][0][0].id}`")
        in_use = {approvals[key].id for key in undone & approvals.keys()}
        ledger.save_holds([*waiting, *(hold for hold in approved if hold.id in in_use)], ())

    def _stopped(self) -> dict[str, str]:
        with self._workspace.reading() as db:
            return why_stopped(db, self._job)

    def _is_stopped(self, proposal: Proposal) -> bool:
        """Asked anew for each write: a first round can take longer than somebody who suspends will wait."""
        link = proposal.link
        stopped = self._stopped() if proposal.steps else {}
        if why := stopped.get(link.source) or stopped.get(link.resource_id):
            self._applier.leave(
                link.key, "drifted", f"{why}; to do: {', '.join(s.what for s in proposal.steps)}"
            )
        return bool(why)

    def _with_goals(self, links: Sequence[StoredLink]) -> list[StoredLink]:
        """Those that can be worked on. One whose resource has changed meanwhile is left to the next round."""
        goals = self._applier.goals
        missing = {link.key: link for link in links if not (link.is_leaving or link.key in goals)}
        if missing:
            with self._workspace.reading() as db:
                feed = Feed(db, self._job, self._kind)
                ids = {link.resource_id for link in missing.values()} & feed.candidates.keys()
                for candidate, loaded in feed.load(sorted(ids)):
                    for key, goal in goals_of(candidate, loaded, self._adapter):
                        if key in missing and goal.digest == missing[key].wanted:
                            goals[key] = goal
        return [link for link in links if link.is_leaving or link.key in goals]

    def _dependencies_first(self, links: Sequence[StoredLink]) -> Iterator[StoredLink]:
        goals, by_key = self._applier.goals, {link.key: link for link in links}
        graph = {key: by_key.keys() & goals[key].wanted.after if key in goals else set() for key in by_key}
        try:
            order = list(
                TopologicalSorter({key: after - {key} for key, after in graph.items()}).static_order()
            )
        except CycleError:
            order = list(by_key)
        return (by_key[key] for key in order)


def _in_order(links: Iterable[StoredLink]) -> list[StoredLink]:
    return sorted(links, key=lambda link: (link.path, link.name))


def _write_nothing() -> None:
    raise AssertionError("a dry run tried to write to its destination")
