"""One round on one destination, from top to bottom."""

from collections.abc import Iterator, Sequence, Set
from contextlib import closing
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import version

from msgspec import json, structs

from trueup.destinations.adapters import system_for
from trueup.destinations.applied import Feed
from trueup.destinations.applying import Applier
from trueup.destinations.client import CallFailed, Stopping
from trueup.destinations.holding import Holding, owned_at, risks_of
from trueup.destinations.job import Job
from trueup.destinations.ledger import Ledger
from trueup.destinations.linking import catch_up, goals_of
from trueup.destinations.links import SETTLED, StoredLink
from trueup.destinations.model import Refusal
from trueup.destinations.proposals import Proposal
from trueup.destinations.report import Report
from trueup.destinations.sparing import spare
from trueup.destinations.stops import why_behind, why_stopped
from trueup.destinations.usage import contracts_in_use
from trueup.destinations.wrong_server import naming_a_wrong_server
from trueup.errors import CannotRun, TemporaryError
from trueup.planning.gates import GateInput, deletions_of
from trueup.planning.holds import ResourceRisk, shown
from trueup.planning.losses import Owned
from trueup.planning.policy import Policy
from trueup.reconcile.pass_state import digest
from trueup.workspace.database import Stale, Workspace

# The sweep's calls in one round: a few, or one for every so many objects.
_SWEEP_CALLS = 32
_OBJECTS_PER_SWEEP_CALL = 32


def publish(workspace: Workspace, job: Job) -> Report:
    """What goes wrong at the destination is in the report. Raises `CannotRun` if the workspace fails."""
    calls_before = job.client.calls.total()
    round_ = _Round(workspace, job)
    report, ledger = round_.report, round_.ledger
    with closing(job.client):
        try:
            round_.run()
        except (Stale, Stopping):
            raise
        except CannotRun as error:
            report.error = str(error)
            report.retry_after = error.retry_after if isinstance(error, TemporaryError) else 0
    ledger.finish(report.error)

    round_.applier.sum_up(sorted(ledger.links.values(), key=lambda link: (link.path, link.name)))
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
        job.client.before_write = write_nothing if job.dry_run else self.ledger.insist_on_turn
        self._revisions: dict[str, str | None] = {}
        self.applier = Applier(job, self._adapter, self.ledger, self.report, self._revisions)
        self._holding = Holding(self.ledger.holds)
        self._risky: list[Proposal] = []
        self._read: dict[str, set[str]] = {}  # by key: the deletions that are left undone

    def run(self) -> None:
        self.ledger.insist_on_its_server()
        self._catch_up()
        # What this round adds makes no deletion look smaller.
        owned = owned_at(self.ledger.links.values(), self.ledger.team_of)
        listing_failure = self._survey() if self._job.compares else None
        self._work_through([link for link in self._due() if not link.is_leaving])
        self._spare()  # only now is it known which replacements have arrived
        self._work_through([link for link in self._due() if link.is_leaving])
        if self._job.compares and not listing_failure:
            self._sweep()
        self._take_risks(owned)
        if listing_failure:
            raise listing_failure

    def _catch_up(self) -> None:
        ledger, settings = self.ledger, self._job.settings
        basis = digest(version("trueup"), settings.min_stage, settings.prune)[:8]
        with self._workspace.reading() as db:
            feed = Feed(db, self._job, self._kind)
            linked = catch_up(feed, self._adapter, ledger.links, ledger.checkpoint.passed_over, basis)
        self.applier.goals = linked.goals
        self._revisions.update(feed.revisions)
        ledger.checkpoint.passed_over, ledger.checkpoint.generations = linked.passed_over, feed.generations
        # The teams may have changed under an object that is passing from one to another.
        passing = {key: it for key, it in ledger.links.items() if it.giver and key not in linked.forgotten}
        changed = ledger.with_givers((passing | linked.changed).values(), linked.forerunners)
        self._save(changed, linked.forgotten)
        if not feed.sources:
            raise CannotRun(f"no pass has applied any of its sources yet: {', '.join(settings.sources)}")

    def _save(self, links: Sequence[StoredLink], forget: Sequence[str] = ()) -> None:
        """Store these links together with the checkpoint and the sources' revisions."""
        self.ledger.save(links, forget=forget, revisions=json.encode(self._revisions).decode())

    def _survey(self) -> CannotRun | None:
        """Mark the suspects as due. A listing that fails keeps no commit from going out."""
        links = self.ledger.links
        try:
            with naming_a_wrong_server(self._job.client):
                suspects = self._adapter.survey()
        except (CallFailed, Refusal) as error:
            return error
        found = (link for link in links.values() if self._job.full or link.key in suspects)
        self._save([structs.replace(link, is_due=True) for link in found if not link.is_due])
        return None

    def _spare(self) -> None:
        with self._workspace.reading() as db:
            spared = spare(db, self._job.settings, self._kind, self.ledger.links.values())
        if spared.changed or spared.handed_over:
            self.ledger.save(spared.changed, forget=spared.handed_over)

    def _due(self) -> list[StoredLink]:
        stopped, behind, approved = self._stopped(), self._behind(), self._holding.approved_links

        def is_worth_a_try(link: StoredLink) -> bool:
            """What waits for a person is tried again only at the interval, unless that person has acted."""
            if not link.can_be_compared:
                return False
            is_free = link.state == "drifted" and stopped.keys().isdisjoint((link.source, link.resource_id))
            is_free &= not (link.doubt or link.source in behind)
            is_new = link.state in ("pending", "failed", "waiting", *SETTLED)
            return self._job.compares or is_new or is_free or link.key in approved

        return [link for link in self.ledger.links.values() if link.is_due and is_worth_a_try(link)]

    def _sweep(self) -> None:
        """Listings do not show everything, so the objects that were read longest ago are read as well."""
        links, calls = self.ledger.links.values(), self._job.client.calls
        budget = max(_SWEEP_CALLS, len(links) // _OBJECTS_PER_SWEEP_CALL)
        at_rest = (link for link in links if link.state in (*SETTLED, "waiting") and link.can_be_compared)
        unread = (link for link in at_rest if link.key not in self._read)
        last_call = calls.total() + budget
        for link in self._with_goals(sorted(unread, key=lambda link: link.read_at)[:budget]):
            if calls.total() >= last_call or self._job.is_hurried():
                return
            self._work_on(link)

    def _work_through(self, due: Sequence[StoredLink]) -> None:
        # What has failed goes last, so that it cannot end every round before the others have had their turn.
        due = sorted(due, key=lambda link: (link.read_at if link.state == "failed" else "", link.key))
        for done, link in enumerate(self._dependencies_first(self._with_goals(due))):
            self._job.progress("Publishing", done, len(due))
            self._work_on(link)

    def _work_on(self, link: StoredLink) -> None:
        with self.applier.working_on(link.key):
            proposal = self.applier.observe(link)
            self._read[link.key] = {step.what for step in proposal.unmanaged}
            if proposal.risks(self._kind) and self._job.settings.mode != "observe":
                self._risky.append(proposal)
            elif not self._is_stopped(proposal):
                self.applier.carry_out(proposal)

    def _take_risks(self, owned: Owned) -> None:
        """Risky writes come last, since the limits on deletions apply to their sum."""
        ledger, holding = self.ledger, self._holding
        settings = self._job.settings
        policy = Policy(mode=settings.mode, prune=settings.prune, limits=settings.limits)
        given = GateInput(ledger.holder, policy, owned, ledger.holds, recent=ledger.recent)
        risks = risks_of(self._risky, self._kind, self._in_use_among)
        news = holding.judge(list(risks), self._is_out_of_sight, ledger.team_at, given)
        ledger.save_holds(holding.remaining, news)
        for proposal in self._risky:
            with self.applier.working_on(proposal.link.key):
                self._take(proposal)
        ledger.save_holds(holding.remaining, ())

    def _in_use_among(self, ids: Set[str]) -> set[str]:
        with self._workspace.reading() as db:
            return contracts_in_use(db, ids, planned={})

    def _is_out_of_sight(self, held: ResourceRisk) -> bool:
        """Whether a held risk that this round does not have may be back in another, with no new commit."""
        if (link := self.ledger.links.get(held.id or "")) is None:
            return False
        if link.key in self._read and self._job.settings.mode != "observe":
            return not self._read[link.key].isdisjoint(held.risk.items)
        if held.risk.effect == "other":
            return link.is_due and link.state != "orphaned"
        return link.is_due or not set(link.unmanaged).isdisjoint(held.risk.items)

    def _take(self, proposal: Proposal) -> None:
        """Carry out as much of the proposal as is not held."""
        holding, risks = self._holding, proposal.risks(self._kind)
        held = [each for each in risks if holding.holds_back(each)]
        if allowed := proposal.without(held):
            if self._is_stopped(allowed):
                return
            taken = [each for each in risks if each not in held]
            team = self.ledger.team_of(proposal.link)
            small = (structs.replace(each, team=team) for each in taken if not holding.approval_of(each))
            unasked = deletions_of(small, ())
            self.applier.carry_out(
                allowed, next(filter(None, map(holding.approval_of, taken)), None), unasked
            )
            holding.note_taken(taken)
        if held:
            self.applier.leave(proposal.link.key, "held", "it waits for approval")

    def _stopped(self) -> dict[str, str]:
        with self._workspace.reading() as db:
            return why_stopped(db, self._job)

    def _behind(self, *, for_a_deletion: bool = False) -> dict[str, str]:
        with self._workspace.reading() as db:
            return why_behind(db, for_a_deletion=for_a_deletion)

    def _is_stopped(self, proposal: Proposal) -> bool:
        """Asked anew for each write: a first round can take longer than somebody who suspends will wait."""
        link = proposal.link
        stopped = self._stopped() if proposal.steps else {}
        why = stopped.get(link.source) or stopped.get(link.resource_id)
        # What looks like drift to a workspace that is behind git may be a newer commit, already published.
        if not why and (losses := {step.effect for step in proposal.steps} - {"add"}):
            why = link.doubt or self._behind(for_a_deletion=losses != {"overwrite"}).get(link.source)
        if why:
            self.applier.leave(
                link.key, "drifted", f"{why}; to do: {', '.join(s.what for s in proposal.steps)}"
            )
        return bool(why)

    def _with_goals(self, links: Sequence[StoredLink]) -> list[StoredLink]:
        """Load these links' goals. One whose resource has changed meanwhile is left to the next round."""
        goals = self.applier.goals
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
        goals, by_key = self.applier.goals, {link.key: link for link in links}
        graph = {key: by_key.keys() & goals[key].wanted.after if key in goals else set() for key in by_key}
        try:
            order = list(
                TopologicalSorter({key: after - {key} for key, after in graph.items()}).static_order()
            )
        except CycleError:
            order = list(by_key)
        return (by_key[key] for key in order)


def write_nothing() -> None:
    raise AssertionError("a dry run tried to write to its destination")
